/* A job file, whose extras are KEY=VALUE overrides: read, saved as it is run, and planned. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "plan/plan.h"
#include "spec/document.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void make_inputs(void) {
    const char *bodies = "1 0 0 0 0 0 0\n1 1 0 0 0 0 0\n";
    mkdir("data", 0700);
    fuzz_write("data/bodies", bodies, strlen(bodies));
    fuzz_write("program", "", 0);
    chmod("program", 0700);
}

static bool same_runs(const Job *a, const Job *b) {
    bool same = a->runs.count == b->runs.count;
    for (int i = 0; same && i < a->runs.count; i++)
        same = json_equal(a->runs.items[i].settings, b->runs.items[i].settings);
    return same;
}

/* --resume and submit rely on this. */
static void read_back(const Job *job) {
    AUTO_FREE char *text = document_text(job->as_run);
    fuzz_write("data/saved.yaml", text, strlen(text));
    Job again;
    Error error;
    REQUIRE(plan_read_job(&again, "data/saved.yaml", NULL, 0, &error));
    REQUIRE(same_runs(job, &again));
    REQUIRE(json_object_size(job->slurm) + json_object_size(again.slurm) == 0 ||
            json_equal(job->slurm, again.slurm));
    remove("data/saved.yaml");
    job_free(&again);
}

/* Planning opens the job's inputs, which must not be this machine's files. */
static bool stays_in_scratch(const Job *job) {
    AUTO_FREE char *scratch = realpath(".", NULL);
    FOR_EACH (run, job->runs) {
        AUTO_FREE char *text = json_dumps(run->settings, 0);
        for (const char *path = text; (path = strstr(path, "\"/")); path++)
            if (!text_starts_with(path + 1, scratch))
                return false;
        if (strstr(text, ".."))
            return false;
    }
    return true;
}

/* A job is refused with a reason, or has a plan that opens again once it is saved. */
static void check_plan(const Job *job) {
    AUTO_RESULT Result plan = {0}, again = {0};
    Error error = {""};
    if (fuzz_plan(&plan, job, &error))
        REQUIRE(result_save(&plan, ".", &error) && result_load(&again, ".", &error));
    else
        REQUIRE(*error.text);
    remove("result.json");
}

bool fuzz_job(const char *bytes, size_t size) {
    AUTO_FREE char *copy = text_copy(bytes);
    char *overrides[16];
    int count = fuzz_extras(copy, overrides, LENGTH(overrides));
    make_inputs();
    fuzz_write("job.yaml", bytes, size);
    Job job;
    Error error = {""};
    bool ok = plan_read_job(&job, "job.yaml", overrides, count, &error);
    if (ok) {
        REQUIRE(job.runs.count >= 1 && job.runs.count <= JOB_MOST_RUNS);
        read_back(&job);
        if (job.runs.count <= 32 && stays_in_scratch(&job))
            check_plan(&job);
    } else {
        REQUIRE(count ? *error.text : text_starts_with(error.text, "job.yaml:"));
    }
    job_free(&job);
    return ok;
}
