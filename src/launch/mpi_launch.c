#include "launch/mpi_launch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/signals.h"
#include "launch/mpirun.h"
#include "launch/prepare.h"
#include "result/events.h"
#include "result/run.h"
#include "result/shape.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    START_SECONDS = 22, /* plus a little for each rank */
    STOP_SECONDS = 4,
    COLLECT_SECONDS = 300,
    LOG_LINES_SHOWN = 8,
};

static double age_now(const MpiLaunch *mpi) {
    return mpi->age + fmin(clock_now() - mpi->turn_began, 1);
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
        AUTO_FREE char *folder = path_folder(mpi->launch->log_path);
        Error unused;
        folder_make(folder, &unused);
        mpi->log = fopen(mpi->launch->log_path, "ae");
    }
    if (mpi->log)
        fprintf(mpi->log, "%s: %s\n", agent->host, text);
    if (strspn(text, "- ") == strlen(text))
        return;
    json_append_text(mpi->last_lines, text);
    if (json_array_size(mpi->last_lines) > LOG_LINES_SHOWN)
        json_array_remove(mpi->last_lines, 0);
}

static void take_file(MpiLaunch *mpi, Connection *agent, const json_t *message, const char *data) {
    const char *label = json_get_text(message, "file");
    const char *output = json_get_text(mpi->outputs, label);
    AUTO_FREE char *path = path_absolute(mpi->launch->folder, output ? output : path_name(label));
    Error error;
    if (!inbox_take(&agent->inbox, message, data, path, &error))
        record_fault(mpi, "%s", error.text);
}

static void start_daemon(MpiLaunch *mpi, const json_t *event) {
    for (int i = 1; i < mpi->nodes; i++) {
        Connection *agent = &mpi->agents->connections[i];
        if (!json_says(event, "address", agent->address))
            continue;
        channel_send(agent->channel, json_pack("{ss sO}", "do", "daemon", "command",
                                               json_object_get(event, "command")));
        return;
    }
    record_fault(mpi, "mpirun asked for the unknown host %s; drop any hosts from mpirun_options",
                 json_get_text(event, "address"));
}

/* mpirun's own status says more than its daemons'. */
static void take_exit(MpiLaunch *mpi, const Connection *agent, int status) {
    if (!mpi->ended_early)
        mpi->mpirun_ended_at = mpi->age;
    else if (agent != mpi->agents->connections || !mpi->external)
        return;
    mpi->ended_early = agent;
    mpi->mpirun_status = status;
}

/* mpirun ends all ranks when an external program fails, and their word may reach us before the
 * program's own. */
static void take_rank_fault(MpiLaunch *mpi, const Connection *agent, const json_t *event) {
    bool from_outside = json_get_flag(event, "from_outside");
    if (mpi->external && mpi->rank_was_ended && !from_outside)
        mpi->failed = false;
    else if (mpi->failed || mpi->stopping)
        return;
    mpi->faulty_rank = (int)json_get_count(event, "rank");
    mpi->rank_was_ended = from_outside;
    record_fault(mpi, "rank %d on %s: %s", mpi->faulty_rank, agent->host,
                 json_get_text(event, "text"));
}

static void take_message(void *context, Connection *agent, const json_t *event, const char *data) {
    MpiLaunch *mpi = context;
    int rank = (int)json_get_count(event, "rank");
    const char *text = json_get_text(event, "text");
    Error error;
    if (!shape_check_event(event, (size_t)mpi->ranks, &error)) {
        record_fault(mpi, "%s sent a message that makes no sense: %s", agent->host, error.text);
        return;
    }
    if (mpi->external)
        external_take_event(mpi->external, event, data);
    if (json_has(event, "file")) {
        take_file(mpi, agent, event, data);
    } else if (json_says(event, "event", "progress")) {
        mpi->progress[agent - mpi->agents->connections] = json_get_real(event, "fraction");
    } else if (json_says(event, "event", "log")) {
        take_log_line(mpi, agent, text);
    } else if (json_says(event, "event", "rsh")) {
        start_daemon(mpi, event);
    } else if (json_says(event, "event", "started")) {
        mpi->has_started[rank] = true;
        if (++mpi->started == mpi->ranks)
            run_set_phase(mpi->launch->run, "launch", age_now(mpi));
    } else if (json_says(event, "event", "published") && json_get_flag(event, "checkpoint")) {
        json_object_set(mpi->launch->run, "checkpoint", json_object_get(event, "name"));
        mpi->launch->on_checkpoint(mpi->launch->context);
    } else if (json_says(event, "event", "shares")) {
        run_fix_shares(mpi->launch->run, json_object_get(event, "shares"));
        if (mpi->launch->on_checkpoint)
            mpi->launch->on_checkpoint(mpi->launch->context);
    } else if (json_says(event, "event", "reports")) {
        json_decref(mpi->reports);
        mpi->reports = json_incref(json_object_get(event, "reports"));
    } else if (json_says(event, "event", "done")) {
        mpi->done++;
        mpi->disposable += json_get_flag(event, "disposable");
    } else if (json_says(event, "event", "exited")) {
        take_exit(mpi, agent, (int)json_get_count(event, "status"));
    } else if (json_says(event, "event", "fault") && !json_has(event, "rank")) {
        record_fault(mpi, "%s: %s", agent->host, text);
    } else if (json_says(event, "event", "fault")) {
        take_rank_fault(mpi, agent, event);
    }
}

static const char *host_of(const MpiLaunch *mpi, int rank) {
    return json_get_text(json_array_get(json_object_get(mpi->launch->run, "ranks"), (size_t)rank),
                         "host");
}

void mpi_launch_blame_lost_nodes(MpiLaunch *mpi) {
    for (int i = 0, first = 0; i < mpi->nodes; i++) {
        const Connection *agent = &mpi->agents->connections[i];
        json_auto_t *seats = connection_seats(agent, mpi->launch->run);
        int ranks = (int)json_array_size(seats);
        if (agent->fault && ranks == 1)
            record_fault(mpi, "rank %d on %s: %s", first, agent->host, agent->why.text);
        else if (agent->fault && ranks > 1)
            record_fault(mpi, "rank %d to rank %d on %s: %s", first, first + ranks - 1, agent->host,
                         agent->why.text);
        first += ranks;
    }
}

static void check_clocks(MpiLaunch *mpi) {
    double timeout = json_get_real(json_object_get(mpi->launch->run, "settings"), "timeout");
    if (timeout > 0 && mpi->age + (mpi->external ? mpi->external->age : 0) > timeout)
        record_fault(mpi, "the timeout of %s passed; raise it, or make the job smaller",
                     label_seconds(timeout).text);
    int late = 0;
    while (late < mpi->ranks && mpi->has_started[late])
        late++;
    if (late < mpi->ranks && mpi->age > START_SECONDS + 0.1 * mpi->ranks)
        record_fault(
            mpi, "rank %d on %s: it has not joined the others after %s; run 'clusterrun doctor'",
            late, host_of(mpi, late), label_seconds(mpi->age).text);
    /* A rank's own account of what went wrong is better, and may still be on its way. */
    mpi->mpirun_ended_first =
        !mpi->failed && mpi->ended_early && mpi->age > mpi->mpirun_ended_at + 0.3;
    if (mpi->mpirun_ended_first)
        record_fault(mpi, "mpirun on %s ended with status %d before the ranks had finished",
                     mpi->ended_early->host, mpi->mpirun_status);
}

static void follow(MpiLaunch *mpi) {
    Agents *agents = mpi->agents;
    channel_send(agents->connections[0].channel, json_pack("{ss so so}", "do", "mpirun", "argv",
                                                           mpirun_command(agents, mpi->launch->run),
                                                           "environment", mpirun_environment()));
    while (mpi->done < mpi->ranks && !mpi->failed && !signals_caught()) {
        mpi->turn_began = clock_now();
        agents_pump(agents);
        mpi->age = age_now(mpi);
        for (int i = 0; i < mpi->nodes; i++)
            if (agents->connections[i].fault)
                mpi_launch_blame_lost_nodes(mpi);
        if (mpi->done < mpi->ranks)
            check_clocks(mpi);
        double slowest = 1;
        for (int i = 0; i < mpi->nodes; i++)
            slowest = fmin(slowest, mpi->progress[i]);
        if (mpi->external)
            slowest = (double)mpi->external->start / mpi->external->starts;
        if (mpi->started == mpi->ranks && mpi->launch->on_progress)
            mpi->launch->on_progress(mpi->launch->context, slowest);
    }
}

/* Unlike agents_await(), this goes on after a signal, though not for long. */
static void stop(MpiLaunch *mpi) {
    bool finished = mpi->done == mpi->ranks;
    json_auto_t *collect = json_array();
    const char *name;
    json_t *unused;
    json_object_foreach (finished ? mpi->outputs : NULL, name, unused)
        json_append_text(collect, name);
    mpi->stopping = true;
    for (int i = 0; i < mpi->nodes; i++)
        connection_ask(&mpi->agents->connections[i],
                       json_pack("{ss sO sb}", "do", "stop", "collect",
                                 i == 0 ? collect : json_null(), "disposable",
                                 mpi->disposable == mpi->ranks),
                       COLLECT_SECONDS);
    double give_up = INFINITY;
    for (int i = 0; i < mpi->nodes; i++) {
        while (mpi->agents->connections[i].asked && clock_now() < give_up) {
            if (signals_caught())
                give_up = fmin(give_up, clock_now() + STOP_SECONDS);
            agents_pump(mpi->agents);
        }
    }
    for (int i = 0; !finished && i < mpi->nodes; i++)
        if (mpi->agents->connections[i].asked)
            connection_lose(&mpi->agents->connections[i], FAULT_LOST,
                            "it did not confirm the stop; if it is cut off, it ends the job's "
                            "processes by itself within %d s",
                            SILENCE_SECONDS);
    if (json_array_size(collect) > 0 && !mpi->agents->connections[0].reply)
        record_fault(mpi, "%s: the output files did not arrive", mpi->agents->connections[0].host);
}

void mpi_launch_run(MpiLaunch *mpi, Agents *agents, const Launch *launch, ExternalRun *external) {
    const json_t *settings = json_object_get(launch->run, "settings");
    int ranks = (int)json_get_count(settings, "ranks");
    *mpi = (MpiLaunch){.agents = agents,
                       .launch = launch,
                       .external = external,
                       .faulty_rank = -1,
                       .nodes = (int)json_get_count(settings, "nodes"),
                       .ranks = ranks,
                       .outputs = json_object(),
                       .has_started = memory_zeroed((size_t)ranks, sizeof(bool)),
                       .progress = memory_zeroed((size_t)agents->count, sizeof(double)),
                       .last_lines = json_array()};
    agents->listener = take_message;
    agents->context = mpi;
    Error error;
    if (external ? external_prepare(external, agents, &error)
                 : prepare_nodes(agents, mpi->nodes, launch, mpi->outputs, &error))
        follow(mpi);
    else
        record_fault(mpi, "%s", error.text);
    stop(mpi);
}

void mpi_launch_free(MpiLaunch *mpi) {
    mpi->agents->listener = NULL;
    json_decref(mpi->outputs);
    json_decref(mpi->reports);
    json_decref(mpi->last_lines);
    free(mpi->has_started);
    free(mpi->progress);
    if (mpi->log)
        fclose(mpi->log);
}
