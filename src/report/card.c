#include "report/card.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/card_lines.h"
#include "report/table.h"
#include "report/words.h"

Label card_number(double value) {
    Label label = {"-"};
    if (value > 0 && value < 1e15)
        snprintf(label.text, sizeof label.text, "%.*f",
                 (int)fmin(fmax(2 - floor(log10(value)), 0), 9), value);
    return label;
}

const Run *card_find_run(const Result *result, const BenchPart *part, Device device,
                         bool on_several) {
    FOR_EACH (run, result->runs)
        if (run->settings.device == device && (run->settings.nodes > 1) == on_several &&
            bench_part_of(run) == part)
            return run;
    return NULL;
}

/* Which columns there are. */
typedef struct {
    int nodes[2]; /* of the runs on one, and of those on several; 0 without any */
    bool has_watts;
} Layout;

static void add_rate(json_t *table, const BenchPart *part, const Run *run, bool has_watts) {
    const double rate = run ? bench_rate(part, run) : NAN;
    const double watts = run && isfinite(rate) ? run->energy.watts : NAN;
    if (run && run->status != STATUS_OK)
        table_cell(table, "%s",
                   run->status == STATUS_QUEUED ? "not run"
                                                : words_for_status(run->status, run->stored).text);
    else
        table_cell(table, "%s", card_number(rate).text);
    if (!has_watts)
        return;
    table_cell(table, "%s", card_number(watts).text);
    table_cell(table, "%s", card_number(rate / watts).text);
}

static void append_size(char **text, const BenchPart *part, const Run *run) {
    json_auto_t *size =
        run && part->size_key ? settings_value(&run->settings, part->size_key) : NULL;
    const double count = json_number_value(size);
    if (count > 0)
        text_append(text, "%s%s", *text ? ", " : "",
                    (count < 1e7 ? label_number(count) : label_rate(count)).text);
}

static void add_row(json_t *table, const Result *result, const BenchPart *part, Device device,
                    Layout layout) {
    const Run *runs[] = {card_find_run(result, part, device, false),
                         card_find_run(result, part, device, true)};
    if (!runs[0] && !runs[1])
        return;
    AUTO_FREE char *sizes = NULL;
    table_row(table);
    table_cell(table, "%s", part->title);
    table_cell(table, device == DEVICE_GPU ? "GPU" : "CPU");
    table_cell(table, "%s", part->unit);
    for (size_t i = 0; i < LENGTH(runs); i++) {
        if (layout.nodes[i])
            add_rate(table, part, runs[i], layout.has_watts);
        append_size(&sizes, part, runs[i]);
    }
    table_cell(table, "%s", sizes ? sizes : "-");
}

static json_t *tabulate(const Result *result) {
    Layout layout = {.has_watts = false};
    FOR_EACH (run, result->runs) {
        layout.nodes[run->settings.nodes > 1] = run->settings.nodes;
        layout.has_watts = layout.has_watts || isfinite(run->energy.watts);
    }
    json_t *table = json_array();
    table_heading(table, "part|on|unit");
    for (size_t i = 0; i < LENGTH(layout.nodes); i++) {
        if (layout.nodes[i])
            table_cell(table, "%d node%s", layout.nodes[i], text_plural(layout.nodes[i]));
        if (layout.nodes[i] && layout.has_watts) {
            table_cell(table, "watts");
            table_cell(table, "a watt");
        }
    }
    table_cell(table, "size");
    for (const BenchPart *part = bench_parts; part->title; part++) {
        add_row(table, result, part, DEVICE_CPU, layout);
        add_row(table, result, part, DEVICE_GPU, layout);
    }
    return table;
}

void card_print_text(FILE *stream, const Result *result) {
    json_auto_t *above = card_lines_above(result), *table = tabulate(result),
                *below = card_lines_below(result);
    print_safely(stream, "%s: ", result->name);
    for (size_t i = 0; i < json_array_size(above); i++)
        print_safely(stream, "%s\n", json_string_value(json_array_get(above, i)));
    fputc('\n', stream);
    table_print(stream, table, "  ");
    print_lines(stream, below);
}

static void add_paragraphs(FILE *stream, const Markup *markup, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++)
        markup->paragraph(stream, json_string_value(json_array_get(lines, i)));
}

void card_print(FILE *stream, const Markup *markup, const Result *result) {
    json_auto_t *above = card_lines_above(result), *table = tabulate(result),
                *below = card_lines_below(result);
    add_paragraphs(stream, markup, above);
    markup->table(stream, table);
    add_paragraphs(stream, markup, below);
}
