/* The small files beside a result: a paragraph for each of `files`, in order. */
#include "fuzz.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/progress.h"
#include "result/manifest.h"
#include "runner/detach.h"
#include "slurm/submission.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define FOLDER "above/result"
#define RUN FOLDER "/run"

static const char *const files[] = {
    FOLDER "/" PROGRESS_FILE,
    FOLDER "/" DETACHED_FILE,
    FOLDER "/" SUBMISSION_RECORD,
    FOLDER "/" SUBMISSION_ATTEMPT,
    RUN ".inputs",
};

static bool read_progress(void) {
    Standing standing = {0};
    if (!standing_load(&standing, FOLDER))
        return false;
    AUTO_FREE char *words = standing_words(&standing);
    REQUIRE(text_starts_with(words, "run "));
    schema_free(&standing_schema, &standing);
    return true;
}

static bool read_submission(void) {
    Submission submission, again;
    Error error = {""};
    const bool ok = submission_load(&submission, FOLDER, &error);
    REQUIRE(ok || *error.text);
    if (ok) {
        REQUIRE(memchr(submission_attempt(&submission).host, '\0', sizeof(Attempt){0}.host));
        REQUIRE(submission_save(&submission, &error) && submission_load(&again, FOLDER, &error));
        REQUIRE(text_equal(again.token, submission.token) && again.job == submission.job);
        submission_free(&again);
    }
    submission_free(&submission);
    return ok;
}

/* Both files date from second 1, which a manifest can name. Only the one inside may go. */
static bool drop_inputs(void) {
    static const char *const inputs[] = {RUN "/data/input", FOLDER "/outside"};
    fuzz_write_paragraphs(inputs, LENGTH(inputs), "", 0);
    for (size_t i = 0; i < LENGTH(inputs); i++)
        utimensat(AT_FDCWD, inputs[i], (struct timespec[]){{1, 0}, {1, 0}}, 0);
    Error error;
    REQUIRE(manifest_drop_inputs(RUN, 0, &error) && path_exists(RUN) && path_exists(inputs[1]));
    return !path_exists(inputs[0]);
}

bool fuzz_folder(const char *bytes, size_t size) {
    /* Should a guard fail, one step up still leads only into the scratch folder. */
    const char *up = memmem(bytes, size, "..", 2);
    if ((up && memmem(up + 1, (size_t)(bytes + size - up - 1), "..", 2)) ||
        memmem(bytes, size, "\\u002", 5))
        return false;
    fuzz_write_paragraphs(files, LENGTH(files), bytes, size);
    const DetachedJob job = detach_find(FOLDER);
    REQUIRE(job.is_detached && !job.is_running);
    return read_progress() + read_submission() + drop_inputs() == 3;
}
