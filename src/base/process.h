/* Starting, finding and ending processes. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#include <sys/types.h>

typedef struct {
    const json_t *argv;        /* strings; the first is looked up on the PATH */
    const json_t *environment; /* changes to ours: name -> value, or null to remove it */
    const char *folder;        /* NULL for the current one */
    int input, output, errors; /* descriptors; 0 stands for /dev/null */
    int signal_when_we_die;    /* 0 for none */
} Spawn;

/* Adds the removal of all our variables that start with `prefix` to a Spawn's environment. */
void process_unset_variables(json_t *changes, const char *prefix);

/* The child has a session of its own, so it can neither prompt on the terminal nor get its Ctrl-C.
 * Returns -1 on failure. */
pid_t process_spawn(const Spawn *spawn, Error *error);

/* Becomes that program, so it returns only on a failure. */
void process_replace(const json_t *argv, Error *error);

/* Goes on in a child with a process group of its own, while this process only waits to exit as the
 * child does. The child catches its death (base/signals.h). Call it before there are threads. */
bool process_continue_in_child(Error *error);

/* From waitpid()'s status: the exit code, or 128 + the signal. */
int process_exit_code(int status);

/* Reaps the child and gives that code, if it ends within `seconds`; else -1. Neither this nor
 * process_output() waits past its time in base/signals.h. */
int process_wait(pid_t pid, double seconds);

/* Runs a command to its end, killing it after `seconds`. Returns what it printed on both streams,
 * for the caller to free; on a failure, NULL, with that text in the message. */
char *process_output(const json_t *argv, const json_t *environment, const char *input,
                     double seconds, Error *error);

typedef struct {
    pid_t pid, parent;
    char state; /* as in ps: R, S, T, Z, ... */
    char name[20];
    double cpu_seconds, age_seconds;
} ProcessInfo;

bool process_describe(pid_t pid, ProcessInfo *info);

/* Every process on the machine; the caller frees the array. */
ProcessInfo *process_list(int *count);

/* Sends `signal` (0 only counts) to all that descend from this process, except for `spared` and its
 * own descendants. Returns how many there were, not counting zombies. */
int process_signal_descendants(int signal, pid_t spared);
