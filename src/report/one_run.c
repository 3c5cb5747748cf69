#include "report/one_run.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "report/machines.h"
#include "report/table.h"
#include "report/words.h"
#include "result/run.h"

#include <math.h>
#include <string.h>

/* A workload's own times, such as those of a pipeline's stages. */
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
    if (json_has(value, "unit"))
        return words_for_rate(value);
    if (json_is_real(value) && (!in_full || fabs(number) < 1e-3))
        return text_copy(label_rate(number).text);
    return text_equal(name, "stages") ? words_for_times(value) : words_for_value(value);
}

static void add_fact(json_t *table, const char *name, const json_t *value, bool in_full) {
    AUTO_FREE char *text = words_for_fact(name, value, in_full);
    table_row(table);
    table_cell(table, "%s", name);
    table_cell(table, "%s", text);
}

static void add_energy(json_t *table, const json_t *run) {
    const json_t *energy = json_object_get(run, "energy");
    const char *unit = json_string_value(json_at(run, "rate.unit"));
    if (!json_has(energy, "joules"))
        return;
    AUTO_FREE char *text =
        text_format("%s J at %s W", label_rate(json_get_real(energy, "joules")).text,
                    label_rate(json_get_real(energy, "watts")).text);
    if (json_has(energy, "work_per_joule") && unit)
        text_append(&text, ", %s %.*s/J", label_rate(json_get_real(energy, "work_per_joule")).text,
                    (int)strcspn(unit, "/"), unit);
    table_heading(table, "energy");
    table_cell(table, "%s", text);
}

static void add_times(json_t *table, const json_t *run) {
    const json_t *seconds = json_object_get(run, "seconds"),
                 *phases = json_object_get(run, "phases");
    size_t repeats = json_array_size(json_object_get(seconds, "samples"));
    AUTO_FREE char *time = text_copy(label_seconds(json_get_real(seconds, "median")).text);
    if (repeats > 1)
        text_append(&time, " (median of %zu, from %s to %s)", repeats,
                    label_seconds(json_get_real(seconds, "min")).text,
                    label_seconds(json_get_real(seconds, "max")).text);
    table_heading(table, "time");
    table_cell(table, "%s", time);
    if (json_at(run, "rate.value"))
        add_fact(table, "rate", json_object_get(run, "rate"), false);
    add_energy(table, run);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)run, name, value)
        if (run_is_workloads_field(name) && !json_is_null(value) && !json_is_array(value))
            add_fact(table, name, value, false);
    AUTO_FREE char *parts = NULL;
    json_object_foreach ((json_t *)phases, name, value)
        if (json_is_number(value) && !text_equal(name, "total"))
            text_append(&parts, "%s%s %s", parts ? ", " : "", name,
                        label_seconds(json_number_value(value)).text);
    table_heading(table, "total");
    table_cell(table, "%s (%s)", label_seconds(json_get_real(phases, "total")).text,
               parts ? parts : "");
}

json_t *one_run_facts(const json_t *run) {
    json_t *table = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(run, "answer"), name, value)
        add_fact(table, name, value, true);
    if (json_has(run, "seconds")) {
        const char *remark = json_get_text(run, "check_remark");
        table_heading(table, "check");
        table_cell(table, "%s%s%s",
                   !json_has(run, "verified")       ? "none"
                   : json_get_flag(run, "verified") ? "passed"
                                                    : "FAILED",
                   remark ? ": " : "", remark ? remark : "");
        add_times(table, run);
    } else {
        table_heading(table, "status");
        table_cell(table, "%s", json_get_text(run, "status"));
    }
    return table;
}

static void add_device(json_t *table, const json_t *result, const json_t *seat) {
    const json_t *node = machines_find(result, json_get_text(seat, "host"));
    int index = (int)json_get_count(seat, "gpu");
    const char *isa = json_get_text(node, "isa");
    const char *name =
        json_get_text(json_array_get(json_object_get(node, "gpus"), (size_t)index), "name");
    if (json_has(seat, "gpu"))
        table_cell(table, "gpu %d%s%s", index, name ? ", " : "", name ? name : "");
    else
        table_cell(table, "cpu%s%s", isa ? ", " : "", isa ? isa : "");
}

json_t *one_run_ranks(const json_t *result, const json_t *run, size_t most) {
    json_t *table = json_array();
    json_t *seats = json_object_get(run, "ranks"), *seat;
    bool timed = json_has(json_object_get(json_array_get(seats, 0), "seconds"), "compute");
    table_heading(table, timed ? "rank|host|cpus|device|share|compute|transfer|mpi"
                               : "rank|host|cpus|device|share");
    size_t rank;
    json_array_foreach (seats, rank, seat) {
        if (rank == most)
            break;
        const json_t *seconds = json_object_get(seat, "seconds");
        table_row(table);
        table_cell(table, "%zu", rank);
        table_cell(table, "%s", json_get_text(seat, "host"));
        table_cell(table, "%s", json_get_text(seat, "cpus"));
        add_device(table, result, seat);
        if (json_get_flag(seat, "idle"))
            table_cell(table, "idle");
        else
            table_cell(table, "%.3g%%", 100 * json_get_real(seat, "share"));
        static const char *const parts[] = {"compute", "transfer", "mpi"};
        for (size_t i = 0; timed && i < LENGTH(parts); i++)
            table_cell(table, "%s", label_seconds(json_get_real(seconds, parts[i])).text);
    }
    return table;
}
