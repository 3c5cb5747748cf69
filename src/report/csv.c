#include "report/csv.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/words.h"

#include <string.h>

/* After the settings and the status, and before the answer. */
static const struct {
    const char *title;
    Field field;
} measures[] = {
    {"verified", {MAYBE(Run, verified)}},
    {"seconds", {FIELD(Run, seconds.median)}},
    {"seconds_min", {FIELD(Run, seconds.min)}},
    {"seconds_max", {FIELD(Run, seconds.max)}},
    {"spread", {FIELD(Run, study.spread)}},
    {"rate", {FIELD(Run, rate.value)}},
    {"rate_unit", {FIELD(Run, rate.unit)}},
    {"gigabytes_per_second", {FIELD(Run, bandwidth.value)}},
    {"hardware", {FIELD(Run, study.hardware)}},
    {"hardware_unit", {FIELD(Run, study.unit), .words = UNIT_WORDS}},
    {"hardware_shared", {FIELD(Run, study.shared)}},
    {"baseline", {FIELD(Run, study.baseline)}},
    {"speedup", {FIELD(Run, speedup)}},
    {"efficiency", {FIELD(Run, efficiency)}},
    {"serial_fraction", {FIELD(Run, study.serial_fraction)}},
    {"ratio", {FIELD(Run, study.ratio)}},
    {"ratio_to", {FIELD(Run, study.ratio_to)}},
    {"compute_fraction", {FIELD(Run, study.compute)}},
    {"transfer_fraction", {FIELD(Run, study.transfer)}},
    {"mpi_fraction", {FIELD(Run, study.mpi)}},
    {"idle_fraction", {FIELD(Run, study.idle)}},
    {"imbalance", {FIELD(Run, study.imbalance)}},
    {"joules", {FIELD(Run, energy.joules)}},
    {"watts", {FIELD(Run, energy.watts)}},
    {"work_per_joule", {FIELD(Run, energy.work_per_joule)}},
    {"energy_source", {FIELD(Run, energy.source)}},
    {"total_seconds", {FIELD(Run, phases.total)}},
    {"reason", {FIELD(Run, reason)}},
    {"most_bytes_sent", {FIELD(Run, study.most_sent)}},
    {"most_bytes_received", {FIELD(Run, study.most_received)}},
    {"link_busy", {FIELD(Run, study.link_busy)}},
    {"ratio_low", {FIELD(Run, study.ratio_low)}},
    {"ratio_high", {FIELD(Run, study.ratio_high)}},
    {"hottest_celsius", {FIELD(Run, study.hottest_celsius)}},
};

/* A spreadsheet takes text that begins like a formula for one, even in quotes, unless an apostrophe
 * comes first. Some split cells at semicolons and tabs, so those are quoted too. */
static void print_text(FILE *stream, const char *text) {
    AUTO_FREE char *safe = text_for_terminal(text);
    char first = safe[strspn(safe, " \t\n")];
    bool is_formula = (first && strchr("=+-@", first)) || safe[0] == '\t';
    bool quoted = is_formula || strpbrk(safe, ",;\"\t\n");
    fprintf(stream, "%s%s", quoted ? "\"" : "", is_formula ? "'" : "");
    for (const char *c = safe; *c; c++) {
        if (*c == '"')
            fputc('"', stream);
        fputc(*c, stream);
    }
    fputs(quoted ? "\"" : "", stream);
}

static void print_value(FILE *stream, const json_t *value) {
    fputc(',', stream);
    if (!value || json_is_null(value))
        return;
    AUTO_FREE char *text = words_for_value(value);
    if (json_is_integer(value))
        fprintf(stream, "%lld", (long long)json_integer_value(value));
    else if (json_is_real(value))
        fputs(text, stream);
    else
        print_text(stream, text);
}

/* A copy in which each entry of a map, such as a program's vars, is a key of its own. */
static json_t *flattened(json_t *object) {
    json_t *flat = json_object(), *value, *entry;
    const char *key, *name;
    json_object_foreach (object, key, value) {
        if (!json_is_object(value))
            json_object_set(flat, key, value);
        json_object_foreach (value, name, entry) {
            AUTO_FREE char *path = text_format("%s_%s", key, name);
            json_object_set(flat, path, entry);
        }
    }
    return flat;
}

static void print_titles(FILE *stream, json_t *keys, const char *prefix) {
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused) {
        AUTO_FREE char *title = text_format("%s%s", prefix, key);
        fputc(',', stream);
        print_text(stream, title);
    }
}

static void print_section(FILE *stream, json_t *keys, const json_t *values) {
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused)
        print_value(stream, json_object_get(values, key));
}

static void print_measures(FILE *stream, const Run *run) {
    fputc(',', stream);
    print_text(stream, words_for_status(run->status, run->stored).text);
    for (size_t i = 0; i < LENGTH(measures); i++) {
        /* The one flag is the study's, and a flag cannot be unset. */
        bool unknown = measures[i].field.type == FIELD_FLAG && run->study.hardware == NONE;
        json_auto_t *value = unknown ? NULL : field_save(&measures[i].field, run);
        print_value(stream, value);
    }
}

/* The columns after the answer's, by their titles: metrics, and how a GPU formed its products. */
static json_t *last_cells(const Run *run) {
    json_t *cells = json_object();
    FOR_EACH (metric, run->metrics) {
        static const char *const kinds[] = {"metric", "lowest", "highest", "spread"};
        const double values[] = {metric->median, metric->min, metric->max, metric_spread(metric)};
        for (size_t i = 0; i < LENGTH(kinds); i++) {
            AUTO_FREE char *title = text_format("%s_%s", kinds[i], metric->name);
            json_set_real(cells, title, values[i]);
        }
        AUTO_FREE char *title = text_format("unit_%s", metric->name);
        if (metric->unit)
            json_set_text(cells, title, metric->unit);
    }
    static const char *const fields[] = {"fp64_method", "emulated_share"};
    for (size_t i = 0; i < LENGTH(fields); i++)
        if (run_workload_field(run, fields[i]))
            json_object_set(cells, fields[i], (json_t *)run_workload_field(run, fields[i]));
    return cells;
}

static void print_run_name(FILE *stream, const LabelledResult *owner, const Run *run) {
    print_text(stream, owner->label);
    fprintf(stream, ",%td", run - owner->result->runs.items + 1);
}

void csv_print(FILE *stream, LabelledResults results) {
    json_auto_t *settings = json_object(), *answers = json_object(); /* every key that a run has */
    json_auto_t *last = json_object();
    json_auto_t *rows = json_array(); /* each run's settings */
    FOR_EACH (each, results) {
        FOR_EACH (run, each->result->runs) {
            json_auto_t *all = settings_json(&run->settings), *answer = flattened(run->answer);
            json_auto_t *own = flattened(all);
            json_array_append(rows, own);
            json_object_update_missing(settings, own);
            json_object_update_missing(answers, answer);
            json_auto_t *cells = last_cells(run);
            json_object_update_missing(last, cells);
        }
    }
    fputs("result,run", stream);
    print_titles(stream, settings, "");
    fputs(",status", stream);
    for (size_t i = 0; i < LENGTH(measures); i++)
        fprintf(stream, ",%s", measures[i].title);
    print_titles(stream, answers, "answer_");
    print_titles(stream, last, "");
    fputc('\n', stream);
    size_t row = 0;
    FOR_EACH (each, results) {
        FOR_EACH (run, each->result->runs) {
            json_auto_t *answer = flattened(run->answer), *cells = last_cells(run);
            print_run_name(stream, each, run);
            print_section(stream, settings, json_array_get(rows, row++));
            print_measures(stream, run);
            print_section(stream, answers, answer);
            print_section(stream, last, cells);
            fputc('\n', stream);
        }
    }
}

static void print_points(FILE *stream, const LabelledResult *owner, const Run *run,
                         const char *name) {
    const json_t *axes = json_object_get(run->series_axes, name);
    size_t i;
    json_t *point;
    json_array_foreach (json_object_get(run->series, name), i, point) {
        print_run_name(stream, owner, run);
        fputc(',', stream);
        print_text(stream, name);
        print_value(stream, json_array_get(point, 0));
        print_value(stream, json_array_get(point, 1));
        print_value(stream, json_object_get(axes, NAME_OF(Measure, against)));
        print_value(stream, json_object_get(axes, NAME_OF(Measure, unit)));
        fputc('\n', stream);
    }
}

void csv_print_series(FILE *stream, LabelledResults results) {
    const char *name;
    json_t *unused;
    fputs("result,run,series,x,y,against,unit\n", stream);
    FOR_EACH (each, results)
        FOR_EACH (run, each->result->runs)
            json_object_foreach (run->series, name, unused)
                print_points(stream, each, run, name);
}

bool csv_has_series(LabelledResults results) {
    FOR_EACH (each, results)
        FOR_EACH (run, each->result->runs)
            if (json_object_size(run->series) > 0)
                return true;
    return false;
}
