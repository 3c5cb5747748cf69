#include "report/latex.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/one_run.h"
#include "report/sweep_tables.h"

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

static void print_text(FILE *stream, const char *text) {
    AUTO_FREE char *safe = text_for_terminal(text);
    for (const char *c = safe; *c; c++) {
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

static bool holds_numbers(const json_t *table, size_t column) {
    for (size_t row = 1; row < json_array_size(table); row++) {
        const char *cell = json_string_value(json_array_get(json_array_get(table, row), column));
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

void latex_print(FILE *stream, LabelledResults results) {
    FOR_EACH (each, results) {
        const Runs runs = each->result->runs;
        json_auto_t *table =
            runs.count == 1 ? one_run_facts(runs.items) : tabulate_speeds(each->result);
        if (runs.count == 1)
            json_array_insert_new(table, 0, json_pack("[s s]", "figure", "value"));
        fputs(each == results.items ? "% " : "\n% ", stream);
        print_text(stream, each->label);
        fputc('\n', stream);
        print_table(stream, table);
    }
}
