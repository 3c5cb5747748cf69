#include "base/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char **string_vector(const json_t *array) {
    const char **vector = memory_zeroed(json_array_size(array) + 1, sizeof *vector);
    for (size_t i = 0; i < json_array_size(array); i++)
        vector[i] = json_string_value(json_array_get(array, i));
    return vector;
}

static json_t *changed_environment(const json_t *changes) {
    json_t *entries = json_array(), *value;
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = text_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (!json_object_get(changes, name))
            json_array_append_new(entries, json_string_nocheck(*entry));
    }
    const char *name;
    json_object_foreach ((json_t *)changes, name, value)
        if (json_is_string(value))
            json_array_append_new(entries, json_sprintf("%s=%s", name, json_string_value(value)));
    return entries;
}

void process_unset_variables(json_t *changes, const char *prefix) {
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = text_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (text_starts_with(name, prefix))
            json_object_set_new(changes, name, json_null());
    }
}

/* After fork() in a process with threads, so it allocates nothing. */
static void exec_in_child(const Spawn *spawn, const char **argv, const char **environment) {
    const int descriptors[] = {spawn->input, spawn->output, spawn->errors};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, spawn->signal_when_we_die);
    for (int i = 0; i < 3; i++)
        dup2(descriptors[i] ? descriptors[i] : open("/dev/null", O_RDWR | O_CLOEXEC), i);
    if (argv[0] && (!spawn->folder || chdir(spawn->folder) == 0))
        execvpe(argv[0], (char **)argv, (char **)environment);
}

pid_t process_spawn(const Spawn *spawn, Error *error) {
    json_auto_t *entries = changed_environment(spawn->environment);
    AUTO_FREE const char **argv = string_vector(spawn->argv);
    AUTO_FREE const char **environment = string_vector(entries);
    int report[2], cause = 0;
    pid_t pid = -1;
    if (pipe2(report, O_CLOEXEC) != 0) {
        cause = errno;
    } else {
        if ((pid = fork()) == 0) {
            exec_in_child(spawn, argv, environment);
            _exit(write(report[1], &errno, sizeof errno) < 0 ? 126 : 127);
        }
        cause = pid < 0 ? errno : 0;
        close(report[1]);
        while (read(report[0], &cause, sizeof cause) < 0 && errno == EINTR)
            continue;
        close(report[0]);
    }
    if (cause == 0)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    error_set(error, "cannot run %s: %s", argv[0], strerror(cause));
    return -1;
}

void process_replace(const json_t *argv, Error *error) {
    AUTO_FREE const char **words = string_vector(argv);
    if (words[0])
        execvp(words[0], (char **)words);
    error_set(error, "cannot run %s: %s", words[0], strerror(errno));
}

bool process_continue_in_child(Error *error) {
    const pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child < 0)
        return fail(error, "cannot start a process: %s", strerror(errno));
    if (child > 0) {
        int status = 0;
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
        _exit(process_exit_code(status));
    }
    setpgid(0, 0);
    signals_catch_death_of(parent);
    return true;
}

int process_exit_code(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int wait_for_exit(pid_t pid, double seconds, double after_signal) {
    double end = clock_now() + seconds;
    for (int status;; clock_sleep(1e-3)) {
        pid_t reaped = waitpid(pid, &status, WNOHANG);
        if (reaped == pid)
            return process_exit_code(status);
        if (reaped < 0 || clock_now() >= end || signals_older_than(after_signal))
            return -1;
    }
}

int process_wait(pid_t pid, double seconds) {
    return wait_for_exit(pid, seconds, SIGNAL_AGENTS_BY);
}

/* Unnamed files stand in for pipes, which could fill up on both sides at once. */
static char *run_with_files(Spawn *spawn, FILE *in, FILE *out, double seconds, Error *error) {
    const char *name = json_string_value(json_array_get(spawn->argv, 0));
    rewind(in);
    spawn->input = fileno(in);
    spawn->output = spawn->errors = fileno(out);
    pid_t pid = process_spawn(spawn, error);
    if (pid < 0)
        return NULL;
    int status = wait_for_exit(pid, seconds, SIGNAL_TOOLS_BY);
    if (status < 0) {
        kill(-pid, SIGKILL);
        process_wait(pid, 1);
        if (signals_older_than(SIGNAL_TOOLS_BY))
            error_set(error, "%s had not finished in time after signal %d", name, signals_caught());
        else
            error_set(error, "%s gave no answer in %g s", name, seconds);
        return NULL;
    }
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", fileno(out));
    char *text = file_read(path, 64 << 20, NULL, error);
    if (text && status != 0) {
        error_set(error, "%s failed with exit code %d: %s", name, status, text_trim(text));
        free(text);
        return NULL;
    }
    return text;
}

char *process_output(const json_t *argv, const json_t *environment, const char *input,
                     double seconds, Error *error) {
    FILE *in = tmpfile(), *out = tmpfile();
    Spawn spawn = {.argv = argv, .environment = environment, .signal_when_we_die = SIGKILL};
    char *text = NULL;
    if (in && out && fputs(input ? input : "", in) >= 0)
        text = run_with_files(&spawn, in, out, seconds, error);
    else
        error_set(error, "cannot make a temporary file: %s", strerror(errno));
    if (in)
        fclose(in);
    if (out)
        fclose(out);
    return text;
}
