#include "report/gnuplot.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_LABEL = 58, LONGEST_NAME = 40, PATIENCE_SECONDS = 60 };
#define PIXELS_AN_INCH 110.0

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char style[] = "set encoding utf8\n"
                            "set linetype 1 linecolor rgb '#0072b2'\n"
                            "set linetype 2 linecolor rgb '#e69f00'\n"
                            "set linetype 3 linecolor rgb '#009e73'\n"
                            "set linetype 4 linecolor rgb '#cc79a7'\n"
                            "set linetype 5 linecolor rgb '#d55e00'\n"
                            "set linetype 6 linecolor rgb '#56b4e9'\n"
                            "set linetype 7 linecolor rgb '#000000'\n"
                            "set linetype 8 linecolor rgb '#999933'\n"
                            "set border 3 linecolor rgb '#555555'\n"
                            "set tics nomirror out scale 0.5, 0 textcolor rgb '#222222'\n"
                            "set grid linetype 1 linecolor rgb '#e4e4e4'\n"
                            "set key above left Left reverse samplen 2\n";

void gnuplot_add(Plots *plots, const char *name, const char *title, const char *caption, int height,
                 const char *script, const char *data) {
    char *whole = text_format("# For a PDF: gnuplot -e pdf=1 %s.gp\nreset\nif (exists('pdf')) {\n"
                              "    set terminal pdfcairo size %.2fin,%.2fin noenhanced font "
                              "'sans-serif,14' pointscale 0.7\n"
                              "    set output '%s.pdf'\n} else {\n"
                              "    set terminal svg size %d,%d dynamic noenhanced font "
                              "'sans-serif,13' background 'white'\n"
                              "    set output '%s.svg'\n}\ndata = '%s.dat'\n%s%s\nunset output\n",
                              name, PLOT_WIDTH / PIXELS_AN_INCH, height / PIXELS_AN_INCH, name,
                              PLOT_WIDTH, height, name, name, style, script);
    LIST_ADD(*plots, (Plot){text_copy(name), text_copy(title), text_copy(caption), whole,
                            text_copy(data), NULL});
}

void gnuplot_add_drawn(Plots *plots, const char *name, const char *title, const char *caption,
                       const char *svg, const char *data) {
    LIST_ADD(*plots, (Plot){text_copy(name), text_copy(title), text_copy(caption), NULL,
                            text_copy(data), text_copy(svg)});
}

bool gnuplot_has(Plots plots, const char *name) {
    FOR_EACH (plot, plots)
        if (strcasecmp(plot->name, name) == 0)
            return true;
    return false;
}

char *gnuplot_unused_name(Plots plots, const char *name, const char *suffix) {
    static const char *const later[] = {"times",  "ratio",     "split",   "energy",
                                        "frames", "positions", "energies"};
    bool is_kept = false;
    for (size_t i = 0; i < LENGTH(later); i++)
        is_kept = is_kept || strcasecmp(name, later[i]) == 0;
    for (int attempt = is_kept;; attempt++) {
        char *text = text_format("%.*s", LONGEST_NAME, name);
        if (attempt > 0)
            text_append(&text, "-%.*s", LONGEST_NAME, suffix);
        if (attempt > 1)
            text_append(&text, "-%d", attempt);
        for (char *c = text; *c; c++)
            *c = isalnum((unsigned char)*c) || (*c == '-' && c > text) ? *c : '_';
        if (*text && !gnuplot_has(plots, text))
            return text;
        free(text);
    }
}

void gnuplot_free(Plots *plots) {
    FOR_EACH (plot, *plots) {
        char *texts[] = {plot->name,   plot->title, plot->caption,
                         plot->script, plot->data,  plot->svg};
        for (size_t i = 0; i < LENGTH(texts); i++)
            free(texts[i]);
    }
    free(plots->items);
}

/* What these characters mean depends on gnuplot's version and on where the text stands (a backquote
 * runs a command, and SVG is not always escaped), so look-alikes take their place. */
static const char *look_alike(char c) {
    static const struct {
        char plain;
        const char *harmless;
    } pairs[] = {{'"', "”"},  {'\'', "’"}, {'`', "‘"}, {'\\', "∖"}, {'@', "＠"},
                 {'%', "％"}, {'<', "‹"},  {'>', "›"}, {'&', "＆"}};
    for (size_t i = 0; i < LENGTH(pairs); i++)
        if (c == pairs[i].plain)
            return pairs[i].harmless;
    return (unsigned char)c < ' ' || c == 0x7f ? " " : NULL;
}

char *gnuplot_quote(const char *text) {
    char *quoted = text_copy("\"");
    for (int length = 0; *text; text++) {
        if ((*text & 0xc0) != 0x80 && ++length > LONGEST_LABEL)
            break;
        if (look_alike(*text))
            text_append(&quoted, "%s", look_alike(*text));
        else
            text_append(&quoted, "%c", *text);
    }
    text_append(&quoted, "%s\"", *text ? "…" : "");
    return quoted;
}

static char *path_of(const char *folder, const Plot *plot, const char *extension) {
    return text_format("%s/%s.%s", folder, plot->name, extension);
}

static bool write_part(const char *folder, const Plot *plot, const char *text,
                       const char *extension, Error *error) {
    AUTO_FREE char *path = path_of(folder, plot, extension);
    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) >= 0;
    return (file && fclose(file) == 0 && written) ||
           fail(error, "cannot write %s: %s", path, strerror(errno));
}

/* One process draws them all, since starting it is most of the time. The folder's name stays out of
 * gnuplot's language. */
static bool run_scripts(Plots plots, const char *folder, bool as_pdf, Error *error) {
    AUTO_FREE char *program = path_search("gnuplot"), *whole = path_absolute(NULL, folder);
    if (!program)
        return fail(error, "gnuplot is not installed (sudo apt install gnuplot-nox)");
    json_auto_t *argv =
        json_pack("[s s s s o s s]", "sh", "-c", "cd \"$1\" && shift && exec \"$@\"", "sh",
                  json_string_nocheck(whole), "gnuplot", "--default-settings");
    if (as_pdf) {
        json_append_text(argv, "-e");
        json_append_text(argv, "pdf=1");
    }
    FOR_EACH (plot, plots)
        if (plot->script)
            json_array_append_new(argv, json_sprintf("%s.gp", plot->name));
    AUTO_FREE char *output = process_output(argv, NULL, NULL, PATIENCE_SECONDS, error);
    return output || fail_within(error, "gnuplot could not draw them");
}

bool gnuplot_draw(Plots plots, const char *folder, Error *error) {
    if (plots.count == 0)
        return true;
    if (!folder_make(folder, error))
        return false;
    FOR_EACH (plot, plots) {
        AUTO_FREE char *stale = path_of(folder, plot, "svg"),
                       *stale_pdf = path_of(folder, plot, "pdf");
        unlink(stale);
        unlink(stale_pdf);
        if (!(plot->script ? write_part(folder, plot, plot->script, "gp", error)
                           : write_part(folder, plot, plot->svg, "svg", error)) ||
            !write_part(folder, plot, plot->data, "dat", error))
            return false;
    }
    if (!run_scripts(plots, folder, false, error))
        return false;
    FOR_EACH (plot, plots) {
        if (!plot->script)
            continue;
        AUTO_FREE char *path = path_of(folder, plot, "svg");
        AUTO_FREE char *svg = file_read(path, 64 << 20, NULL, error);
        if (!svg)
            return false;
        if (!strstr(svg, "<svg"))
            return fail(error, "gnuplot left no picture in %s", path);
        plot->svg = text_copy(strstr(svg, "<svg"));
    }
    return true;
}

bool gnuplot_draw_pdfs(Plots plots, const char *folder, Error *error) {
    return plots.count == 0 || run_scripts(plots, folder, true, error);
}
