/* What the targets have in common. */
#include "fuzz.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "plan/plan.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const FuzzTarget fuzz_targets[] = {
    {"claim", fuzz_claim},     {"cluster", fuzz_cluster},   {"events", fuzz_events},
    {"folder", fuzz_folder},   {"hosts", fuzz_hosts},       {"job", fuzz_job},
    {"lines", fuzz_lines},     {"npy", fuzz_npy},           {"output", fuzz_output},
    {"rank", fuzz_rank},       {"requests", fuzz_requests}, {"result", fuzz_result},
    {"sensors", fuzz_sensors}, {"slurm", fuzz_slurm},       {"snapshot", fuzz_snapshot},
    {"table", fuzz_table},     {"template", fuzz_template}, {"value", fuzz_value},
};

static char *scratch;
static const char *case_name = "";

static void remove_scratch(void) {
    folder_remove(scratch);
}

void fuzz_enter_scratch(void) {
    const char *parent = getenv("TMPDIR");
    scratch = path_absolute(parent && *parent ? parent : "/tmp", "clusterrun-fuzz-XXXXXX");
    REQUIRE(mkdtemp(scratch) && chdir(scratch) == 0);
    atexit(remove_scratch);
    setenv("HOME", scratch, true);
    unsetenv("SLURM_JOB_ID");
}

bool fuzz_run(const FuzzTarget *target, const char *name, const void *bytes, size_t size) {
    AUTO_FREE char *text = memory_zeroed(size + 1, 1);
    case_name = name;
    return target->read(memcpy(text, bytes, size), size);
}

void fuzz_abort(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: for %s, this does not hold: %s\n", file, line, case_name, condition);
    abort();
}

void fuzz_write(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wbe");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void fuzz_write_paragraphs(const char *const *paths, size_t count, const char *bytes, size_t size) {
    const char *end = bytes + size;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *folder = path_folder(paths[i]);
        Error error;
        REQUIRE(path_exists(folder) || folder_make(folder, &error));
        const char *gap = memmem(bytes, (size_t)(end - bytes), "\n\n", 2);
        fuzz_write(paths[i], bytes, (size_t)((gap ? gap : end) - bytes));
        bytes = gap ? gap + 2 : end;
    }
}

Channel *fuzz_open_channel(const char *in, const char *out) {
    return channel_open(open(in, O_RDONLY | O_CLOEXEC),
                        open(out, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
}

void fuzz_send(const Schema *schema, const void *value, void *again) {
    json_auto_t *json = schema_save(schema, value);
    AUTO_FREE char *line = json_dumps(json, 0);
    Error error;
    REQUIRE(line && schema_load(schema, again, json, &error));
    schema_free(schema, again);
}

int fuzz_extras(char *text, char **words, int most) {
    int count = 0;
    for (char *line; count < most && (line = strsep(&text, "\n"));)
        if (text_starts_with(line, "#= "))
            words[count++] = line + 3;
    return count;
}

static Node make_node(const char *host) {
    Node node = node_create(host);
    text_set(&node.cpus, "0-1");
    LIST_ADD(node.topology, (Core){.cpus = cpus_from_text("0")});
    LIST_ADD(node.topology, (Core){.cpus = cpus_from_text("1")});
    node.cores = node.topology.count;
    GpuInfo *gpu = &node_add_described_gpu(&node)->info;
    snprintf(gpu->uuid, sizeof gpu->uuid, "%s", host);
    return node;
}

bool fuzz_plan(Result *plan, const Job *job, Error *error) {
    Node nodes[] = {make_node("n1"), make_node("n2")};
    Runs runs;
    bool ok = plan_runs(&runs, job, nodes, 2, error);
    *plan = ok ? result_create(job->name, nodes, 2, runs) : (Result){0};
    node_free(&nodes[0]);
    node_free(&nodes[1]);
    return ok;
}

Result fuzz_plan_text(const char *job_text) {
    /* The last job is kept, since reading it takes longer than most cases do. */
    static const char *last_text;
    static Job job;
    Error error;
    if (!text_equal(last_text, job_text)) {
        job_free(&job);
        fuzz_write("planned.yaml", job_text, strlen(job_text));
        REQUIRE(plan_read_job(&job, "planned.yaml", NULL, 0, &error));
        text_set(&last_text, job_text);
    }
    Result plan;
    REQUIRE(fuzz_plan(&plan, &job, &error));
    return plan;
}
