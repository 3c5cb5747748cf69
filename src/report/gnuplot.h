/* Plots as files: NAME.dat has the numbers, and NAME.gp makes NAME.svg or NAME.pdf from them. */
#pragma once

#include "base/error.h"
#include "base/list.h"

enum { PLOT_WIDTH = 480 }; /* pixels */

typedef struct {
    char *name, *title, *caption, *script, *data;
    char *svg; /* once it is drawn */
} Plot;

typedef LIST(Plot) Plots;

/* Copies the texts. The script reads the file `data`. */
void gnuplot_add(Plots *plots, const char *name, const char *title, const char *caption, int height,
                 const char *script, const char *data);
/* The same for one that needs no script. */
void gnuplot_add_drawn(Plots *plots, const char *name, const char *title, const char *caption,
                       const char *svg, const char *data);
void gnuplot_free(Plots *plots);

bool gnuplot_has(Plots plots, const char *name);

/* A name for files from users' text, with `suffix` if another plot has it or may get it. The caller
 * frees it. */
char *gnuplot_unused_name(Plots plots, const char *name, const char *suffix);

/* Users' text in double quotes, for a script or a data file; the caller frees it. */
char *gnuplot_quote(const char *text);

/* Writes the files into `folder` and gives each plot its `svg`. Without gnuplot, the scripts and
 * data are still written, and the error says how to get it. */
bool gnuplot_draw(Plots plots, const char *folder, Error *error);

/* After that: also a PDF of each that has a script. */
bool gnuplot_draw_pdfs(Plots plots, const char *folder, Error *error);
