#include "launch/agents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/allocation.h"
#include "launch/login.h"
#include "result/events.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LOGIN_SECONDS = 20, PROBE_SECONDS = 25, MOST_STDERR_KEPT = 600, MOST_FAULTS_NAMED = 5 };

Agents agents_create(const Cluster *cluster) {
    size_t count = json_object_size(cluster->hosts);
    Agents agents = {.cluster = cluster,
                     .connections = memory_zeroed(count, sizeof(Connection)),
                     .nodes = memory_zeroed(count, sizeof(Node))};
    const char *name;
    json_t *slots;
    json_object_foreach (cluster->hosts, name, slots) {
        Connection *agent = &agents.connections[agents.count++];
        agent->slots = (int)json_integer_value(slots);
        login_name_agent(agent, name, cluster);
    }
    return agents;
}

void agents_free(Agents *agents) {
    for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++)
        channel_close(agent->channel); /* which tells the agent to go */
    double end = clock_now() + 1;
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        bool answers = agent->hello && !agent->fault && !agent->asked;
        if (agent->pid > 0 && process_wait(agent->pid, answers ? end - clock_now() : 0) < 0) {
            /* Our own agent has to clean up, even if it was stopped; ssh and srun do not. */
            kill(agent->local ? agent->pid : -agent->pid, agent->login ? SIGKILL : SIGTERM);
            kill(agent->pid, SIGCONT);
            process_wait(agent->pid, agent->local ? 3 : 0.1);
        }
        channel_close(agent->errors);
        outbox_free(&agent->outbox);
        inbox_free(&agent->inbox);
        json_decref(agent->hello);
        json_decref(agent->reply);
        free(agent->host);
        free(agent->login);
        free(agent->stderr_tail);
        free(agent->noise);
        free(agent->address);
        node_free(&agents->nodes[i]);
    }
    free(agents->connections);
    free(agents->nodes);
    free(agents->networks);
    json_decref(agents->granted);
    *agents = (Agents){0};
}

json_t *connection_seats(const Connection *agent, const json_t *run) {
    json_t *seats = json_array(), *seat;
    size_t rank;
    json_array_foreach (json_object_get(run, "ranks"), rank, seat)
        if (json_says(seat, "host", agent->host))
            json_array_append(seats, seat);
    return seats;
}

void connection_lose(Connection *agent, FaultKind kind, const char *format, ...) {
    if (agent->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(agent->why.text, sizeof agent->why.text, format, arguments);
    va_end(arguments);
    agent->fault = kind;
    agent->asked = false;
}

static void expect_reply(Connection *agent, double timeout) {
    json_decref(agent->reply);
    agent->reply = NULL;
    agent->asked = true;
    agent->timeout = timeout;
    agent->waited = 0;
}

void connection_ask(Connection *agent, json_t *request, double timeout) {
    if (agent->fault) {
        json_decref(request);
        return;
    }
    outbox_add_message(&agent->outbox, request);
    expect_reply(agent, timeout);
}

static void read_stderr(Connection *agent) {
    channel_pump(agent->errors);
    for (const char *line; (line = channel_next_line(agent->errors));) {
        if (!*line || *line == '@')
            continue;
        text_append(&agent->stderr_tail, "%s%s", agent->stderr_tail ? " " : "", line);
        size_t length = strlen(agent->stderr_tail);
        if (length > MOST_STDERR_KEPT)
            memmove(agent->stderr_tail, agent->stderr_tail + length - MOST_STDERR_KEPT,
                    MOST_STDERR_KEPT + 1);
    }
}

static void take_message(Agents *agents, Connection *agent, json_t *message, const char *data) {
    if (json_has(message, "noise")) {
        if (!agent->noise)
            agent->noise = text_copy(json_get_text(message, "noise"));
    } else if (json_says(message, "event", "boot")) {
        login_continue(agents, agent, message);
    } else if (json_says(message, "event", "hello") && !agent->hello) {
        agent->hello = json_incref(message);
        agent->waited = 0;
        channel_keep_alive(agent->channel);
    } else if (json_says(message, "event", "reply") && agent->asked) {
        agent->reply = json_incref(message);
        agent->asked = false;
    } else if (json_says(message, "event", "signal")) {
        int number = (int)json_get_count(message, "number");
        /* Slurm ends a job by signalling all of it, and we may not be the first to hear. */
        if (agents->cluster->in_allocation)
            signals_note(number);
        connection_lose(agent, FAULT_LOST, "its agent was ended by signal %d", number);
    } else if (agents->listener) {
        agent->waited = json_has(message, "file") ? 0 : agent->waited;
        agents->listener(agents->context, agent, message, data);
    }
}

static void pump_one(Agents *agents, Connection *agent, double elapsed) {
    size_t backlog = channel_backlog(agent->channel);
    channel_pump(agent->channel);
    read_stderr(agent);
    agent->waited = channel_backlog(agent->channel) < backlog ? 0 : agent->waited + elapsed;
    const char *data;
    for (json_t *message; (message = channel_next(agent->channel, &data)); json_decref(message))
        take_message(agents, agent, message, data);
    Error error;
    if (agent->hello && !outbox_pump(&agent->outbox, agent->channel, &error))
        connection_lose(agent, FAULT_DISK, "%s", error.text);

    if (channel_ended(agent->channel)) {
        for (double end = clock_now() + 0.3; !channel_ended(agent->errors) && clock_now() < end;)
            channel_wait(agent->errors, 0.1);
        read_stderr(agent);
        login_explain_end(agent);
    } else if (agent->hello && channel_silence(agent->channel) > SILENCE_SECONDS) {
        connection_lose(
            agent, FAULT_LOST,
            "the node is lost: it has been silent for %d s; check its power and network",
            SILENCE_SECONDS);
    } else if (agent->asked && agent->waited > agent->timeout) {
        connection_lose(agent, agent->hello ? FAULT_LOST : FAULT_LOGIN,
                        "no answer in %g s%s%s; check that a plain login works and finishes",
                        agent->timeout, agent->stderr_tail ? ", only: " : "",
                        agent->stderr_tail ? agent->stderr_tail : "");
    }
}

void agents_pump(Agents *agents) {
    AUTO_FREE struct pollfd *watch = memory_zeroed(4 * (size_t)agents->count, sizeof *watch);
    bool sending = false;
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        channel_watch(agent->fault ? NULL : agent->channel, watch + 4 * i);
        channel_watch(agent->fault ? NULL : agent->errors, watch + 4 * i + 2);
        sending = sending || (!agent->fault && agent->hello && !outbox_is_empty(&agent->outbox) &&
                              channel_backlog(agent->channel) == 0);
    }
    double start = clock_now();
    poll(watch, 4 * (nfds_t)agents->count, sending ? 0 : 100);
    double elapsed = fmin(clock_now() - start, 1); /* being suspended is nobody else's fault */
    for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++)
        if (!agent->fault)
            pump_one(agents, agent, elapsed);
}

bool agents_are_healthy(const Agents *agents, Error *error) {
    int faults = 0;
    for (const Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++)
        if (agent->fault && faults++ < MOST_FAULTS_NAMED)
            error_set(error, "%s%s%s: %s", faults > 1 ? error->text : "", faults > 1 ? "\n" : "",
                      agent->host, agent->why.text);
    if (faults > MOST_FAULTS_NAMED)
        error_set(error, "%s\nand %d more nodes; 'clusterrun doctor' lists them all", error->text,
                  faults - MOST_FAULTS_NAMED);
    return faults == 0;
}

static bool anyone_asked(const Agents *agents) {
    for (int i = 0; i < agents->count; i++)
        if (agents->connections[i].asked)
            return true;
    return false;
}

bool agents_await(Agents *agents, Error *error) {
    while (anyone_asked(agents) && !signals_caught())
        agents_pump(agents);
    if (!signals_none_caught(error) || !agents_are_healthy(agents, error))
        return false;
    for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++) {
        if (!json_has(agent->reply, "error"))
            continue;
        error_set(error, "%s: %s", agent->host, json_get_text(agent->reply, "error"));
        json_object_del(agent->reply, "error");
        return false;
    }
    return true;
}

bool agents_probe(Agents *agents, bool with_gpus, Error *error) {
    if (agents->cluster->in_allocation && !agents->granted)
        agents->granted = allocation_describe();
    struct rlimit files;
    if (agents->count > 256 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++) {
        login_start(agents, agent);
        connection_ask(agent,
                       json_pack("{ss sb sb}", "do", "probe", "gpus", with_gpus, "mpirun",
                                 !agent->local || agents->count > 1),
                       agent->local ? PROBE_SECONDS : LOGIN_SECONDS);
    }
    while (anyone_asked(agents) && !signals_caught())
        agents_pump(agents);
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        json_t *facts = json_object_get(agent->reply, "facts");
        if (json_has(agent->reply, "error"))
            connection_lose(agent, FAULT_PROGRAM, "%s", json_get_text(agent->reply, "error"));
        if (!facts)
            continue;
        json_set_text(facts, "host", agent->host);
        if (agent->slots)
            json_set_count(facts, "slots", agent->slots);
        allocation_narrow(agents->granted, facts);
        agents->nodes[i] = node_from_facts(facts);
    }
    return agents_await(agents, error);
}
