/* --detach: the job goes on in a child, which lets go of the terminal once it has a result folder.
 * The child keeps a lock on the file `detached` there, by which it can be found for certain, and
 * leaves its exit code in that file. */
#pragma once

#include "result/result.h"
#include "spec/job.h"

#define DETACHED_LOG "logs/launcher.log"

typedef struct {
    bool json;
    int parent, marker; /* descriptors: the first until we let go, and the second from then on */
    char *folder;       /* from detach_early(), which also holds its lock; otherwise NULL */
    int lock;
} Detachment;

/* True in the child. The parent gets `code` when the child lets go or ends, and `error` then has
 * a text only if there is no child. */
bool detach_fork(Detachment *detachment, bool json, int *code, Error *error);

/* Says where the result will be and lets go, unless that is done. With NULL for a job that stays,
 * it only clears away what an earlier one left in the folder. */
bool detach_or_stay(Detachment *detachment, const Result *result, const char *folder, Error *error);

/* For a job that has to wait before it has a plan: takes the folder now, and lets go. */
bool detach_early(Detachment *detachment, const Job *job, const char *out, const char *resume,
                  Error *error);

/* For `fetch`. Does nothing with NULL. */
void detach_leave_code(const Detachment *detachment, int code);

/* The last thing that the child does. */
void detach_end(Detachment *detachment, int code);

typedef struct {
    bool is_detached, is_running;
    pid_t pid; /* while it runs, and of use only on the result's `launcher` */
    int exit;  /* afterwards; NONE if it was killed */
} DetachedJob;

DetachedJob detach_find(const char *folder);
