#include "runner/detach.h"

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "report/console.h"
#include "report/progress.h"
#include "report/table.h"
#include "result/folder.h"
#include "result/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Until the child lets go, Ctrl-C is meant for it. */
static int await_child(pid_t child, int from_child) {
    for (bool has_told = false;
         poll(&(struct pollfd){.fd = from_child, .events = POLLIN}, 1, 50) <= 0;) {
        if (signals_caught() && !has_told)
            has_told = kill(child, signals_caught()) == 0;
    }
    char word;
    int code = read(from_child, &word, 1) == 1 ? EXIT_OK : process_wait(child, SIGNAL_EXIT_BY);
    close(from_child);
    return code < 0 ? EXIT_FAILED : code;
}

bool detach_fork(Detachment *detachment, bool json, int *code, Error *error) {
    int ends[2];
    *error->text = '\0';
    *code = EXIT_FAILED;
    fflush(NULL);
    signals_catch();
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail(error, "cannot detach: %s", strerror(errno));
    close(ends[child > 0]);
    if (child > 0) {
        *code = await_child(child, ends[0]);
        return false;
    }
    setsid();
    signals_enforce(); /* its thread has stayed with the parent */
    *detachment = (Detachment){.json = json, .parent = ends[1], .marker = -1, .lock = -1};
    return true;
}

static void announce(const Detachment *detachment, const Result *result, const char *folder) {
    AUTO_FREE char *quoted = path_for_shell(folder), *absolute = path_absolute(NULL, folder);
    print_safely(console_text_stream(detachment->json),
                 "Detached. The result will be in %s\nTo see how it stands: clusterrun fetch %s\n",
                 folder, quoted);
    json_auto_t *document = result_json(result);
    json_set_text(document, "folder", absolute);
    if (detachment->json)
        console_print_json(document);
    fflush(stdout);
}

bool detach_or_stay(Detachment *detachment, const Result *result, const char *folder,
                    Error *error) {
    AUTO_FREE char *marker = path_absolute(folder, DETACHED_FILE),
                   *log = path_absolute(folder, DETACHED_LOG);
    AUTO_FREE char *logs = path_folder(log);
    standing_remove(folder);
    if (!detachment)
        unlink(marker);
    if (!detachment || detachment->parent < 0)
        return true;
    if (!folder_make(logs, error))
        return false;
    detachment->marker = open(marker, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (detachment->marker < 0 ||
        fcntl(detachment->marker, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return fail(error, "cannot lock %s: %s", marker, strerror(errno));
    int errors = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (errors < 0)
        return fail(error, "cannot write %s: %s", log, strerror(errno));
    if (lseek(errors, 0, SEEK_END) > 0)
        dprintf(errors, "The job was resumed here; the lines above are from before.\n");
    announce(detachment, result, folder);
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close(nowhere);
    close(errors);
    dprintf(detachment->parent, "\n"); /* it may have gone, which is no reason to stop */
    close(detachment->parent);
    detachment->parent = -1;
    return true;
}

bool detach_early(Detachment *detachment, const Job *job, const char *out, const char *resume,
                  Error *error) {
    const char *folder = detachment->folder =
        resume ? text_copy(resume) : result_folder_create(out, job->name, job->as_run, error);
    AUTO_RESULT Result result = result_create(job->name, NULL, 0, (Runs){0});
    text_set(&result.launcher, machine_name());
    return folder && result_lock(folder, &detachment->lock, error) &&
           (resume || result_save(&result, folder, error)) &&
           detach_or_stay(detachment, &result, folder, error);
}

/* The result that detach_early() made, if the job never came to replace it. */
static void conclude_unplanned(const char *folder) {
    AUTO_RESULT Result result = {0};
    Error unused;
    if (!result_load(&result, folder, &unused) || result.status != STATUS_RUNNING ||
        result.runs.count > 0)
        return;
    result.status = signals_caught() ? STATUS_INTERRUPTED : STATUS_FAILED;
    text_set(&result.launcher, NULL);
    text_set(&result.error, console_last_failure());
    result_save(&result, folder, &unused);
}

void detach_leave_code(const Detachment *detachment, int code) {
    if (detachment && detachment->marker >= 0 && lseek(detachment->marker, 0, SEEK_SET) == 0)
        dprintf(detachment->marker, "%d\n", code);
}

void detach_end(Detachment *detachment, int code) {
    if (detachment->lock >= 0) {
        conclude_unplanned(detachment->folder);
        close(detachment->lock);
    }
    free(detachment->folder);
    detach_leave_code(detachment, code);
}

DetachedJob detach_find(const char *folder) {
    AUTO_FREE char *path = path_absolute(folder, DETACHED_FILE);
    DetachedJob job = {.exit = NONE};
    int marker = open(path, O_RDONLY | O_CLOEXEC);
    if (marker < 0)
        return job;
    struct flock lock = {.l_type = F_RDLCK};
    char text[16] = "";
    job.is_detached = true;
    job.is_running = fcntl(marker, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    job.pid = job.is_running ? lock.l_pid : 0;
    if (read(marker, text, sizeof text - 1) > 0)
        job.exit = (int)strtol(text, NULL, 10);
    close(marker);
    return job;
}
