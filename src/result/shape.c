#include "result/shape.h"

#include "base/memory.h"

typedef enum { TEXT, COUNT, COUNT_OR_WORD, AMOUNT, MAP, LIST, TEXTS, AMOUNTS } Kind;

static const char *const kind_names[] = {[TEXT] = "text",
                                         [COUNT] = "a count",
                                         [COUNT_OR_WORD] = "a count",
                                         [AMOUNT] = "a number of 0 or more",
                                         [MAP] = "a map",
                                         [LIST] = "a list",
                                         [TEXTS] = "a list of texts",
                                         [AMOUNTS] = "a list of numbers"};

typedef struct {
    const char *path;
    Kind kind;
    bool optional;
} Field;

static const Field result_fields[] = {
    {"name", TEXT, false},   {"status", TEXT, false},
    {"started", TEXT, true}, {"runs", LIST, false},
    {"nodes", LIST, true},   {"warnings", TEXTS, true},
    {"notes", TEXTS, true},  {0},
};
static const Field host_fields[] = {
    {"host", TEXT, false}, {"cores", COUNT_OR_WORD, true}, {"slots", COUNT_OR_WORD, true}, {0}};
static const Field run_fields[] = {
    {"settings.workload", TEXT, false},
    {"status", TEXT, false},
    {"reason", TEXT, true},
    {"settings.ranks", COUNT_OR_WORD, true},
    {"settings.threads", COUNT_OR_WORD, true},
    {"settings.nodes", COUNT_OR_WORD, true},
    {"ranks", LIST, true},
    {"notes", TEXTS, true},
    {"warnings", TEXTS, true},
    {"seconds", MAP, true},
    {"work", AMOUNT, true},
    {0},
};
static const Field passed_run_fields[] = {
    {"settings.ranks", COUNT, false},    {"settings.threads", COUNT, false},
    {"settings.nodes", COUNT, false},    {"seconds.median", AMOUNT, false},
    {"seconds.min", AMOUNT, false},      {"seconds.max", AMOUNT, false},
    {"seconds.samples", AMOUNTS, false}, {0},
};

static const Field report_fields[] = {{"seat", MAP, true},
                                      {"warnings", TEXTS, true},
                                      {"wrong", TEXT, true},
                                      {"samples", AMOUNTS, true},
                                      {0}};
static const Field file_fields[] = {{"file", TEXT, true}, {0}};
static const struct {
    const char *name;
    Field fields[3];
} events[] = {
    {"log", {{"text", TEXT, false}}},
    {"fault", {{"text", TEXT, false}}},
    {"rsh", {{"address", TEXT, false}, {"command", TEXT, false}}},
    {"shares", {{"shares", AMOUNTS, false}}},
    {"published", {{"name", TEXT, false}}},
};

static bool is_of_kind(const json_t *value, Kind kind) {
    for (size_t i = 0; (kind == TEXTS || kind == AMOUNTS) && i < json_array_size(value); i++)
        if (!is_of_kind(json_array_get(value, i), kind == TEXTS ? TEXT : AMOUNT))
            return false;
    switch (kind) {
    case TEXT:
        return json_is_string(value);
    case COUNT:
        return json_integer_value(value) >= 1 && json_integer_value(value) <= 1 << 20;
    case COUNT_OR_WORD: /* may be 0; small enough to multiply */
        return json_integer_value(value) >= 0 && json_integer_value(value) <= 1 << 20;
    case AMOUNT:
        return json_is_number(value) && json_number_value(value) >= 0;
    case MAP:
        return json_is_object(value);
    default:
        return json_is_array(value);
    }
}

static bool has_fields(const json_t *owner, const Field *fields, Error *error) {
    for (const Field *field = fields; field->path; field++) {
        const json_t *value = json_at(owner, field->path);
        if (!value && !field->optional)
            return fail(error, "%s is missing", field->path);
        if (value && !is_of_kind(value, field->kind))
            return fail(error, "%s is not %s", field->path, kind_names[field->kind]);
    }
    return true;
}

static bool all_have_hosts(const json_t *owner, const char *list, Error *error) {
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(owner, list), i, item)
        if (!has_fields(item, host_fields, error))
            return fail_within(error, "%s[%zu]", list, i);
    return true;
}

bool shape_check_result(const json_t *result, Error *error) {
    if (!has_fields(result, result_fields, error) || !all_have_hosts(result, "nodes", error))
        return false;
    size_t i;
    json_t *run;
    json_array_foreach (json_object_get(result, "runs"), i, run)
        if (!has_fields(run, run_fields, error) || !all_have_hosts(run, "ranks", error) ||
            (json_says(run, "status", "ok") && !has_fields(run, passed_run_fields, error)))
            return fail_within(error, "run %zu", i + 1);
    return true;
}

bool shape_check_event(const json_t *event, size_t ranks, Error *error) {
    for (size_t i = 0; i < LENGTH(events); i++)
        if (json_says(event, "event", events[i].name) &&
            !has_fields(event, events[i].fields, error))
            return false;
    if (json_says(event, "event", "shares") && json_array_size(json_at(event, "shares")) != ranks)
        return fail(error, "there is not one share for each rank");
    int64_t rank = json_get_count(event, "rank");
    if (rank < 0 || rank >= (int64_t)ranks)
        return fail(error, "the run has no rank %lld", (long long)rank);
    return has_fields(event, file_fields, error);
}

bool shape_check_reports(const json_t *reports, size_t ranks, Error *error) {
    if (json_array_size(reports) != ranks)
        return fail(error, "there is not one for each rank");
    for (size_t rank = 0; rank < ranks; rank++)
        if (!has_fields(json_array_get(reports, rank), report_fields, error))
            return fail_within(error, "rank %zu", rank);
    return json_array_size(json_at(json_array_get(reports, 0), "samples")) > 0 ||
           fail(error, "rank 0: samples is missing");
}
