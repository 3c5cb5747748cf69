#include "result/result.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/health.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static const Field slurm_fields[] = {{FIELD(SlurmJob, job)},
                                     {FIELD(SlurmJob, folder), .if_unset = LEFT_OUT},
                                     {FIELD(SlurmJob, stored)},
                                     {0}};
static const Schema slurm_schema = {sizeof(SlurmJob), .fields = slurm_fields};

static const Field result_fields[] = {
    {FIELD(Result, format)},
    {FIELD(Result, version)},
    {FIELD(Result, name), .required = true, .if_unset = LEFT_OUT},
    {FIELD(Result, started), .if_unset = LEFT_OUT},
    {FIELD(Result, status), .words = STATUS_WORDS, .required = true},
    {FIELD(Result, error), .if_unset = LEFT_OUT},
    {FIELD(Result, launcher), .if_unset = LEFT_OUT},
    {TEXTS(Result, warnings), .if_unset = LEFT_OUT},
    {LIST_OF(Result, nodes, node_schema), .if_unset = AS_EMPTY},
    {LIST_OF(Result, runs, run_schema), .if_unset = AS_EMPTY, .required = true},
    {MAP(Result, inputs), .if_unset = LEFT_OUT},
    {TEXTS(Result, findings), .if_unset = LEFT_OUT},
    {NESTED(Result, slurm, slurm_schema), .if_unset = LEFT_OUT},
    {MAP(Result, bench), .if_unset = LEFT_OUT},
    {FIELD(Result, stored)},
    {0},
};
const Schema result_schema = {sizeof(Result), .fields = result_fields};

Result result_of_failure(Status status, const char *error) {
    Result result = {.format = RESULT_FORMAT, .status = status, .slurm.job = NONE};
    text_set(&result.version, CLUSTERRUN_VERSION);
    text_set(&result.error, error);
    return result;
}

static void warn_if_slowed(json_t *warnings, const Node *node) {
    Findings findings = {0};
    health_check_speed(node, &findings);
    FOR_EACH (finding, findings)
        json_array_append_new(
            warnings, json_sprintf("%s: %s; %s", node->host, finding->text, finding->remedy));
    LIST_FREE(finding_schema, findings);
}

Result result_create(const char *name, const Node *nodes, int node_count, Runs runs) {
    char started[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    Result result = result_of_failure(STATUS_RUNNING, NULL);
    text_set(&result.name, name);
    text_set(&result.started, started);
    result.warnings = json_array();
    result.runs = runs;
    json_auto_t *listed = json_object();
    for (int i = 0; i < node_count; i++) {
        if (json_has(listed, nodes[i].host))
            continue;
        json_object_set_new(listed, nodes[i].host, json_true());
        LIST_ADD(result.nodes, node_summary(&nodes[i]));
        warn_if_slowed(result.warnings, &nodes[i]);
    }
    return result;
}

void result_free(Result *result) {
    schema_free(&result_schema, result);
}

int result_conclude(Result *result, int signal) {
    int code = EXIT_OK;
    text_set(&result->launcher, NULL);
    FOR_EACH (run, result->runs) {
        if (run->status == STATUS_WRONG)
            code = code > EXIT_WRONG ? code : EXIT_WRONG;
        else if (run->status != STATUS_OK && run->status != STATUS_SKIPPED)
            code = EXIT_FAILED;
    }
    result->status = signal                ? STATUS_INTERRUPTED
                     : code == EXIT_FAILED ? STATUS_FAILED
                     : code == EXIT_WRONG  ? STATUS_WRONG
                                           : STATUS_OK;
    return signal ? EXIT_SIGNAL + signal : code;
}

json_t *result_json(const Result *result) {
    return schema_save(&result_schema, result);
}

json_t *result_plan_json(const Result *plan) {
    json_t *document = result_json(plan), *run;
    size_t i;
    json_array_foreach (json_object_get(document, NAME_OF(Result, runs)), i, run) {
        for (const Field *field = run_schema.fields; field->name; field++)
            if (field->measured)
                json_object_del(run, field->name);
        if (!plan->runs.items[i].launch)
            json_object_set_new(run, NAME_OF(Run, launch), json_null());
    }
    return document;
}

char *result_text(const json_t *document) {
    char *text = json_dumps(document, JSON_INDENT(2));
    text_append(&text, "\n");
    return text;
}

bool result_write_file(const char *folder, const char *name, const char *text, Error *error) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    if (!file_write(path, text, strlen(text), error))
        return false;
    folder_sync(folder);
    return true;
}

bool result_save(const Result *result, const char *folder, Error *error) {
    json_auto_t *document = result_json(result);
    AUTO_FREE char *text = result_text(document);
    AUTO_FREE char *journal = text_format("%s/" JOURNAL_FILE, folder);
    if (!result_write_file(folder, RESULT_FILE, text, error))
        return false;
    unlink(journal);
    return true;
}
