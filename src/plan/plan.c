/* Planning for ranks that we start ourselves. */
#include "plan/plan.h"

#include "plan/draft.h"

typedef struct {
    const Node *nodes;
    int node_count;
    Memo *memo;
    Drafts drafts;
    Error *error;
} Planner;

static bool ranks_are_unset(const Draft *draft) {
    return !DRAFT_WAS_GIVEN(draft, ranks) && draft->run.settings.ranks_per_node == NONE &&
           draft->run.settings.ranks_per_gpu == NONE;
}

/* Where the work cannot keep a rank busy on every core, the spare cores become threads. */
static void fit_to_work(const Planner *planner, const Draft *draft, PlaceRequest *request) {
    Placement full;
    Error unused;
    if (!draft->workload->most_ranks || request->on_gpus || !ranks_are_unset(draft) ||
        draft->run.settings.scaling == SCALING_WEAK || DRAFT_WAS_GIVEN(draft, threads) ||
        !place_count(draft->nodes, planner->node_count, *request, &full, &unused))
        return;
    int64_t most = draft->workload->most_ranks(&draft->run.settings);
    if (most < full.ranks) {
        request->ranks = most > request->nodes ? (int)most : request->nodes;
        request->threads = 0;
    }
}

static void span_nodes(const Planner *planner, const Draft *draft, PlaceRequest *request) {
    if (!draft->workload->spans_nodes || !ranks_are_unset(draft))
        return;
    if ((request->nodes ? request->nodes : planner->node_count) > 1)
        request->ranks_per_node = 1;
    else
        request->ranks = 2;
}

static bool place_run(Planner *planner, Draft *draft) {
    PlaceRequest request = draft_request(draft, planner->node_count);
    fit_to_work(planner, draft, &request);
    span_nodes(planner, draft, &request);
    Placement placement;
    Error reason;
    if (place(draft->nodes, planner->node_count, request, &placement, &reason))
        draft_place(draft, &placement, true);
    else
        draft_skip(draft, reason.text);
    placement_free(&placement);
    return drafts_add(&planner->drafts, draft, planner->error);
}

/* The first setting that is `doubling`, with the counts that it runs between; NULL if none is. */
static int *find_doubling(const Planner *planner, Draft *draft, int *first, int *last) {
    Settings *settings = &draft->run.settings;
    PlaceRequest request = draft_request(draft, planner->node_count);
    Placement full;
    Error unused;
    *first = 1;
    if (settings->nodes == COUNT_DOUBLING) {
        bool few_ranks = request.ranks && request.ranks < planner->node_count;
        *last = few_ranks ? request.ranks : planner->node_count;
        return &settings->nodes;
    }
    if (!place_count(draft->nodes, planner->node_count, request, &full, &unused))
        return NULL;
    if (settings->threads == COUNT_DOUBLING) {
        *last = full.threads;
        return &settings->threads;
    }
    *first = request.nodes ? request.nodes : 1;
    *last = full.ranks;
    return settings->ranks == COUNT_DOUBLING ? &settings->ranks : NULL;
}

/* Takes the draft over. */
static bool expand(Planner *planner, Draft *draft) {
    int first, last, *setting = find_doubling(planner, draft, &first, &last);
    if (!setting)
        return place_run(planner, draft);
    bool ok = true;
    for (int count = first, previous = 0; ok && previous < last; previous = count, count *= 2) {
        *setting = count < last ? count : last;
        Draft step = draft_copy(draft);
        ok = expand(planner, &step);
    }
    run_free(&draft->run);
    return ok;
}

static bool plan_one(Planner *planner, const JobRun *from_job) {
    int64_t wanted = json_get_count(from_job->settings, NAME_OF(Settings, nodes));
    int considered = wanted && wanted < planner->node_count ? (int)wanted : planner->node_count;
    Draft draft;
    bool ok = draft_begin(&draft, from_job, planner->memo, planner->nodes, planner->node_count,
                          considered, planner->error);
    if (ok && ranks_are_unset(&draft) &&
        (json_has(from_job->swept, NAME_OF(Settings, threads)) ||
         draft.run.settings.threads == COUNT_DOUBLING))
        draft.run.settings.ranks_per_node = 1;
    if (ok)
        ok = expand(planner, &draft);
    else
        run_free(&draft.run);
    draft_free_narrowed(draft.nodes, planner->node_count);
    return ok;
}

bool plan_runs(Runs *runs, const Job *job, const Node *nodes, int node_count, Error *error) {
    Planner planner = {nodes, node_count, job->memo, drafts_begin(runs), error};
    bool ok = true;
    FOR_EACH (from_job, job->runs)
        ok = ok && plan_one(&planner, from_job);
    return drafts_finish(&planner.drafts, ok, error);
}
