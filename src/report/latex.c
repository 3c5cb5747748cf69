#include "report/latex.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/one_run.h"
#include "report/sweep_tables.h"
#include "report/table.h"
#include "report/words.h"

#include <stdlib.h>
#include <string.h>

/* By their codes, these come out right in LaTeX's oldest font encoding too. */
static const struct {
    char plain;
    const char *written;
} specials[] = {
    {'\\', "\\textbackslash{}"},
    {'~', "\\textasciitilde{}"},
    {'^', "\\textasciicircum{}"},
    {'<', "\\textless{}"},
    {'>', "\\textgreater{}"},
    {'|', "\\textbar{}"},
    {'"', "{\\ttfamily\\char34}"},
    {'`', "\\`{}"},
    {'[', "{[}"},
    {'*', "{*}"},
    {'\n', " "},
};

/* pdflatex knows Greek letters only as mathematics. The rest look like Latin ones. */
static const char *const greek[][2] = {
    {"α", "alpha"}, {"β", "beta"},  {"γ", "gamma"}, {"δ", "delta"}, {"ε", "epsilon"},
    {"ζ", "zeta"},  {"η", "eta"},   {"θ", "theta"}, {"κ", "kappa"}, {"λ", "lambda"},
    {"μ", "mu"},    {"ν", "nu"},    {"ξ", "xi"},    {"π", "pi"},    {"ρ", "rho"},
    {"σ", "sigma"}, {"τ", "tau"},   {"φ", "phi"},   {"χ", "chi"},   {"ψ", "psi"},
    {"ω", "omega"}, {"Γ", "Gamma"}, {"Δ", "Delta"}, {"Θ", "Theta"}, {"Λ", "Lambda"},
    {"Π", "Pi"},    {"Σ", "Sigma"}, {"Φ", "Phi"},   {"Ψ", "Psi"},   {"Ω", "Omega"},
};

static const char *greek_name(const char *text) {
    for (size_t i = 0; i < LENGTH(greek); i++)
        if (text_starts_with(text, greek[i][0]))
            return greek[i][1];
    return NULL;
}

static void print_text(FILE *stream, const char *text) {
    AUTO_FREE char *safe = text_for_terminal(text);
    for (const char *c = safe; *c; c++) {
        if (greek_name(c)) {
            fprintf(stream, "$\\%s$", greek_name(c++)); /* it has two bytes */
            continue;
        }
        size_t i = 0;
        while (i < LENGTH(specials) && specials[i].plain != *c)
            i++;
        if (i < LENGTH(specials))
            fputs(specials[i].written, stream);
        else /* two hyphens would become a dash */
            fprintf(stream, "%s%c%s", strchr("&%$#_{}", *c) ? "\\" : "", *c,
                    *c == '-' && c[1] == '-' ? "{}" : "");
    }
}

/* A word such as 5.23e9 becomes a power of ten, and a hyphen before a number a minus. */
static bool print_number(FILE *stream, const char *word, size_t length) {
    AUTO_FREE char *copy = text_format("%.*s", (int)length, word);
    double unused;
    if (copy[strspn(copy, "0123456789.e-")] || !strpbrk(copy, "e-") ||
        !number_parse_real(copy, &unused))
        return false;
    char *exponent = copy, *digits = strsep(&exponent, "e");
    if (exponent)
        fprintf(stream, "$%s%s10^{%s}$", text_equal(digits, "1") ? "" : digits,
                text_equal(digits, "1") ? "" : "\\times", exponent);
    else
        fprintf(stream, "$%s$", digits);
    return true;
}

static void print_cell(FILE *stream, const char *cell) {
    while (*cell) {
        const size_t length = strchr(" ()", *cell) ? 1 : strcspn(cell, " ()");
        AUTO_FREE char *word = text_format("%.*s", (int)length, cell);
        if (!print_number(stream, cell, length))
            print_text(stream, word);
        cell += length;
    }
}

static const char *cell_at(const json_t *table, size_t row, size_t column) {
    return json_string_value(json_array_get(json_array_get(table, row), column));
}

static bool holds_numbers(const json_t *table, size_t column) {
    for (size_t row = 1; row < json_array_size(table); row++) {
        const char *cell = cell_at(table, row, column);
        if (!cell || !strchr("-0123456789", *cell))
            return false;
    }
    return true;
}

static void print_table(FILE *stream, const json_t *table) {
    size_t r, c;
    json_t *row, *cell;
    fputs("\\begin{tabular}{", stream);
    for (c = 0; c < json_array_size(json_array_get(table, 0)); c++)
        fputc(holds_numbers(table, c) ? 'r' : 'l', stream);
    fputs("}\n\\hline\n", stream);
    json_array_foreach (table, r, row) {
        json_array_foreach (row, c, cell) {
            fputs(c ? " & " : "", stream);
            print_cell(stream, json_string_value(cell));
        }
        fputs(r == 0 ? " \\\\\n\\hline\n" : " \\\\\n", stream);
    }
    fputs("\\hline\n\\end{tabular}\n", stream);
}

/* A page is narrow, and a caption can say what all rows have in common. */
static void drop_if_constant(json_t *table, const char *title) {
    for (size_t column = 0; cell_at(table, 0, column); column++) {
        bool drops = text_equal(cell_at(table, 0, column), title);
        for (size_t row = 2; drops && row < json_array_size(table); row++)
            drops = text_equal(cell_at(table, row, column), cell_at(table, 1, column));
        for (size_t row = 0; drops && row < json_array_size(table); row++)
            json_array_remove(json_array_get(table, row), column);
    }
}

static void print_series(FILE *stream, const Run *run) {
    const char *name;
    json_t *points, *point;
    size_t i;
    json_object_foreach (run->series, name, points) {
        AUTO_FREE char *title = words_for_series_y(run, name);
        json_auto_t *table = json_pack("[[s s]]", words_for_series_x(run, name), title);
        json_array_foreach (points, i, point) {
            table_row(table);
            table_cell(table, "%.10g", json_number_value(json_array_get(point, 0)));
            table_cell(table, "%.7g", json_number_value(json_array_get(point, 1)));
        }
        fputc('\n', stream);
        print_table(stream, table);
    }
}

void latex_print(FILE *stream, LabelledResults results) {
    FOR_EACH (each, results) {
        const Runs runs = each->result->runs;
        json_auto_t *table =
            runs.count == 1 ? one_run_facts(runs.items) : tabulate_speeds(each->result);
        if (runs.count == 1)
            json_array_insert_new(table, 0, json_pack("[s s]", "figure", "value"));
        if (runs.count > 1 && each->result->status == STATUS_OK) {
            drop_if_constant(table, "status");
            drop_if_constant(table, "hardware");
        }
        fputs(each == results.items ? "% " : "\n% ", stream);
        print_text(stream, each->label);
        fputc('\n', stream);
        print_table(stream, table);
        if (runs.count == 1)
            print_series(stream, runs.items);
    }
}
