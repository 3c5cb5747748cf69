#include "result/recovery.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "result/attempts.h"
#include "result/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIED                                                                                       \
    "its launcher has gone without finishing, as after a kill or a power cut; go on with --resume"

/* As it is stored, with its journal. A damaged or newer one is refused, and `result` is then all
 * zero. */
static bool read_stored(Result *result, const char *file, Error *error) {
    *result = (Result){0};
    /* The journal comes first: if it is replaced meanwhile, result.json has all that it had. */
    AUTO_FREE char *folder = path_folder(file), *path = text_format("%s/" JOURNAL_FILE, folder);
    Error unused;
    AUTO_FREE char *journal = file_read(path, 1 << 30, NULL, &unused);
    size_t size;
    AUTO_FREE char *text = file_read(file, 1 << 30, &size, error);
    if (!text)
        return false;
    json_error_t problem;
    json_auto_t *document = json_loadb(text, size, 0, &problem);
    int64_t format = json_get_count(document, NAME_OF(Result, format));
    const char *failure = json_get_text(document, NAME_OF(Result, error));
    if (!document)
        return fail(error, "%s:%d:%d: the result is damaged: %s", file, problem.line,
                    problem.column, problem.text);
    if (format > RESULT_FORMAT)
        return fail(error, "%s has format %lld, from a newer clusterrun; upgrade to open it", file,
                    (long long)format);
    if (format < 1)
        return fail(error, "%s is damaged, or is not a clusterrun result", file);
    if (failure && !json_has(document, NAME_OF(Result, name)))
        return fail(error, "%s is from a job that never began: %s", file, failure);
    journal_replay(journal, text, document);
    return schema_load(&result_schema, result, document, error) ||
           fail_within(error, "%s is damaged", file);
}

static bool has(const char *folder, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

/* The files of the user's program may have any name. */
static bool holds_users_files(const Result *result, const FTSENT *entry) {
    const char *parent = entry->fts_parent->fts_name;
    if (entry->fts_level != 2 || !(text_equal(parent, "runs") || text_equal(parent, "attempts")))
        return entry->fts_level == 1 &&
               (text_equal(entry->fts_name, INCOMING) || text_equal(entry->fts_name, REQUEUED));
    long number = strtol(entry->fts_name, NULL, 10);
    return number < 1 || number > result->runs.count ||
           run_is_external(&result->runs.items[number - 1]);
}

static void remove_temporary_files(const Result *result, const char *folder) {
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_NOCHDIR | FTS_PHYSICAL | FTS_COMFOLLOW, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && holds_users_files(result, entry))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            atomic_file_remove_if_abandoned(entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

/* Runs are taken in turn, and one is saved as running only if it has something to keep. Those
 * that release 0.1.0 left queued are reported as it reported them. */
static void mark_interrupted(Result *result) {
    result->status = STATUS_INTERRUPTED;
    text_set(&result->error, DIED);
    FOR_EACH (run, result->runs) {
        if (run->status == STATUS_RUNNING || (run->status == STATUS_QUEUED && result->launcher)) {
            run_end(run, STATUS_INTERRUPTED, DIED);
            return;
        }
    }
}

/* With the folder locked. Another machine's lock on a shared folder cannot be seen from here.
 * Release 0.1.0 does not name the machine, so its files are left as they are. */
static bool recover(Result *result, const char *folder, const char *file, Error *error) {
    bool is_own = text_equal(path_name(file), RESULT_FILE) && has(folder, "job.yaml");
    bool ok = read_stored(result, file, error);
    bool was_here = text_equal(result->launcher, machine_name());
    bool is_running = result->status == STATUS_RUNNING;
    if (is_running && !was_here && (result->launcher || has(folder, "submission")))
        return ok;
    if (is_running)
        mark_interrupted(result);
    if (!is_own)
        return ok;
    if (!ok) { /* it may be no result at all */
        atomic_file_remove_abandoned(folder, RESULT_FILE);
        return false;
    }
    remove_temporary_files(result, folder);
    for (int i = 0; i < result->runs.count; i++)
        attempts_reopen((RunFiles){&result->runs.items[i], folder, i});
    Error unused; /* it may be another user's */
    if (is_running && was_here)
        result_save(result, folder, &unused);
    return true;
}

bool result_load(Result *result, const char *path, Error *error) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    AUTO_FREE char *file = text_format("%s%s", path, is_folder ? "/" RESULT_FILE : "");
    AUTO_FREE char *real = realpath(file, NULL), *folder = path_folder(real ? real : file);
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) == 0
                  ? recover(result, folder, file, error)
                  : read_stored(result, file, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

bool result_lock(const char *folder, int *lock, Error *error) {
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (*lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (flock(*lock, LOCK_SH | LOCK_NB) != 0)
            return fail(error, "%s is in use by a job that is still running", folder);
        flock(*lock, LOCK_UN);
        if (!signals_none_caught(error))
            return false;
        clock_sleep(0.02);
    }
    return true;
}

bool result_load_locked(Result *result, const char *folder, Error *error) {
    AUTO_FREE char *file = text_format("%s/" RESULT_FILE, folder);
    return recover(result, folder, file, error);
}
