#include "rank/managed.h"

#include "base/clock.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "protocol/events.h"
#include "rank/execute.h"
#include "rank/heartbeat.h"
#include "rank/mpi_init.h"
#include "result/manifest.h"
#include "result/result.h"
#include "workloads/mpi/team.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const double NOTABLE_WAIT = 1; /* seconds in all, for published files */
static const double LAST_OUTPUT_SECONDS = 0.75;

static Channel *agent;
static pthread_mutex_t receiving = PTHREAD_MUTEX_INITIALIZER;
static char *file_in_transit; /* the published file that is not home yet */

static void send_and_drain(const Event *event) {
    event_send(agent, event);
    /* Whoever reads our output may take any time. An agent that has gone leaves no backlog. */
    do
        channel_drain(agent, 1);
    while (channel_backlog(agent) > 0 && !signals_caught());
}

/* With `receiving` held. */
static void receive(double seconds) {
    channel_wait(agent, seconds);
    if (channel_ended(agent))
        signals_note(SIGHUP); /* the agent is gone, so we must end ourselves */
}

static void beat(double fraction) {
    if (pthread_mutex_trylock(&receiving) == 0) {
        receive(0);
        pthread_mutex_unlock(&receiving);
    }
    if (channel_backlog(agent) == 0)
        event_send(agent,
                   EVENT(EVENT_HEARTBEAT, .fraction = fraction, .timed = heartbeat_is_timed()));
}

static void stopping(int signal) {
    AUTO_FREE char *text = text_format("it was ended by signal %d", signal);
    event_send(agent, EVENT(EVENT_FAULT, .text = text, .from_outside = true));
}

/* The main thread exits sooner, once it has passed on all that the program printed. */
static void stopping_program(int signal) {
    stopping(signal);
    clock_sleep(LAST_OUTPUT_SECONDS);
}

/* Holds the run back, so that files never pile up on the node. */
static void await_arrival(void) {
    static double waited;
    pthread_mutex_lock(&receiving);
    while (file_in_transit) {
        json_auto_t *confirmation = channel_next(agent, NULL);
        if (confirmation)
            break;
        const double before = waited, began = clock_now();
        receive(0.1);
        waited += clock_now() - began;
        if (before >= NOTABLE_WAIT || waited < NOTABLE_WAIT)
            continue;
        AUTO_FREE char *text =
            text_format("the run was held back until files such as %s had come home, which is not "
                        "counted in its time; write them less often",
                        file_in_transit);
        event_send(agent, EVENT(EVENT_NOTE, .text = text));
    }
    pthread_mutex_unlock(&receiving);
    free(file_in_transit);
    file_in_transit = NULL;
}

static void publish(Task *task, const char *name, bool is_checkpoint) {
    (void)task;
    await_arrival();
    file_in_transit = text_copy(name);
    send_and_drain(EVENT(EVENT_PUBLISHED, .name = name, .checkpoint = is_checkpoint));
}

static void log_output(Task *task, bool on_stderr, const char *bytes, size_t size) {
    (void)task;
    send_and_drain(EVENT(EVENT_OUTPUT, .on_stderr = on_stderr, .data = bytes, .bytes = size));
}

/* An external program's rank is sent nothing else after its orders. */
static bool is_dismissed(void) {
    static bool was_told;
    pthread_mutex_lock(&receiving);
    json_auto_t *message = channel_next(agent, NULL);
    pthread_mutex_unlock(&receiving);
    return was_told = was_told || message;
}

static void keep_shares(Task *task, Reals shares) {
    (void)task;
    send_and_drain(EVENT(EVENT_SHARES, .shares = shares));
}

static bool ask_for_orders(const char *socket, int rank, Orders *orders, Error *error) {
    int fd = local_socket_connect(socket, error);
    if (fd < 0)
        return false;
    agent = channel_open(fd, fd);
    send_and_drain(EVENT(EVENT_HELLO, .rank = rank));
    json_auto_t *message = NULL;
    while (!(message = channel_next(agent, NULL)) && !channel_ended(agent) &&
           channel_silence(agent) < SILENCE_SECONDS)
        channel_wait(agent, 1);
    return message ? schema_load(&orders_schema, orders, message, error)
                   : fail(error, "rank %d got no orders from its node's agent", rank);
}

static bool join_mpi(Task *task, int rank, int ranks, Error *error) {
    rank_start_mpi(task);
    if (task->rank != rank || task->ranks != ranks)
        return fail(
            error,
            "it started as rank %d of %d, so mpirun does not belong to the MPI library that "
            "clusterrun was built with; build again with one Open MPI on the PATH",
            task->rank, task->ranks);
    /* Open MPI connects on first use, and a bad network should show up as a failed start. */
    json_decref(team_gather_json(task, json_true()));
    return true;
}

/* mpirun puts its own folders first, so /usr/bin/python3 would hide a virtual environment's. */
static void restore_search_path(const char *variable, const char *users) {
    const char *now = getenv(variable);
    if (!users || !*users || !now)
        return;
    AUTO_FREE char *both = text_format("%s:%s", users, now);
    setenv(variable, both, true);
}

/* Before the rank says that it has started, since the input may end at once after that. */
static bool open_input(const Orders *orders, int rank, Surroundings *surroundings, Error *error) {
    return rank != 0 || !orders->input ||
           (surroundings->input = open(orders->input, O_RDONLY | O_CLOEXEC)) >= 0 ||
           fail(error, "cannot open %s: %s", orders->input, strerror(errno));
}

static bool run(const Orders *orders, int rank, Surroundings *surroundings, Error *error) {
    const bool external = settings_workload(&orders->settings)->program;
    Task task = {.rank = rank,
                 .ranks = orders->settings.ranks,
                 .folder = orders->folder,
                 .checkpoint = orders->checkpoint,
                 .surroundings = external ? surroundings : NULL,
                 .publish = publish,
                 .log = log_output,
                 .keep_shares = keep_shares};
    umask((mode_t)orders->umask);
    if (external) {
        manifest_lock(orders->folder); /* for as long as we live, which the agent may not */
        unsetenv(AGENT_VARIABLE);
        unsetenv(PROGRAM_VARIABLE);
        unsetenv(EXTERNAL_VARIABLE);
        restore_search_path("PATH", orders->path);
        restore_search_path("LD_LIBRARY_PATH", orders->library_path);
        if (!open_input(orders, rank, surroundings, error))
            return false;
    } else if (!join_mpi(&task, rank, orders->shares.count, error)) {
        return false;
    }
    send_and_drain(EVENT(EVENT_STARTED));
    RankReports reports;
    if (!rank_execute(task, orders, &reports, error)) {
        LIST_FREE(run_report_schema, reports);
        return false;
    }
    await_arrival();
    if (external || rank == 0)
        send_and_drain(EVENT(EVENT_REPORTS, .reports = reports));
    send_and_drain(EVENT(EVENT_DONE, .disposable = true,
                         .stretches = reports.items[external ? 0 : rank].stretches));
    LIST_FREE(run_report_schema, reports);
    if (!external)
        rank_end_mpi();
    /* A dismissed server never called MPI_Finalize, so at our exit mpirun would kill the others. */
    while (external && is_dismissed() && !signals_caught())
        clock_sleep(0.05);
    return true;
}

static void set_variables(const Orders *orders) {
    /* Open MPI's shared memory goes where the agent will remove it, however we end. */
    setenv("OMPI_MCA_btl_vader_backing_directory", orders->shared_memory, false);
    /* This node's own, in place of the first node's, which mpirun has passed on. */
    const char *name;
    json_t *value;
    json_object_foreach (orders->variables, name, value) {
        if (json_is_string(value))
            setenv(name, json_string_value(value), true);
        else
            unsetenv(name);
    }
}

int managed_rank_main(const char *socket) {
    const char *number = getenv("OMPI_COMM_WORLD_RANK");
    int rank = number ? (int)strtol(number, NULL, 10) : NONE;
    Error error;
    Orders orders;
    /* Once a rank fails or calls MPI_Abort, mpirun kills the process groups that it started, with
     * no delay. A program's last lines would then be lost on their way through us. */
    const bool external = getenv(EXTERNAL_VARIABLE);
    if ((external && !process_continue_in_child(&error)) ||
        !ask_for_orders(socket, rank, &orders, &error)) {
        fprintf(stderr, "clusterrun: %s\n", error.text);
        return EXIT_FAILED;
    }
    set_variables(&orders);
    heartbeat_start(beat, external ? stopping_program : stopping);
    const Seat *seat = orders_seat(&orders, rank);
    AUTO_FREE int *gpus = memory_zeroed((size_t)orders.seats.count, sizeof *gpus);
    for (int i = 0; i < orders.seats.count; i++)
        gpus[i] = orders.seats.items[i].gpu;
    Surroundings surroundings = {.workdir = orders.workdir,
                                 .peers = orders.peers,
                                 .local_rank = (int)(seat - orders.seats.items),
                                 .local_ranks = orders.seats.count,
                                 .local_gpus = gpus,
                                 .is_dismissed = is_dismissed,
                                 .attached = orders.attached,
                                 .shows_prompts = orders.shows_prompts && rank == 0};
    if (!run(&orders, rank, &surroundings, &error)) {
        send_and_drain(EVENT(EVENT_FAULT, .text = error.text, .status = surroundings.exit_code,
                             .from_outside = signals_caught() != 0));
        _Exit(EXIT_FAILED);
    }
    orders_free(&orders);
    return EXIT_OK;
}
