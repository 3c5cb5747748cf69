/* For src/plan only: one run on its way from the job to the result. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const Workload *workload;
    const json_t *from_job; /* an item of Job.runs */
    json_t *run;
    json_t *settings; /* the run's */
} Draft;

typedef struct {
    json_t *runs;
    json_t *seen; /* settings as text, so that equal runs are done once */
} Drafts;

/* Settles the device and the workload's own settings. False for bad input. */
bool draft_begin(Draft *draft, const json_t *from_job, const Node *nodes, int node_count,
                 Error *error);
Draft draft_copy(const Draft *draft);

bool draft_was_given(const Draft *draft, const char *key);

/* Settles all that follows from where the ranks are. A seat's node indexes `nodes`; nodes with one
 * host name are one machine. */
void draft_seat(Draft *draft, const Node *nodes, const Placement *placement, bool may_start_mps);
void draft_skip(Draft *draft, const char *reason);

/* Takes the draft over. False past the limit on runs. */
bool drafts_add(Drafts *drafts, Draft *draft, Error *error);

/* The runs, or NULL if `ok` is false or all were skipped. */
json_t *drafts_finish(Drafts *drafts, bool ok, Error *error);

/* Refuses a problem that cannot grow, and grows one; neither does anything in strong scaling. */
bool draft_check_weak(const Draft *draft, Error *error);
bool draft_grow(Draft *draft, int ranks, Error *error);

/* Once the run has its seats. */
void draft_settle_balance(Draft *draft, const Node *nodes, const Placement *placement);

/* Records each node's need in the run, and the "most_share" of each rank for which memory limits a
 * measured share. False, naming a size that would fit, if one has too little.
 */
bool draft_check_memory(Draft *draft, const Node *nodes, const Placement *placement, Error *error);
