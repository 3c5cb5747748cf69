/* A target, NAME.c, gives one reader any bytes at all, and aborts if what must hold does not.
 * scripts/fuzz runs the targets under libFuzzer; tests/unit/fuzz_test.c replays the cases in NAME/.
 */
#pragma once

#include "base/channel.h"
#include "result/result.h"
#include "spec/job.h"

typedef struct {
    const char *name;
    /* False if the reader refused them. A NUL follows the bytes. */
    bool (*read)(const char *bytes, size_t size);
} FuzzTarget;

enum { FUZZ_TARGETS = 18 };
extern const FuzzTarget fuzz_targets[FUZZ_TARGETS];

bool fuzz_claim(const char *bytes, size_t size);
bool fuzz_cluster(const char *bytes, size_t size);
bool fuzz_events(const char *bytes, size_t size);
bool fuzz_folder(const char *bytes, size_t size);
bool fuzz_hosts(const char *bytes, size_t size);
bool fuzz_job(const char *bytes, size_t size);
bool fuzz_lines(const char *bytes, size_t size);
bool fuzz_npy(const char *bytes, size_t size);
bool fuzz_output(const char *bytes, size_t size);
bool fuzz_rank(const char *bytes, size_t size);
bool fuzz_requests(const char *bytes, size_t size);
bool fuzz_result(const char *bytes, size_t size);
bool fuzz_sensors(const char *bytes, size_t size);
bool fuzz_slurm(const char *bytes, size_t size);
bool fuzz_snapshot(const char *bytes, size_t size);
bool fuzz_table(const char *bytes, size_t size);
bool fuzz_template(const char *bytes, size_t size);
bool fuzz_value(const char *bytes, size_t size);

/* Targets work in a scratch folder, which is also their home. It goes when the process exits. */
void fuzz_enter_scratch(void);

/* `name` is for the message of a failure. */
bool fuzz_run(const FuzzTarget *target, const char *name, const void *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_abort(const char *file, int line, const char *condition);

void fuzz_write(const char *path, const void *bytes, size_t size);

/* Writes the case's paragraphs to these files, one each, and makes their folders. */
void fuzz_write_paragraphs(const char *const *paths, size_t count, const char *bytes, size_t size);

/* A channel that reads one file and writes another. */
Channel *fuzz_open_channel(const char *in, const char *out);

/* What one process saves, another must be able to load. `again` is zeroed room for a copy. */
void fuzz_send(const Schema *schema, const void *value, void *again);

/* What goes with a case's file stands in its comments, as lines that start with "#= ". Points
 * `words` at them, in `text`, which it cuts up. */
int fuzz_extras(char *text, char **words, int most);

/* A result that is yet to run, for two made-up nodes, n1 and n2. False if the job is refused. */
bool fuzz_plan(Result *plan, const Job *job, Error *error);
Result fuzz_plan_text(const char *job_text);
