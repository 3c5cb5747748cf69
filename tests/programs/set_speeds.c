/* Linked into a copy of clusterrun, this makes pi's speed trials take simulated time, so that the
 * measured shares are the same on any machine and under any load. The run itself is the real one.
 *
 * TEST_SPEEDS has each rank's terms a second; TEST_LAUNCH_SECONDS adds a fixed cost to each pass.
 */
#include "workloads/mpi/team.h"
#include "workloads/workload.h"

#include <stdlib.h>

extern const Workload real_pi __asm__("__real_pi_workload");
Workload simulated_pi __asm__("__wrap_pi_workload");
double real_clock(void) __asm__("__real_clock_now");
double simulated_clock(void) __asm__("__wrap_clock_now");

/* 0 outside a trial, and on the other threads. */
static _Thread_local double trial_time;

double simulated_clock(void) {
    return trial_time > 0 ? trial_time : real_clock();
}

static double number_in(const char *variable, int index) {
    char *rest = getenv(variable);
    double number = 0;
    for (int i = 0; rest && i <= index; i++)
        number = strtod(rest, &rest);
    return number;
}

static void *create(Task *task, Error *error) {
    void *state = real_pi.create(task, error);
    trial_time = state && task->trial ? 1 : 0;
    return state;
}

/* As in a real pass, every rank ends by waiting in MPI for the slowest. */
static bool run(void *state, Task *task, Error *error) {
    if (!task->trial)
        return real_pi.run(state, task, error);
    double own = number_in("TEST_LAUNCH_SECONDS", task->rank) +
                 (double)task->trial->given / number_in("TEST_SPEEDS", task->rank);
    double slowest = own;
    team_max(task, &slowest, 1);
    task->seconds.mpi += slowest - own;
    trial_time += slowest;
    return true;
}

static void destroy(void *state) {
    trial_time = 0;
    real_pi.destroy(state);
}

__attribute__((constructor)) static void replace_pi(void) {
    simulated_pi = real_pi;
    simulated_pi.create = create;
    simulated_pi.run = run;
    simulated_pi.destroy = destroy;
}
