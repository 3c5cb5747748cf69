/* Plans a job around the other jobs on its nodes, and does what `busy` says if too little is free.
 */
#pragma once

#include "launch/agents.h"
#include "spec/job.h"

/* Only plans, for what is free now. The agents may change their order. Returns an exit code. */
int busy_plan(Runs *runs, const Job *job, Agents *agents, Error *error);

/* Cases may differ, and the most cautious decides. */
Busy busy_choice(Runs runs);

/* Gives the run a warning if other jobs hold any of its cores or GPUs. */
void busy_warn_if_shared(const Agents *agents, Run *run);

typedef struct {
    /* Optional: called once, before any waiting. A failure ends it. */
    bool (*before_waiting)(void *context, Error *error);
    void *context;
} Waiter;

/* Also takes the cores and GPUs of all the runs, until the agents end. */
int busy_plan_and_take(Runs *runs, const Job *job, Agents *agents, Waiter waiter, Error *error);
