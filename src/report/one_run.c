#include "report/one_run.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/machines.h"
#include "report/table.h"
#include "report/words.h"
#include "result/energy.h"
#include "result/traffic.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_GRID_SIDE = 64 };

/* From a map of seconds, such as those of a pipeline's stages. */
static char *words_for_times(const json_t *times) {
    char *text = text_copy("");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)times, name, value)
        if (json_is_number(value))
            text_append(&text, "%s%s %s", *text ? ", " : "", name,
                        label_seconds(json_number_value(value)).text);
    return text;
}

/* Errors and the like need three digits; the answer itself gets them all. */
static char *words_for_fact(const char *name, const json_t *value, bool in_full) {
    double number = json_number_value(value);
    if (json_is_real(value) && (!in_full || fabs(number) < 1e-3))
        return text_copy(label_rate(number).text);
    return text_equal(name, "stages") ? words_for_times(value) : words_for_value(value);
}

/* Takes over `text`. With NULL there is no row. */
static void add_row(json_t *table, const char *name, char *text) {
    if (!text)
        return;
    table_row(table);
    table_cell(table, "%s", name);
    table_cell(table, "%s", text);
    free(text);
}

static char *words_for_time(const Times *seconds) {
    char *text = text_copy(label_seconds(seconds->median).text);
    if (seconds->samples.count > 1)
        text_append(&text, " (median of %d, from %s to %s)", seconds->samples.count,
                    words_for_seconds(seconds->min).text, words_for_seconds(seconds->max).text);
    return text;
}

static char *words_for_energy(const Energy *energy, const char *rate_unit) {
    if (!isfinite(energy->joules))
        return NULL;
    char *text = text_format("%s J", label_rate(energy->joules).text);
    if (isfinite(energy->watts))
        text_append(&text, " at %s W%s", label_rate(energy->watts).text,
                    energy_is_at_wall(energy) ? " of wall power" : "");
    if (!isfinite(energy->work_per_joule) || !rate_unit)
        return text;
    const bool per_second = text_ends_with(rate_unit, "/s");
    text_append(&text, ", %s %.*s%s", label_rate(energy->work_per_joule).text,
                (int)strlen(rate_unit) - (per_second ? 2 : 0), rate_unit,
                per_second ? "/J" : " for each watt");
    return text;
}

static char *words_for_network(const Run *run) {
    const Traffic most = traffic_most(run);
    const NodeTraffic *busiest = traffic_busiest(run);
    if (isnan(most.sent + most.received))
        return NULL;
    char *text = text_format("a node sent up to %s and received up to %s",
                             label_bytes(most.sent).text, label_bytes(most.received).text);
    if (busiest)
        text_append(&text, "; the busiest link was %.0f%% busy", 100 * traffic_busy(run, busiest));
    return text;
}

static char *words_for_phases(const Phases *phases) {
    json_auto_t *times = json_object();
    json_set_real(times, NAME_OF(Phases, launch), phases->launch);
    json_set_real(times, NAME_OF(Phases, setup), phases->setup);
    json_set_real(times, NAME_OF(Phases, check), phases->check);
    json_object_update(times, phases->stored.unknown);
    AUTO_FREE char *parts = words_for_times(times);
    if (*parts)
        return text_format("%s (%s)", words_for_seconds(phases->total).text, parts);
    return isfinite(phases->total) ? text_copy(label_seconds(phases->total).text) : NULL;
}

static void add_measures(json_t *table, const Run *run) {
    static const Field places[] = {{FIELD(Run, files)}, {MAP(Run, files_left)}, {FIELD(Run, log)}};
    add_row(table, "time", words_for_time(&run->seconds));
    add_row(table, "rate",
            metrics_find(run->metrics, RATE_METRIC) ? NULL : words_for_rate(run->rate));
    add_row(table, PRECISION_KEY, run_is_mixed(run) ? text_copy("mixed") : NULL);
    add_row(table, "energy", words_for_energy(&run->energy, run->rate.unit));
    add_row(table, "hottest", words_for_heat(run_hottest_node(run)));
    add_row(table, "bandwidth", words_for_rate(run->bandwidth));
    add_row(table, "network", words_for_network(run));
    json_auto_t *further = run_workload_fields(run);
    for (size_t i = 0; i < LENGTH(places); i++)
        json_object_set_new(further, places[i].name, field_save(&places[i], run));
    const char *name;
    json_t *value;
    json_object_foreach (further, name, value)
        if (!json_is_null(value) && !json_is_array(value))
            add_row(table, name, words_for_fact(name, value, false));
    add_row(table, "total", words_for_phases(&run->phases));
}

char *one_run_answer_with_unit(const Run *run, const char *field) {
    const Workload *workload = settings_workload(&run->settings);
    const json_t *value = json_object_get(run->answer, field);
    const AnswerUnit *known = workload && json_is_number(value) ? workload->answer_units : NULL;
    while (known && known->field && !text_equal(known->field, field))
        known++;
    if (!known || !known->field)
        return NULL;
    const double number = json_number_value(value);
    return text_equal(known->unit, "s") ? text_copy(label_seconds(number).text)
           : number < 999.5e6           ? text_format("%.3g M%s", number / 1e6, known->unit)
                                        : text_format("%.4g G%s", number / 1e9, known->unit);
}

Metrics one_run_printed_metrics(const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    return workload && workload->answer_units ? (Metrics){0} : run->metrics;
}

static json_t *tabulate_grid(const Grid *grid, const json_t *names, const json_t *rows) {
    json_t *table = json_array(), *name;
    size_t row;
    table_heading(table, grid->unit);
    json_array_foreach (names, row, name)
        table_cell(table, "%s", json_is_string(name) ? json_string_value(name) : "-");
    for (row = 0; row < json_array_size(names) && row < json_array_size(rows); row++) {
        table_row(table);
        table_cell(table, "%s",
                   json_string_value(json_array_get(json_array_get(table, 0), row + 1)));
        for (size_t column = 0; column < json_array_size(names); column++) {
            const json_t *cell = json_array_get(json_array_get(rows, row), column);
            table_cell(table, json_is_number(cell) ? "%.1f" : "-",
                       grid->scale * json_number_value(cell));
        }
    }
    return table;
}

json_t *one_run_grids(const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    json_t *tables = json_array();
    for (const Grid *grid = workload ? workload->grids : NULL; grid && grid->field; grid++) {
        const json_t *names = run_workload_field(run, grid->names_field);
        if (json_array_size(names) > 0 && json_array_size(names) <= MOST_GRID_SIDE)
            json_array_append_new(tables,
                                  tabulate_grid(grid, names, run_workload_field(run, grid->field)));
    }
    return tables;
}

json_t *one_run_facts(const Run *run) {
    static const char *const checks[] = {[UNKNOWN] = "none", [NO] = "FAILED", [YES] = "passed"};
    json_t *table = json_array(), *value;
    const char *name, *remark = run->check_remark;
    json_object_foreach (run->answer, name, value) {
        if (metrics_find(one_run_printed_metrics(run), name))
            continue;
        char *with_unit = one_run_answer_with_unit(run, name);
        add_row(table, name, with_unit ? with_unit : words_for_fact(name, value, true));
    }
    FOR_EACH (metric, one_run_printed_metrics(run)) {
        AUTO_FREE char *title = words_with_unit(metric->name, metric->unit);
        add_row(table, title, words_for_metric(metric, 17));
    }
    json_object_foreach (run_is_external(run) ? run->series : NULL, name, value)
        add_row(table, name,
                text_format("a series of %zu point%s", json_array_size(value),
                            text_plural((long long)json_array_size(value))));
    if (!isfinite(run->seconds.median)) {
        add_row(table, "status", text_copy(words_for_status(run->status, run->stored).text));
        return table;
    }
    add_row(table, "check",
            text_format("%s%s%s", checks[run->verified], remark ? ": " : "", remark ? remark : ""));
    add_measures(table, run);
    return table;
}

static void add_device(json_t *table, const Node *node, const Seat *seat) {
    const NodeGpu *gpu = node && seat->gpu != NONE ? node_gpu(node, seat->api, seat->gpu) : NULL;
    const char *kind = gpu                                      ? gpu->info.name
                       : node && seat->gpu == NONE && node->isa ? node->isa
                                                                : "";
    if (seat->gpu == NONE)
        table_cell(table, "cpu%s%s", *kind ? ", " : "", kind);
    else
        table_cell(table, "gpu %d%s%s%s", seat->gpu, *kind ? ", " : "", kind,
                   seat->api == GPU_OPENCL ? " (OpenCL)" : "");
}

json_t *one_run_ranks(const Result *result, const Run *run, int most) {
    json_t *table = json_array();
    bool timed = run->ranks.count > 0 && isfinite(run->ranks.items[0].seconds.compute);
    table_heading(table, timed ? "rank|host|cpus|device|share|compute|transfer|mpi"
                               : "rank|host|cpus|device|share");
    for (int rank = 0; rank < run->ranks.count && rank < most; rank++) {
        const Seat *seat = &run->ranks.items[rank];
        table_row(table);
        table_cell(table, "%d", rank);
        table_cell(table, "%s", seat->host);
        table_cell(table, "%s", seat->cpus ? seat->cpus : "-");
        add_device(table, machines_find(result, seat->host), seat);
        if (seat->idle == YES)
            table_cell(table, "idle");
        else
            table_cell(table, isfinite(seat->share) ? "%.3g%%" : "-", 100 * seat->share);
        const double parts[] = {seat->seconds.compute, seat->seconds.transfer, seat->seconds.mpi};
        for (size_t i = 0; timed && i < LENGTH(parts); i++)
            table_cell(table, "%s", words_for_seconds(parts[i]).text);
    }
    return table;
}
