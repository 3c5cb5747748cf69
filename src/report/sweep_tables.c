#include "report/sweep_tables.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/one_run.h"
#include "report/table.h"
#include "report/words.h"

#include <limits.h>
#include <stdlib.h>

enum { METRIC_DIGITS = 7 };

/* Either a field, which is shown where it is set, or a text about the run, which may be NULL. */
typedef struct {
    const char *title;
    Field field;
    char *(*show)(const json_t *value);
    char *(*describe)(const Run *run);
    const char *metric; /* in place of those */
} Column;

static char *as_time(const json_t *value) {
    return text_copy(label_seconds(json_number_value(value)).text);
}

static char *as_three_digits(const json_t *value) {
    return text_copy(label_rate(json_number_value(value)).text);
}

static char *as_bytes(const json_t *value) {
    return text_copy(label_bytes(json_number_value(value)).text);
}

static char *as_percent(const json_t *value) {
    return text_format("%.1f%%", 100 * json_number_value(value));
}

static char *as_factor(const json_t *value) {
    return text_copy(words_for_factor(json_number_value(value)).text);
}

static char *status_of(const Run *run) {
    return text_copy(words_for_status(run->status, run->stored).text);
}

static char *rate_of(const Run *run) {
    return metrics_find(run->metrics, RATE_METRIC) ? NULL : words_for_rate(run->rate);
}

static char *bandwidth_of(const Run *run) {
    return words_for_rate(run->bandwidth);
}

static char *hardware_of(const Run *run) {
    char *text = run->study.hardware == NONE ? NULL : words_for_hardware(&run->study);
    if (text && run->study.shared)
        text_append(&text, ", shared");
    return text;
}

static char *ratio_of(const Run *run) {
    if (!isfinite(run->study.ratio))
        return NULL;
    return text_format("%s run %d", words_for_factor(run->study.ratio).text, run->study.ratio_to);
}

static char *interval_of(const Run *run) {
    return words_for_interval(run->study.ratio_low, run->study.ratio_high);
}

static char *as_celsius(const json_t *value) {
    return text_format("%.0f °C", json_number_value(value));
}

static char *fp64_method_of(const Run *run) {
    const json_t *method = run_workload_field(run, "fp64_method");
    return json_is_string(method) ? words_for_value(method) : NULL;
}

static char *emulated_share_of(const Run *run) {
    const json_t *share = run_workload_field(run, "emulated_share");
    return json_is_number(share) ? as_percent(share) : NULL;
}

/* A built-in workload leads with its main figure. A program's metrics have columns of their own,
 * except in a result from before every repeat's were kept. */
static char *answer_of(const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    const char *only = workload ? workload->main_answer : NULL, *name;
    char *text = NULL;
    json_t *value;
    json_object_foreach (run->answer, name, value) {
        AUTO_FREE char *words = one_run_answer_with_unit(run, name);
        if (text_equal(name, SECONDS_METRIC) || metrics_find(one_run_printed_metrics(run), name) ||
            (text && run->rate.unit && !words) || (only && !text_equal(name, only)))
            continue;
        words = words ? words : words_for_value(value);
        text_append(&text, "%s%s %s", text ? ", " : "", name, words);
    }
    return text;
}

static const Column speeds[] = {
    {"status", .describe = status_of},
    {"hardware", .describe = hardware_of},
    {"time", {FIELD(Run, seconds.median)}, .show = as_time},
    {"spread", {FIELD(Run, study.spread)}, .show = as_percent},
    {"rate", .describe = rate_of},
    {"FP64 method", .describe = fp64_method_of},
    {"bandwidth", .describe = bandwidth_of},
    {"speed-up", {FIELD(Run, speedup)}, .show = as_factor},
    {"efficiency", {FIELD(Run, efficiency)}, .show = as_percent},
    {"serial", {FIELD(Run, study.serial_fraction)}, .show = as_percent},
    {"speed ratio", .describe = ratio_of},
    {"95% interval", .describe = interval_of},
    {0},
};

static const Column details[] = {
    {"compute", {FIELD(Run, study.compute)}, .show = as_percent},
    {"transfer", {FIELD(Run, study.transfer)}, .show = as_percent},
    {"mpi", {FIELD(Run, study.mpi)}, .show = as_percent},
    {"idle", {FIELD(Run, study.idle)}, .show = as_percent},
    {"imbalance", {FIELD(Run, study.imbalance)}, .show = as_percent},
    {"sent", {FIELD(Run, study.most_sent)}, .show = as_bytes},
    {"link busy", {FIELD(Run, study.link_busy)}, .show = as_percent},
    {"joules", {FIELD(Run, energy.joules)}, .show = as_three_digits},
    {"watts", {FIELD(Run, energy.watts)}, .show = as_three_digits},
    {"work/joule", {FIELD(Run, energy.work_per_joule)}, .show = as_three_digits},
    {"hottest", {FIELD(Run, study.hottest_celsius)}, .show = as_celsius},
    {"emulated FP64", .describe = emulated_share_of},
    {"answer", .describe = answer_of},
    {"check", {FIELD(Run, check_remark)}, .show = words_for_value},
    {0},
};

static char *cell_of(const Column *column, const Run *run) {
    const Metric *metric = metrics_find(run->metrics, column->metric);
    if (column->metric)
        return metric ? words_for_metric(metric, METRIC_DIGITS) : NULL;
    if (column->describe)
        return column->describe(run);
    json_auto_t *value = field_save(&column->field, run);
    return json_is_null(value) ? NULL : column->show(value);
}

static void add_column(json_t *table, Runs runs, const Column *column) {
    json_auto_t *cells = json_array();
    bool filled = false;
    table_row(cells);
    table_cell(cells, "%s", column->title);
    FOR_EACH (run, runs) {
        AUTO_FREE char *text = cell_of(column, run);
        table_row(cells);
        table_cell(cells, "%s", text ? text : "-");
        filled = filled || text;
    }
    for (size_t i = 0; filled && i < json_array_size(cells); i++)
        json_array_extend(json_array_get(table, i), json_array_get(cells, i));
}

static json_t *tabulate(Runs runs, json_t *keys, const Column *columns) {
    json_t *table = json_array(), *folders;
    const char *key;
    table_heading(table, "run");
    json_object_foreach (keys, key, folders)
        table_cell(table, "%s", words_for_key(key));
    for (int i = 0; i < runs.count; i++) {
        table_row(table);
        table_cell(table, "%d", i + 1);
        json_object_foreach (keys, key, folders) {
            json_auto_t *value = words_setting_named(&runs.items[i].settings, key);
            AUTO_FREE char *text = words_for_setting(value, (int)json_integer_value(folders));
            table_cell(table, "%s", text);
        }
    }
    for (; columns->title; columns++)
        add_column(table, runs, columns);
    if (json_array_size(json_array_get(table, 0)) == 1)
        json_array_clear(table);
    return table;
}

json_t *tabulate_speeds(const Result *result) {
    json_auto_t *varied = words_varied_keys(result->runs);
    json_t *table = tabulate(result->runs, varied, speeds);
    Metrics metrics = {0};
    FOR_EACH (run, result->runs)
        metrics_collect(&metrics, one_run_printed_metrics(run), INT_MAX);
    FOR_EACH (metric, metrics) {
        AUTO_FREE char *title = words_with_unit(metric->name, metric->unit);
        add_column(table, result->runs, &(Column){.title = title, .metric = metric->name});
    }
    free(metrics.items);
    return table;
}

json_t *tabulate_details(const Result *result) {
    return tabulate(result->runs, NULL, details);
}
