/* A rank's second thread, which stays responsive while the first computes or waits in MPI. */
#pragma once

#include "workloads/task.h"

/* `beat` is called ten times a second with the run's progress. On a signal, `stopping` is called,
 * and the process then exits. */
void heartbeat_start(void (*beat)(double fraction), void (*stopping)(int signal));

/* The run is `parts` repeats, and progress from now on is within this one. */
void heartbeat_begin_part(int part, int parts);

/* Only this takes the progress to 1, which users see as the start of the check. */
void heartbeat_end_parts(void);

/* Whether timed work is under way, for the node's sampler. Its end brings on a beat at once. */
void heartbeat_set_timed(bool is_timed);
bool heartbeat_is_timed(void);

/* For Task.progress. */
void heartbeat_progress(Task *task, double fraction);
