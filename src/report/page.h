/* Whole reports. */
#pragma once

#include "report/labelled.h"
#include "report/markup.h"

/* Where the plots are drawn; without a path, the page has none. */
typedef struct {
    const char *path;
    bool with_pdfs;
} PlotFolder;

void page_print(FILE *stream, const Markup *markup, LabelledResults results,
                PlotFolder plot_folder);

/* For a terminal. */
void page_print_text(FILE *stream, LabelledResults results);

/* Writes report.txt, report.html, results.csv, plots/, any series.csv and a lone bench's card into
 * the folder. */
bool page_save_all(LabelledResults results, const char *folder, bool with_pdfs, Error *error);

/* The same for one result, under its own name. PDFs take a while, so it has none. */
bool page_save_result(const Result *result, const char *folder, Error *error);
