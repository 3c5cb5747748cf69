#include "rank/traffic.h"

#include "workloads/mpi/team.h"

#include <math.h>

static Traffic total, at_start;
static bool is_counting, has_counted;

void rank_traffic_reset(void) {
    total = (Traffic){0, 0};
    is_counting = has_counted = false;
}

/* A rank's first connection to another node may be made while it counts. */
static double since(double now, double before) {
    return isnan(now) ? 0 : fmax(now - fmax(before, 0), 0);
}

void rank_traffic_count(Task *task, bool counting) {
    if (task->settings->nodes == 1 || counting == is_counting)
        return;
    const Traffic now = traffic_of_process();
    if (counting) {
        at_start = now;
    } else {
        total.sent += since(now.sent, at_start.sent);
        total.received += since(now.received, at_start.received);
        has_counted = has_counted || !isnan(now.sent);
    }
    is_counting = counting;
    /* No rank sends what belongs after the reading until every rank has taken it. */
    const double mpi = task->seconds.mpi;
    team_barrier(task);
    task->seconds.mpi = mpi;
}

Traffic rank_traffic_total(void) {
    return has_counted ? total : (Traffic){NAN, NAN};
}
