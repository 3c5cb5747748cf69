#include "runner/busy.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/claim.h"
#include "plan/plan.h"
#include "plan/reserve.h"
#include "report/table.h"
#include "result/result.h"

#include <stdlib.h>

#define TOO_FEW "too few cores or GPUs are free: "

/* A job that is to share anyway does not go on looking for what others keep taking first. */
enum { MOST_LOST_RACES = 20 };

static bool use_all_nodes(Runs runs, const Agents *agents) {
    FOR_EACH (run, runs)
        if (run->status != STATUS_SKIPPED && run->settings.nodes < agents->count)
            return false;
    return true;
}

/* After claim_look(). Where there is no choice of nodes, rank 0 stays on the first. */
static bool plan_as_marked(Runs *runs, const Job *job, Agents *agents, Error *error) {
    if (claim_put_free_first(agents)) {
        if (plan_runs(runs, job, agents->nodes, agents->count, error) &&
            !use_all_nodes(*runs, agents))
            return true;
        LIST_FREE(run_schema, *runs);
        claim_put_as_listed(agents);
    }
    return plan_runs(runs, job, agents->nodes, agents->count, error);
}

int busy_plan(Runs *runs, const Job *job, Agents *agents, Error *error) {
    *runs = (Runs){0};
    return !claim_look(agents, error)                 ? EXIT_FAILED
           : plan_as_marked(runs, job, agents, error) ? EXIT_OK
                                                      : EXIT_REFUSED;
}

/* Waits from one to two times `seconds`, so that jobs which have just collided do not again. */
static void back_off(Agents *agents, double seconds) {
    double end = clock_now() + seconds * (1 + fmod(clock_now() * 1e6, 1000) / 1000);
    while (clock_now() < end && !signals_caught())
        agents_pump(agents);
}

static json_t *claims_seen(const Agents *agents) {
    json_t *all = json_array();
    FOR_EACH_AGENT (agent, agents)
        FOR_EACH (claim, agent->reply.claims)
            json_array_append_new(
                all, json_pack("[oo]", json_text(agent->host), schema_save(&claim_schema, claim)));
    return all;
}

/* Planning a large sweep takes time, so it is done again only once something has changed. */
static bool await_change(Agents *agents, Error *error) {
    json_auto_t *before = claims_seen(agents);
    for (bool is_same = true; is_same;) {
        back_off(agents, 0.3);
        if (!claim_look(agents, error))
            return false;
        json_auto_t *now = claims_seen(agents);
        is_same = json_equal(now, before);
    }
    /* What the probe found was true of the time when the other job ran. */
    for (int i = 0; i < agents->count; i++) {
        Node *node = &agents->nodes[i];
        node->memory_available =
            fmax(node->memory_available, agents->connections[i].reply.memory_available);
        json_array_clear(node->busy_with);
    }
    return true;
}

void busy_warn_if_shared(const Agents *agents, Run *run) {
    AUTO_FREE char *rivals = claim_rivals(agents, (Runs){.items = run, .count = 1});
    if (rivals)
        run_warn(run, "times may be too long, since at the start %s", rivals);
}

static void warn_of_sharing(const Agents *agents, Runs runs, const char *rivals) {
    print_safely(stderr, "warning: " TOO_FEW "%s; sharing them, where busy=wait would wait\n",
                 rivals);
    FOR_EACH (run, runs)
        busy_warn_if_shared(agents, run);
}

Busy busy_choice(Runs runs) {
    Busy choice = BUSY_SHARE;
    FOR_EACH (run, runs)
        choice = run->settings.busy > choice ? run->settings.busy : choice;
    return choice;
}

/* A job may lack only the memory of those that it is about to wait for. True, with the runs as they
 * would be, if it does have to wait. */
static bool plan_for_later(Runs *runs, const Job *job, Agents *agents) {
    if (!json_says(job->runs.items[0].settings, NAME_OF(Settings, busy), "wait"))
        return false;
    AUTO_FREE Node *views = memory_zeroed((size_t)agents->count, sizeof *views);
    for (int i = 0; i < agents->count; i++) {
        views[i] = agents->nodes[i];
        if (agents->connections[i].reply.claims.count > 0)
            views[i].memory_available = NAN;
    }
    Error unused;
    AUTO_FREE char *rivals =
        plan_runs(runs, job, views, agents->count, &unused) ? claim_rivals(agents, *runs) : NULL;
    if (!rivals)
        LIST_FREE(run_schema, *runs);
    return rivals != NULL;
}

int busy_plan_and_take(Runs *runs, const Job *job, Agents *agents, Waiter waiter, Error *error) {
    bool has_waited = false;
    for (int lost_races = 0;;) {
        int code = busy_plan(runs, job, agents, error);
        if (code == EXIT_FAILED || (code == EXIT_REFUSED && !plan_for_later(runs, job, agents)))
            return code;
        Busy choice = busy_choice(*runs);
        /* Each of those waits or shares for itself. */
        if (code == EXIT_OK && choice != BUSY_REFUSE && runs_are_concurrent(*runs))
            return EXIT_OK;
        AUTO_FREE char *rivals = claim_rivals(agents, *runs);
        bool ok = true, is_taken = false;
        if (!rivals || choice == BUSY_SHARE) {
            if (rivals)
                warn_of_sharing(agents, *runs, rivals);
            bool insists = rivals || (choice == BUSY_SHARE && lost_races++ == MOST_LOST_RACES);
            ok = claim_take(agents, job->name, *runs, insists, &is_taken, error);
        }
        if (ok && is_taken)
            return EXIT_OK;
        LIST_FREE(run_schema, *runs);
        if (!ok)
            return EXIT_FAILED;
        if (!rivals) {
            back_off(agents, 0.2);
            continue;
        }
        if (choice == BUSY_REFUSE) {
            error_set(error, TOO_FEW "%s; ask for fewer, or set busy=wait", rivals);
            return EXIT_REFUSED;
        }
        if (!has_waited)
            print_safely(stderr, "Waiting, since " TOO_FEW "%s\n", rivals);
        if ((!has_waited && waiter.before_waiting &&
             !waiter.before_waiting(waiter.context, error)) ||
            !await_change(agents, error))
            return EXIT_FAILED;
        has_waited = true;
    }
}
