#include "workloads/task.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Rounds up, so that with less work than ranks it is rank 0 that gets some. */
static int64_t slice_start(const Task *task, int rank, int64_t total) {
    long double before = 0, all = 0;
    for (int i = 0; i < task->ranks; i++) {
        all += task->shares[i];
        before = i < rank ? all : before;
    }
    return (int64_t)ceill(before / all * (long double)total - 1e-6L);
}

static Range trial_slice(TrialSlice *trial, int64_t total) {
    double least = trial->fraction > 0;
    int64_t units =
        (int64_t)fmin(fmax(ceil(trial->fraction * (double)total - 1e-6), least), (double)total);
    trial->given += units;
    trial->total += total;
    return (Range){0, units};
}

Range task_slice(const Task *task, int rank, int64_t total) {
    if (task->trial)
        return trial_slice(task->trial, total);
    return (Range){slice_start(task, rank, total), slice_start(task, rank + 1, total)};
}

void task_warn(Task *task, const char *format, ...) {
    Error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    json_append_once(task->warnings, warning.text);
}

bool task_input_changed(const char *path, Error *error) {
    return fail(error, "%s has changed since the job began; run it again", path);
}
