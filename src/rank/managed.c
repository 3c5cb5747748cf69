#include "rank/managed.h"

#include "base/channel.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "rank/execute.h"
#include "rank/external.h"
#include "rank/heartbeat.h"
#include "rank/mpi_life.h"
#include "result/events.h"
#include "result/result.h"
#include "workloads/mpi/team.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static Channel *agent;

static void tell(json_t *event) {
    channel_send(agent, event);
    channel_drain(agent, SILENCE_SECONDS);
}

static void beat(double fraction) {
    channel_pump(agent);
    if (channel_ended(agent))
        signals_note(SIGHUP); /* nobody is left to end us */
    else if (channel_backlog(agent) == 0)
        channel_send(agent, json_pack("{ss sf sb}", "event", "beat", "fraction", fraction, "timed",
                                      heartbeat_is_timed()));
}

static void stopping(int signal) {
    channel_send(agent, json_pack("{ss sb so}", "event", "fault", "from_outside", true, "text",
                                  json_sprintf("it was ended by signal %d", signal)));
}

static void publish(Task *task, const char *name, bool is_checkpoint) {
    (void)task;
    tell(json_pack("{ss so sb}", "event", "published", "name", json_text(name), "checkpoint",
                   is_checkpoint));
}

static void log_output(Task *task, const char *bytes, size_t size) {
    (void)task;
    channel_send_data(agent, json_pack("{ss}", "event", "output"), bytes, size);
    channel_drain(agent, SILENCE_SECONDS);
}

static void keep_shares(Task *task, json_t *shares) {
    (void)task;
    tell(json_pack("{ss sO}", "event", "shares", "shares", shares));
}

static json_t *ask_for_orders(const char *socket, int rank, Error *error) {
    int fd = local_socket_connect(socket, error);
    if (fd < 0)
        return NULL;
    agent = channel_open(fd, fd);
    tell(json_pack("{ss si}", "event", "hello", "rank", rank));
    json_t *orders;
    while (!(orders = channel_next(agent, NULL)) && !channel_ended(agent) &&
           channel_silence(agent) < SILENCE_SECONDS)
        channel_wait(agent, 1);
    if (!orders)
        error_set(error, "rank %d got no orders from its node's agent", rank);
    return orders;
}

static bool host(const ExternalProgram *program, const json_t *orders, int rank, Error *error) {
    Task task = {.rank = rank, .folder = json_get_text(orders, "folder"), .log = log_output};
    tell(json_pack("{ss}", "event", "started"));
    json_t *report = rank_run_external(program, task, orders, error);
    if (report)
        tell(json_pack("{ss so sb sO}", "event", "done", "report", report, "disposable", true,
                       "stretches", json_object_get(report, "stretches")));
    return report != NULL;
}

static bool take_part(const json_t *orders, int rank, Error *error) {
    Task task = {.folder = json_get_text(orders, "folder"),
                 .checkpoint = json_get_text(orders, "checkpoint"),
                 .publish = publish,
                 .keep_shares = keep_shares};
    rank_start_mpi(&task);
    if (task.rank != rank ||
        (size_t)task.ranks != json_array_size(json_object_get(orders, "shares")))
        return fail(
            error,
            "it started as rank %d of %d, so mpirun does not belong to the MPI library that "
            "clusterrun was built with; build again with one Open MPI on the PATH",
            task.rank, task.ranks);
    /* Open MPI connects on first use, and a bad network should show up as a failed start. */
    json_decref(team_gather_json(&task, json_true()));
    tell(json_pack("{ss}", "event", "started"));
    json_auto_t *reports = rank_execute(task, orders, json_object_get(orders, "seat"), error);
    if (!reports)
        return false;
    if (rank == 0)
        tell(json_pack("{ss sO}", "event", "reports", "reports", reports));
    tell(json_pack("{ss sb sO}", "event", "done", "disposable", true, "stretches",
                   json_object_get(json_array_get(reports, (size_t)rank), "stretches")));
    rank_end_mpi();
    return true;
}

int managed_rank_main(const char *socket) {
    const char *number = getenv("OMPI_COMM_WORLD_RANK");
    int rank = number ? (int)strtol(number, NULL, 10) : -1;
    Error error;
    json_auto_t *orders = ask_for_orders(socket, rank, &error);
    if (!orders) {
        fprintf(stderr, "clusterrun: %s\n", error.text);
        return EXIT_FAILED;
    }
    /* Where the agent will remove it, however we end. */
    setenv("OMPI_MCA_btl_vader_backing_directory", json_get_text(orders, "shared_memory"), false);
    const ExternalProgram *program =
        workload_find(json_get_text(json_object_get(orders, "settings"), "workload"))->program;
    heartbeat_start(beat, stopping);
    if (program ? host(program, orders, rank, &error) : take_part(orders, rank, &error))
        return EXIT_OK;
    tell(json_pack("{ss sb so}", "event", "fault", "from_outside", signals_caught() != 0, "text",
                   json_text(error.text)));
    _Exit(EXIT_FAILED);
}
