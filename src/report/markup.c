#include "report/markup.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const char style[] =
    "body{font:16px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:70rem;"
    "margin:0 auto;padding:1rem;overflow-wrap:anywhere}"
    "h1{font-size:1.7rem;margin:.5rem 0}h2{font-size:1.25rem;margin:2rem 0 .5rem}"
    "h3{font-size:1rem;margin:0}p{margin:.4rem 0}"
    ".table{overflow-x:auto;margin:1rem 0}"
    "table{border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}"
    "th,td{text-align:left;padding:.25rem .9rem .25rem 0;white-space:nowrap;"
    "border-bottom:1px solid #ddd}th{border-color:#555}"
    ".plots{display:grid;gap:1.5rem;margin:1.5rem 0;"
    "grid-template-columns:repeat(auto-fill,minmax(min(24rem,100%),1fr))}"
    "figure{margin:0;break-inside:avoid}figcaption{font-size:.85rem;color:#555}svg{width:100%;"
    "height:auto}";

static void html_element(FILE *stream, const char *tag, const char *text) {
    AUTO_FREE char *safe = text_for_terminal(text);
    fprintf(stream, "<%s>", tag);
    for (const char *c = safe; *c; c++) {
        const char *entity = *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : *c == '&' ? "&amp;" : NULL;
        if (entity)
            fputs(entity, stream);
        else
            fputc(*c, stream);
    }
    fprintf(stream, "</%s>\n", tag);
}

static void html_heading(FILE *stream, int level, const char *text) {
    html_element(stream, (const char[]){'h', (char)('0' + level), '\0'}, text);
}

static void html_begin(FILE *stream, const char *title) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
          stream);
    html_element(stream, "title", title);
    fprintf(stream, "<style>%s</style>\n</head>\n<body>\n", style);
    html_heading(stream, 1, title);
}

static void html_paragraph(FILE *stream, const char *text) {
    html_element(stream, "p", text);
}

static void html_table(FILE *stream, const json_t *table) {
    size_t r, c;
    json_t *row, *cell;
    fputs("<div class=\"table\"><table>\n", stream);
    json_array_foreach (table, r, row) {
        fputs("<tr>", stream);
        json_array_foreach (row, c, cell)
            html_element(stream, r ? "td" : "th", json_string_value(cell));
        fputs("</tr>\n", stream);
    }
    fputs("</table></div>\n", stream);
}

static void html_plots(FILE *stream, Plots plots) {
    fputs("<div class=\"plots\">\n", stream);
    FOR_EACH (plot, plots) {
        fputs("<figure>", stream);
        html_heading(stream, 3, plot->title);
        fputs(plot->svg, stream);
        html_element(stream, "figcaption", plot->caption);
        fputs("</figure>\n", stream);
    }
    fputs("</div>\n", stream);
}

const Markup markup_html = {.begin = html_begin,
                            .heading = html_heading,
                            .paragraph = html_paragraph,
                            .table = html_table,
                            .plots = html_plots,
                            .end = "</body>\n</html>\n"};

/* Never at the start of a line, where more characters have a meaning. */
static void markdown_text(FILE *stream, const char *text) {
    AUTO_FREE char *safe = text_for_terminal(text);
    for (const char *c = safe; *c; c++) {
        bool inside_word =
            c > safe && isalnum((unsigned char)c[-1]) && isalnum((unsigned char)c[1]);
        if (*c == '<') {
            fputs("&lt;", stream);
            continue;
        }
        if (strchr("\\`*[]>|&#~$", *c) || (*c == '_' && !inside_word))
            fputc('\\', stream);
        fputc(*c == '\n' ? ' ' : *c, stream);
    }
}

static void markdown_heading(FILE *stream, int level, const char *text) {
    fprintf(stream, "%.*s ", level, "######");
    markdown_text(stream, text);
    fputs("\n\n", stream);
}

static void markdown_begin(FILE *stream, const char *title) {
    markdown_heading(stream, 1, title);
}

static void markdown_paragraph(FILE *stream, const char *text) {
    if (!isalpha((unsigned char)*text) && *text)
        fprintf(stream, "&#8203;"); /* a space of no width, so that no list or code begins */
    markdown_text(stream, text);
    fputs("\n\n", stream);
}

static void markdown_table(FILE *stream, const json_t *table) {
    size_t r, c;
    json_t *row, *cell;
    json_array_foreach (table, r, row) {
        json_array_foreach (row, c, cell) {
            fputs("| ", stream);
            markdown_text(stream, json_string_value(cell));
            fputc(' ', stream);
        }
        fputs("|\n", stream);
        for (c = 0; r == 0 && c < json_array_size(row); c++)
            fputs(c + 1 < json_array_size(row) ? "|---" : "|---|\n", stream);
    }
    fputc('\n', stream);
}

static void markdown_plots(FILE *stream, Plots plots) {
    FOR_EACH (plot, plots) {
        fputs("![", stream);
        markdown_text(stream, plot->title);
        fprintf(stream, "](plots/%s.svg)\n\n", plot->name);
    }
}

const Markup markup_markdown = {.begin = markdown_begin,
                                .heading = markdown_heading,
                                .paragraph = markdown_paragraph,
                                .table = markdown_table,
                                .plots = markdown_plots,
                                .end = ""};
