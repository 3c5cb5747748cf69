#include "report/comparison.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/table.h"
#include "report/words.h"

static void add_side(json_t *table, ComparedRun side) {
    if (text_equal(side.status, "ok"))
        table_cell(table, "%s", words_for_seconds(side.seconds).text);
    else
        table_cell(table, "%s", side.status ? side.status : "-");
}

static void add_metric(json_t *table, const ComparedMetric *metric) {
    AUTO_FREE char *name = words_with_unit(metric->name, metric->unit);
    table_row(table);
    table_cell(table, "  %s", name);
    table_cell(table, "%.6g", metric->old);
    table_cell(table, "%.6g", metric->new);
    table_cell(table, "%.3f", metric->ratio);
    table_cell(table, isfinite(metric->high) ? "%.3f to %.3f" : "-", metric->low, metric->high);
    table_cell(table, "%s", metric->verdict);
}

static void print_list(FILE *stream, const char *kind, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++)
        print_safely(stream, "%s%s: %s\n", i ? "" : "\n", kind,
                     json_string_value(json_array_get(lines, i)));
}

static json_t *tabulate_times(const Comparison *comparison) {
    json_t *table = json_array();
    table_heading(table, "run|old|new|new/old|95% interval|verdict");
    FOR_EACH (row, comparison->runs) {
        table_row(table);
        table_cell(table, "%s", row->label);
        add_side(table, row->old);
        add_side(table, row->new);
        table_cell(table, isfinite(row->ratio) ? "%.3f" : "-", row->ratio);
        table_cell(table, isfinite(row->high) ? "%.3f to %.3f" : "-", row->low, row->high);
        table_cell(table, "%s", row->verdict);
        FOR_EACH (metric, row->metrics)
            add_metric(table, metric);
    }
    return table;
}

void comparison_print(FILE *stream, const Comparison *comparison) {
    json_auto_t *table =
        comparison->of_benches ? comparison_tabulate_rates(comparison) : tabulate_times(comparison);
    table_print(stream, table, "  ");
    print_list(stream, "differs", comparison->differences);
    print_list(stream, "warning", comparison->warnings);
    fprintf(stream, "\n%s\n", comparison->conclusion);
}
