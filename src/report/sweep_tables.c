#include "report/sweep_tables.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "report/table.h"
#include "report/words.h"
#include "workloads/workload.h"

/* Shows the field at `path` in a run, or with no path the run; `show` is not called where that is
 * null. */
typedef struct {
    const char *title, *path;
    char *(*show)(const json_t *value);
} Column;

static char *as_time(const json_t *value) {
    return text_copy(label_seconds(json_number_value(value)).text);
}

static char *as_three_digits(const json_t *value) {
    return text_copy(label_rate(json_number_value(value)).text);
}

static char *as_percent(const json_t *value) {
    return text_format("%.1f%%", 100 * json_number_value(value));
}

static char *as_factor(const json_t *value) {
    return text_copy(words_for_factor(json_number_value(value)).text);
}

static char *as_rate(const json_t *rate) {
    return json_has(rate, "value") ? words_for_rate(rate) : NULL;
}

static char *as_hardware(const json_t *study) {
    AUTO_FREE char *hardware = words_for_hardware(study);
    return text_format("%s%s", hardware, json_get_flag(study, "shared") ? ", shared" : "");
}

static char *as_ratio(const json_t *study) {
    if (!json_has(study, "ratio"))
        return NULL;
    return text_format("%s run %d", words_for_factor(json_get_real(study, "ratio")).text,
                       (int)json_get_count(study, "ratio_to"));
}

/* A built-in workload leads with its main figure. A program's metrics, which come with no rate, are
 * all the user's own choice. */
static char *as_answer(const json_t *run) {
    const char *name = json_string_value(json_at(run, "settings.workload"));
    const Workload *workload = workload_find(name);
    const char *only = workload ? workload->main_answer : NULL;
    char *text = NULL;
    json_t *value;
    json_object_foreach (json_object_get(run, "answer"), name, value) {
        if (text_equal(name, "seconds") || (text && json_has(run, "rate")) ||
            (only && !text_equal(name, only)))
            continue;
        AUTO_FREE char *words = words_for_value(value);
        text_append(&text, "%s%s %s", text ? ", " : "", name, words);
    }
    return text;
}

static const Column speeds[] = {
    {"status", "status", words_for_value},
    {"hardware", "study", as_hardware},
    {"time", "seconds.median", as_time},
    {"spread", "study.spread", as_percent},
    {"rate", "rate", as_rate},
    {"bandwidth", "bandwidth", as_rate},
    {"speed-up", "speedup", as_factor},
    {"efficiency", "efficiency", as_percent},
    {"serial", "study.serial_fraction", as_percent},
    {"speed ratio", "study", as_ratio},
    {0},
};

static const Column details[] = {
    {"compute", "study.compute", as_percent},
    {"transfer", "study.transfer", as_percent},
    {"mpi", "study.mpi", as_percent},
    {"idle", "study.idle", as_percent},
    {"imbalance", "study.imbalance", as_percent},
    {"joules", "energy.joules", as_three_digits},
    {"watts", "energy.watts", as_three_digits},
    {"work/joule", "energy.work_per_joule", as_three_digits},
    {"answer", NULL, as_answer},
    {"check", "check_remark", words_for_value},
    {0},
};

static void add_column(json_t *table, const json_t *runs, const Column *column) {
    json_auto_t *cells = json_array();
    bool filled = false;
    size_t i;
    json_t *run;
    table_heading(cells, column->title);
    json_array_foreach (runs, i, run) {
        const json_t *value = column->path ? json_at(run, column->path) : run;
        AUTO_FREE char *text = value ? column->show(value) : NULL;
        table_row(cells);
        table_cell(cells, "%s", text ? text : "-");
        filled = filled || text;
    }
    for (i = 0; filled && i < json_array_size(cells); i++)
        json_array_extend(json_array_get(table, i), json_array_get(cells, i));
}

static json_t *tabulate(const json_t *runs, json_t *keys, const Column *columns) {
    json_t *table = json_array(), *run, *folders;
    const char *key;
    table_heading(table, "run");
    json_object_foreach (keys, key, folders)
        table_cell(table, "%s", key);
    size_t i;
    json_array_foreach (runs, i, run) {
        table_row(table);
        table_cell(table, "%zu", i + 1);
        json_object_foreach (keys, key, folders) {
            AUTO_FREE char *text =
                words_for_setting(json_object_get(json_object_get(run, "settings"), key),
                                  (int)json_integer_value(folders));
            table_cell(table, "%s", text);
        }
    }
    for (; columns->title; columns++)
        add_column(table, runs, columns);
    if (json_array_size(json_array_get(table, 0)) == 1)
        json_array_clear(table);
    return table;
}

json_t *tabulate_speeds(const json_t *result) {
    const json_t *runs = json_object_get(result, "runs");
    json_auto_t *varied = words_varied_keys(runs);
    return tabulate(runs, varied, speeds);
}

json_t *tabulate_details(const json_t *result) {
    return tabulate(json_object_get(result, "runs"), NULL, details);
}
