#include "launch/mpi_launch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/tree.h"
#include "launch/mca.h"
#include "launch/mpirun.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    START_SECONDS = 22, /* plus a little for each rank */
    PREPARE_SECONDS = 20,
    COLLECT_SECONDS = 300,
    LOG_LINES_SHOWN = 8,
};

static const double MISSED_KEEP_ALIVE = 1.5; /* seconds of silence; see channel_keep_alive() */

static double age_now(const MpiLaunch *mpi) {
    return mpi->age + fmin(clock_now() - mpi->age_updated_at, 1);
}

static void PRINTF_LIKE(2) record_fault(MpiLaunch *mpi, const char *format, ...) {
    if (mpi->failed)
        return;
    mpi->failed = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(mpi->fault.text, sizeof mpi->fault.text, format, arguments);
    va_end(arguments);
}

static void take_log_line(MpiLaunch *mpi, const Connection *agent, const char *text) {
    if (mpi->disposable == mpi->ranks)
        return; /* only complaints about being killed are still to come */
    if (!mpi->log) {
        AUTO_FREE char *folder = path_folder(mpi->active->log_path);
        Error unused;
        folder_make(folder, &unused);
        mpi->log = fopen(mpi->active->log_path, "ae");
    }
    if (mpi->log)
        fprintf(mpi->log, "%s: %s\n", agent->host, text);
    if (strspn(text, "- ") == strlen(text))
        return;
    json_append_text(mpi->last_lines, text);
    if (json_array_size(mpi->last_lines) > LOG_LINES_SHOWN)
        json_array_remove(mpi->last_lines, 0);
}

static void take_chunk(void *context, Connection *agent, const Chunk *chunk) {
    MpiLaunch *mpi = context;
    const char *output = json_get_text(mpi->outputs, chunk->file);
    AUTO_FREE char *path =
        path_absolute(mpi->active->folder, output ? output : path_name(chunk->file));
    Error error;
    if (!inbox_take(&agent->inbox, chunk, path, &error))
        record_fault(mpi, "%s", error.text);
}

static void start_daemon(MpiLaunch *mpi, const Event *event) {
    for (int i = 1; i < mpi->nodes; i++) {
        if (!text_equal(event->address, mpi->agents->connections[i].address))
            continue;
        connection_tell(&mpi->agents->connections[i],
                        REQUEST(DO_DAEMON, .command = event->command));
        return;
    }
    record_fault(mpi, "mpirun asked for the unknown host %s; drop any hosts from mpirun_options",
                 event->address);
}

/* mpirun's own status says more than its daemons'. */
static void take_exit(MpiLaunch *mpi, const Connection *agent, int status) {
    if (!mpi->ended_early)
        mpi->mpirun_ended_at = mpi->age;
    else if (agent != mpi->agents->connections || !mpi->kind->ranks_may_abort)
        return;
    mpi->ended_early = agent;
    mpi->mpirun_status = status;
}

/* When the event was sent, by our clock. The quickest event so far gives the gap between clocks. */
static double time_event(MpiLaunch *mpi, const Connection *agent, const Event *event) {
    const double drift = 2e-5; /* the most that two clocks part between reports of progress */
    double *gap = &mpi->clock_gaps[agent - mpi->agents->connections];
    *gap = fmin(*gap + drift, clock_now() - event->sent_at);
    return event->sent_at + *gap;
}

/* mpirun kills every rank once one has failed, and news of those may come first: the cause can be
 * behind a snapshot on a slow link, or a program's wrapper may be slow to report it. */
static void take_rank_fault(MpiLaunch *mpi, const Connection *agent, const Event *event) {
    double at = time_event(mpi, agent, event);
    bool is_own = mpi->kind->ranks_may_abort && !event->from_outside;
    if ((mpi->rank_was_ended && is_own) ||
        ((mpi->rank_was_ended || mpi->mpirun_ended_first) && at < mpi->fault_at))
        mpi->failed = mpi->mpirun_ended_first = false;
    else if (mpi->failed || mpi->stopping)
        return;
    mpi->fault_at = at;
    mpi->faulty_rank = event->rank;
    mpi->exit_code = event->status;
    mpi->rank_was_ended = event->from_outside;
    bool at_start = event->from_outside && !mpi->has_started[event->rank];
    record_fault(mpi, "rank %d on %s: %s", event->rank, agent->host,
                 at_start ? "it died while Open MPI was starting" : event->text);
}

/* A file appears only when it is whole, and not at all if the disk is full. */
static void take_published(MpiLaunch *mpi, const Connection *agent, const Event *event) {
    AUTO_FREE char *path = path_absolute(mpi->active->folder, path_name(event->name));
    connection_tell(agent, REQUEST(DO_ARRIVED));
    if (event->checkpoint && access(path, F_OK) == 0)
        active_run_keep_checkpoint(mpi->active, event->name);
}

static bool fits_run(const Event *event, int ranks) {
    int first = event->event >= EVENT_STARTED ? 0 : NONE;
    bool names_own_file =
        event->event != EVENT_PUBLISHED ||
        (event->name && tree_name_is_below(event->name) && !strchr(event->name, '/'));
    return names_own_file && event->rank >= first && event->rank < ranks &&
           event->reports.count <= ranks - event->rank &&
           (event->event != EVENT_SHARES || event->shares.count == ranks);
}

static void take_event(void *context, Connection *agent, const Event *event) {
    MpiLaunch *mpi = context;
    if (!fits_run(event, mpi->ranks)) {
        record_fault(mpi, "%s sent a message that does not fit the run's ranks", agent->host);
        return;
    }
    Error error;
    if (mpi->kind->take_event && !mpi->kind->take_event(mpi->state, event, &error))
        record_fault(mpi, "%s", error.text);
    switch (event->event) {
    case EVENT_PROGRESS:
        time_event(mpi, agent, event);
        mpi->progress[agent - mpi->agents->connections] = fmax(event->fraction, 0);
        break;
    case EVENT_LOG:
        take_log_line(mpi, agent, event->text);
        break;
    case EVENT_RSH:
        start_daemon(mpi, event);
        break;
    case EVENT_EXITED:
        take_exit(mpi, agent, event->status);
        break;
    case EVENT_FAULT:
        if (event->rank == NONE)
            record_fault(mpi, "%s: %s", agent->host, event->text);
        else
            take_rank_fault(mpi, agent, event);
        break;
    case EVENT_STARTED:
        mpi->has_started[event->rank] = true;
        if (++mpi->started == mpi->ranks)
            mpi->run->phases.launch = age_now(mpi);
        break;
    case EVENT_SHARES:
        active_run_keep_shares(mpi->active, event->shares.items);
        break;
    case EVENT_PUBLISHED:
        take_published(mpi, agent, event);
        break;
    case EVENT_NOTE:
        run_note(mpi->run, "%s", event->text);
        break;
    case EVENT_REPORTS:
        for (int i = 0; i < event->reports.count; i++) {
            RankReport *report = &mpi->reports.items[event->rank + i];
            schema_free(&run_report_schema, report);
            schema_copy(&run_report_schema, report, &event->reports.items[i]);
        }
        break;
    case EVENT_OUTPUT:
        mpi->got_output = true;
        break;
    case EVENT_DONE:
        mpi->done++;
        mpi->disposable += event->disposable;
        break;
    default:
        break;
    }
}

void mpi_launch_blame_lost_nodes(MpiLaunch *mpi) {
    for (int i = 0, first = 0; i < mpi->nodes; i++) {
        const Connection *agent = &mpi->agents->connections[i];
        int ranks = connection_ranks(agent, mpi->run);
        if (agent->fault && ranks == 1)
            record_fault(mpi, "rank %d on %s: %s", first, agent->host, agent->why.text);
        else if (agent->fault && ranks > 1)
            record_fault(mpi, "rank %d to rank %d on %s: %s", first, first + ranks - 1, agent->host,
                         agent->why.text);
        first += ranks;
    }
}

static void check_time_limits(MpiLaunch *mpi) {
    double timeout = mpi->run->settings.timeout;
    if (!mpi->failed && (mpi->timed_out = mpi->earlier_age + mpi->age > timeout))
        record_fault(mpi, "the timeout of %s passed%s", label_seconds(timeout).text,
                     run_is_external(mpi->run)
                         ? ", so the program may be stuck; if it is only slow, raise timeout"
                         : "; raise it, or make the job smaller");
    int late = 0;
    while (late < mpi->ranks && mpi->has_started[late])
        late++;
    if (late < mpi->ranks && mpi->age > START_SECONDS + 0.1 * mpi->ranks)
        record_fault(mpi, "rank %d on %s: it has not joined the others after %s", late,
                     mpi->run->ranks.items[late].host, label_seconds(mpi->age).text);
    /* A rank's own account of what went wrong is better, and may still be on its way. So may its
     * success, behind output that is read slowly. */
    if (mpi->got_output)
        mpi->mpirun_ended_at = mpi->age;
    mpi->got_output = false;
    mpi->mpirun_ended_first =
        !mpi->failed && mpi->ended_early && mpi->age > mpi->mpirun_ended_at + 0.3;
    if (!mpi->mpirun_ended_first)
        return;
    mpi->fault_at = clock_now() - (mpi->age - mpi->mpirun_ended_at);
    record_fault(mpi, "mpirun on %s ended with status %d before the ranks had finished",
                 mpi->ended_early->host, mpi->mpirun_status);
}

static void note_tight_limit(MpiLaunch *mpi) {
    for (int i = 0; i < mpi->nodes && !mpi->tight_limit; i++) {
        const Connection *agent = &mpi->agents->connections[i];
        if (agent->reply.cause)
            mpi->tight_limit = text_format("on %s, %s", agent->host, agent->reply.cause);
    }
}

static bool send_orders(MpiLaunch *mpi, Orders *const *orders, Error *error) {
    for (int i = 0; i < mpi->nodes; i++) {
        orders[i]->settings.sharing = mpi->run->settings.sharing;
        Connection *agent = &mpi->agents->connections[i];
        json_auto_t *variables = mca_node_variables(mpi->agents, mpi->nodes, i);
        AgentRequest request = {.verb = DO_PREPARE, .orders = *orders[i], .offers = agent->in_use};
        request.orders.variables = variables;
        if (mpi->nodes > 1)
            request.endpoint = (Endpoint){.address = agent->address, .mtu = mpi->agents->mtu};
        connection_ask(agent, &request, PREPARE_SECONDS + offers_reading_seconds(agent->in_use));
    }
    if (agents_await(mpi->agents, error)) {
        note_tight_limit(mpi);
        return true;
    }
    bool mps_failed = false;
    for (int i = 0; i < mpi->nodes; i++)
        mps_failed = mps_failed || mpi->agents->connections[i].reply.mps_failed;
    if (!mps_failed || mpi->run->settings.sharing != SHARING_MPS)
        return false;
    if (!mpi->run->sharing_is_auto)
        return fail(error, "%s; use sharing=timeslice", error->text);
    run_fall_back_to_turns(mpi->run, error->text);
    return send_orders(mpi, orders, error);
}

static bool prepare(MpiLaunch *mpi, Error *error) {
    AUTO_FREE Orders **orders = memory_zeroed((size_t)mpi->nodes, sizeof *orders);
    return mpi->kind->stage(mpi->state, mpi->agents, orders, mpi->outputs, error) &&
           send_orders(mpi, orders, error) &&
           mpi->kind->finish_staging(mpi->state, mpi->agents, error);
}

static void follow(MpiLaunch *mpi) {
    mpi->began = true;
    Agents *agents = mpi->agents;
    json_auto_t *argv = mpirun_command(agents, mpi->run), *environment = mpirun_environment();
    connection_tell(&agents->connections[0],
                    REQUEST(DO_MPIRUN, .argv = argv, .environment = environment));
    while (mpi->done < mpi->ranks && !mpi->failed && !signals_caught()) {
        mpi->age_updated_at = clock_now();
        agents_pump(agents);
        mpi->age = age_now(mpi);
        mpi_launch_blame_lost_nodes(mpi);
        if (mpi->done < mpi->ranks)
            check_time_limits(mpi);
        Error error;
        if (mpi->started == mpi->ranks && mpi->kind->attend &&
            !mpi->kind->attend(mpi->state, agents, &error))
            record_fault(mpi, "%s", error.text);
        double slowest = 1;
        for (int i = 0; i < mpi->nodes; i++)
            slowest = fmin(slowest, mpi->progress[i]);
        if (mpi->started == mpi->ranks && mpi->active->on_progress)
            mpi->active->on_progress(mpi->active->context, (mpi->index + slowest) / mpi->count);
    }
}

static void stop(MpiLaunch *mpi) {
    bool finished = mpi->done == mpi->ranks;
    json_auto_t *collect = json_array();
    const char *name;
    json_t *unused;
    json_object_foreach (finished ? mpi->outputs : NULL, name, unused)
        json_append_text(collect, name);
    mpi->stopping = true;
    for (int i = 0; i < mpi->nodes; i++)
        connection_ask(
            &mpi->agents->connections[i],
            REQUEST(DO_STOP, .collect = i == 0 ? collect : NULL,
                    .offers = signals_caught() ? (Offers){0} : mpi->agents->connections[i].in_use,
                    .disposable = mpi->disposable == mpi->ranks || signals_caught()),
            COLLECT_SECONDS + offers_reading_seconds(mpi->agents->connections[i].in_use));
    agents_wait(mpi->agents, NULL, json_array_size(collect) > 0 ? SIGNAL_FILES_BY : SIGNAL_STOP_BY);
    for (int i = 0; i < mpi->nodes; i++) {
        Connection *agent = &mpi->agents->connections[i];
        inbox_free(&agent->inbox); /* of a file that was given up */
        /* One that we still hear from is only behind a slow link or disk. */
        if (!finished && agent->asked && channel_silence(agent->channel) > MISSED_KEEP_ALIVE)
            connection_lose(agent, FAULT_LOST,
                            "it did not confirm the stop; if it is cut off, it ends the job's "
                            "processes by itself within %d s",
                            SILENCE_SECONDS);
    }
    if (json_array_size(collect) > 0 && !mpi->agents->connections[0].replied)
        record_fault(mpi, "%s: the output files did not arrive", mpi->agents->connections[0].host);
}

void mpi_launch_run(MpiLaunch *mpi) {
    mpi->run = mpi->active->run;
    mpi->nodes = mpi->run->settings.nodes;
    mpi->ranks = mpi->run->ranks.count;
    mpi->faulty_rank = NONE;
    mpi->outputs = json_object();
    mpi->last_lines = json_array();
    mpi->has_started = memory_zeroed((size_t)mpi->ranks, sizeof(bool));
    mpi->progress = memory_zeroed((size_t)mpi->agents->count, sizeof(double));
    mpi->clock_gaps = memory_zeroed((size_t)mpi->agents->count, sizeof(double));
    for (int i = 0; i < mpi->agents->count; i++)
        mpi->clock_gaps[i] = NAN;
    for (int rank = 0; rank < mpi->ranks; rank++)
        LIST_ADD(mpi->reports, (RankReport){0});
    mpi->agents->listener = (Listener){take_event, take_chunk, mpi};
    Error error;
    if (prepare(mpi, &error))
        follow(mpi);
    else
        record_fault(mpi, "%s", error.text);
    stop(mpi);
    for (int rank = 0; mpi->done == mpi->ranks && rank < mpi->ranks; rank++)
        if (!mpi->reports.items[rank].warnings) /* which a loaded one has, if only empty */
            record_fault(mpi, "rank %d made no report", rank);
}

void mpi_launch_free(MpiLaunch *mpi) {
    mpi->agents->listener = (Listener){0};
    json_decref(mpi->outputs);
    LIST_FREE(run_report_schema, mpi->reports);
    json_decref(mpi->last_lines);
    free(mpi->has_started);
    free(mpi->progress);
    free(mpi->clock_gaps);
    free(mpi->tight_limit);
    if (mpi->log)
        fclose(mpi->log);
}
