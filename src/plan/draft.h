/* For src/plan only: one run on its way from the job to the result. */
#pragma once

#include "place/place.h"
#include "result/run.h"
#include "spec/job.h"

typedef struct {
    const Workload *workload;
    const JobRun *from_job;
    Memo *memo; /* the job's */
    Run run;
    /* With only the GPUs that the run can use. Nodes with one host name are one machine. */
    Node *nodes;
    const Placement *placement; /* within draft_place() */
} Draft;

#define DRAFT_WAS_GIVEN(draft, member)                                                             \
    (KEY_PLACE((draft)->from_job->given, Settings, member) != NULL)

typedef struct {
    Runs *runs;
    json_t *seen; /* settings as text, so that equal runs are done once */
} Drafts;

/* Settles the device, by the first `considered` nodes, and the workload's own settings. False for
 * bad input, and once a signal has been caught; free the run then. In any case, free its `nodes`
 * once it and its copies are placed. */
bool draft_begin(Draft *draft, const JobRun *from_job, Memo *memo, const Node *nodes,
                 int node_count, int considered, Error *error);

/* Settles the workload's own settings again, after they have changed. */
bool draft_resolve(Draft *draft, Error *error);

/* Shallow copies of the nodes, with only the GPUs that these settings can use, each with its `api`
 * and `index`. Free accepts NULL. */
Node *draft_narrow_gpus(const Node *nodes, int count, const Settings *settings);
void draft_free_narrowed(Node *views, int count);

/* Within draft_place(): the rank's GPU, or NULL. */
const GpuInfo *draft_gpu_of(const Draft *draft, int rank);

/* Only of a draft that has yet to be placed. */
Draft draft_copy(const Draft *draft);

/* What its settings ask of placement. A word such as `all` leaves the count to placement. */
PlaceRequest draft_request(const Draft *draft, int node_count);

/* Settles all that follows from where the ranks are. */
void draft_place(Draft *draft, const Placement *placement, bool may_start_mps);
void draft_skip(Draft *draft, const char *reason);

/* For one that was placed before: the same ranks, elsewhere. False if they cannot run there. */
bool draft_move(Draft *draft, const Placement *placement);

Drafts drafts_begin(Runs *runs);

/* Takes the draft over. False past the limit on runs. */
bool drafts_add(Drafts *drafts, Draft *draft, Error *error);

/* False, and frees the runs, if `ok` is false or all were skipped. */
bool drafts_finish(Drafts *drafts, bool ok, Error *error);

/* Refuses a problem that cannot grow, and grows one; neither does anything in strong scaling. */
bool draft_check_weak(const Draft *draft, Error *error);
bool draft_grow(Draft *draft, int ranks, Error *error);

/* Once the run has its seats. */
void draft_settle_balance(Draft *draft);

/* Records each node's need in the run, and the `most_share` of each rank for which memory limits a
 * measured share. False, naming a size that would fit, if one has too little; without
 * `memory_check`, that is a warning. */
bool draft_check_memory(Draft *draft, Error *error);

/* False while the size is `auto`, as it stays on nodes whose memory is not known yet. */
bool draft_has_size(const Draft *draft);
