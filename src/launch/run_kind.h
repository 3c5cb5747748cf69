/* For src/launch only: all that differs between running a built-in workload and an external
 * program. */
#pragma once

#include "launch/active_run.h"
#include "launch/agents.h"

enum { EACH_RANK = NONE - 1 };

typedef struct {
    /* Returns the state that the others get, and how many times mpirun is to be started. */
    void *(*begin)(const ActiveRun *active, int *launches);
    /* Before each launch: gets files onto the nodes, and points `orders` at each node's. Adds the
     * files to bring home from the first node to `outputs`: name there -> our path. */
    bool (*stage)(void *state, Agents *agents, Orders **orders, json_t *outputs, Error *error);
    /* Once the agents have their orders. */
    bool (*finish_staging)(void *state, Agents *agents, Error *error);
    /* Optional: sees every event of the launch. A failure ends it. */
    bool (*take_event)(void *state, const Event *event, Error *error);
    /* Optional: called at least ten times a second once all ranks have started. Likewise. */
    bool (*attend)(void *state, Agents *agents, Error *error);
    /* Optional: adds the last output to a failure's reason; one rank's, with NONE that of all
     * together, or with EACH_RANK a line of each. */
    void (*quote_output)(void *state, int rank, char **reason);
    /* After a launch in which every rank was done. Ends the run, or is true if another follows. */
    bool (*take_reports)(void *state, RankReports reports);
    /* However the run ended. Frees the state. */
    void (*end)(void *state, Agents *agents);

    /* Whether a rank may have mpirun kill the others, as MPI_Abort does. The first one that is seen
     * to die then need not be to blame. */
    bool ranks_may_abort;
} RunKind;

extern const RunKind builtin_run_kind, external_run_kind;
