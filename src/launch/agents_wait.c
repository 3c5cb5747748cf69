/* Waiting for the agents: takes in their messages, and notices when one is lost. */
#include "launch/agents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/login.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_STDERR_KEPT = 600, MOST_FAULTS_NAMED = 5 };

static void read_stderr(Connection *agent) {
    channel_pump(agent->errors);
    for (const char *line; (line = channel_next_line(agent->errors));) {
        if (text_ends_with(line, LOGIN_DONE_LINE)) {
            free(agent->stderr_tail);
            agent->stderr_tail = NULL;
            continue;
        }
        if (!*line || *line == '@')
            continue;
        text_append(&agent->stderr_tail, "%s%s", agent->stderr_tail ? " " : "", line);
        size_t length = strlen(agent->stderr_tail);
        if (length > MOST_STDERR_KEPT)
            memmove(agent->stderr_tail, agent->stderr_tail + length - MOST_STDERR_KEPT,
                    MOST_STDERR_KEPT + 1);
    }
}

static void take_reply(Connection *agent, const json_t *reply) {
    Error error;
    agent->asked = false;
    schema_free(&reply_schema, &agent->reply);
    agent->replied = schema_load(&reply_schema, &agent->reply, reply, &error);
    if (!agent->replied)
        connection_lose(agent, FAULT_PROGRAM, "its reply makes no sense: %s", error.text);
}

static void take_event(Agents *agents, Connection *agent, const Event *event) {
    if (event->event == EVENT_BOOT) {
        agents->refused |= !login_continue(agent, event);
    } else if (event->event == EVENT_HELLO && !agent->program) {
        text_set(&agent->program, event->program);
        text_set(&agent->folder, event->folder);
        text_set(&agent->cache, event->cache);
        agent->waited = 0;
        channel_keep_alive(agent->channel);
    } else if (event->event == EVENT_REPLY && agent->stale_replies > 0) {
        agent->stale_replies--;
    } else if (event->event == EVENT_REPLY && agent->asked) {
        take_reply(agent, event->reply);
    } else if (event->event == EVENT_SIGNAL) {
        /* Slurm ends a job by signalling all of it, and we may not be the first to hear. But
         * runs side by side outlive a node that shuts down, so they wait for our own signal. */
        if (agents->cluster->in_allocation && !agents->turn)
            signals_note(event->number);
        connection_lose(agent, FAULT_LOST, "its agent was ended by signal %d", event->number);
    } else if (agents->listener.on_event) {
        agents->listener.on_event(agents->listener.context, agent, event);
    }
}

static void take_message(Agents *agents, Connection *agent, const json_t *message,
                         const char *data) {
    const char *noise = json_get_text(message, "noise");
    Chunk chunk;
    Event event;
    Error error;
    if (streams_take(&agent->subagents, message, data)) {
        agent->waited = 0; /* its own reply may be behind their files */
    } else if (noise) {
        agent->noise = agent->noise ? agent->noise : text_copy(noise);
    } else if (chunk_read(&chunk, message, data)) {
        agent->waited = 0;
        if (agents->listener.on_chunk)
            agents->listener.on_chunk(agents->listener.context, agent, &chunk);
    } else if (event_load(&event, message, data, &error)) {
        take_event(agents, agent, &event);
        event_free(&event);
    } else {
        error_prefix(&error, "it sent a message that makes no sense");
        take_event(agents, agent, EVENT(EVENT_FAULT, .rank = NONE, .text = error.text));
    }
}

/* Its parent's silence is noticed first, so that a lost node is reported as one. */
static void check_subagent(Connection *agent) {
    const Connection *parent = agent->parent;
    if (parent->fault)
        connection_lose(agent, parent->fault, "%s", parent->why.text);
    else if (channel_ended(agent->channel))
        connection_lose(agent, FAULT_LOST, "the run's agent %s",
                        agent->program ? "has gone; it was killed, or ran out of memory"
                                       : "did not start; check the limits with 'ulimit -a'");
    else if (channel_silence(agent->channel) > 2 * SILENCE_SECONDS ||
             (agent->asked && agent->waited > agent->timeout + SILENCE_SECONDS))
        connection_lose(agent, FAULT_LOST, "the run's agent has stopped answering");
}

static void pump_one(Agents *agents, Connection *agent, double elapsed) {
    size_t backlog = channel_backlog(agent->channel);
    channel_pump(agent->channel);
    if (!agent->parent)
        read_stderr(agent);
    agent->waited = channel_backlog(agent->channel) < backlog ? 0 : agent->waited + elapsed;
    const char *data;
    for (json_t *message; (message = channel_next(agent->channel, &data)); json_decref(message))
        take_message(agents, agent, message, data);
    Error error;
    if (agent->program && !outbox_pump(&agent->outbox, agent->channel, &error))
        connection_lose(agent, FAULT_DISK, "%s", error.text);
    streams_pump(&agent->subagents, agent->channel);

    if (agent->parent) {
        check_subagent(agent);
    } else if (channel_ended(agent->channel)) {
        for (double end = clock_now() + 0.3; !channel_ended(agent->errors) && clock_now() < end;)
            channel_wait(agent->errors, 0.1);
        read_stderr(agent);
        login_explain_end(agent);
    } else if (agent->program && channel_silence(agent->channel) > SILENCE_SECONDS) {
        connection_lose(
            agent, FAULT_LOST,
            "the node is lost: it has been silent for %d s; check its power and network",
            SILENCE_SECONDS);
    } else if (agent->asked && agent->waited > agent->timeout) {
        const Lookup *lookup = agent->booted ? NULL : agent->route.lookup;
        agent->ssh_failed = lookup && !lookup_addresses(lookup);
        connection_lose(agent, agent->program ? FAULT_LOST : FAULT_LOGIN,
                        "no answer in %g s%s%s; check that a plain login works and finishes",
                        agent->timeout, agent->stderr_tail ? ", only: " : "",
                        agent->stderr_tail ? agent->stderr_tail : "");
    }
}

void agents_pump(Agents *agents) {
    size_t count = 4 * (size_t)agents->count;
    FOR_EACH_AGENT (agent, agents)
        count += agent->fault ? 0 : (size_t)agent->subagents.count;
    AUTO_FREE struct pollfd *watch = memory_zeroed(count + 1, sizeof *watch);
    struct pollfd *of_streams = watch + 4 * agents->count;
    watch[count] =
        (struct pollfd){.fd = agents->awaits_input ? STDIN_FILENO : -1, .events = POLLIN};
    agents->awaits_input = false;
    bool sending = false;
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        channel_watch(agent->fault ? NULL : agent->channel, watch + 4 * i);
        channel_watch(agent->fault ? NULL : agent->errors, watch + 4 * i + 2);
        if (!agent->fault) {
            streams_watch(&agent->subagents, agent->channel, of_streams);
            of_streams += agent->subagents.count;
        }
        sending = sending || (!agent->fault && agent->program && !outbox_is_empty(&agent->outbox) &&
                              channel_backlog(agent->channel) == 0);
    }
    double start = clock_now();
    if (agents->turn)
        pthread_mutex_unlock(agents->turn);
    poll(watch, count + 1, sending ? 0 : 100);
    if (agents->turn)
        pthread_mutex_lock(agents->turn);
    double elapsed = fmin(clock_now() - start, 1); /* time spent suspended does not count */
    FOR_EACH_AGENT (agent, agents)
        if (!agent->fault)
            pump_one(agents, agent, elapsed);
}

bool agents_are_healthy(const Agents *agents, Error *error) {
    int faults = 0;
    FOR_EACH_AGENT (agent, agents)
        if (agent->fault && faults++ < MOST_FAULTS_NAMED)
            error_set(error, "%s%s%s: %s", faults > 1 ? error->text : "", faults > 1 ? "\n" : "",
                      agent->host, agent->why.text);
    if (faults > MOST_FAULTS_NAMED)
        error_set(error, "%s\nand %d more nodes; 'clusterrun doctor' lists them all", error->text,
                  faults - MOST_FAULTS_NAMED);
    return faults == 0;
}

static bool is_awaited(const Agents *agents, const Connection *only) {
    FOR_EACH_AGENT (agent, agents)
        if (agent->asked && (!only || agent == only))
            return true;
    return false;
}

void agents_wait(Agents *agents, const Connection *only, double after_signal) {
    while (is_awaited(agents, only) && !signals_older_than(after_signal))
        agents_pump(agents);
}

bool agents_await(Agents *agents, Error *error) {
    agents_wait(agents, NULL, 0);
    if (!signals_none_caught(error) || !agents_are_healthy(agents, error))
        return false;
    bool ok = true;
    Error later;
    FOR_EACH_AGENT (agent, agents)
        ok = connection_succeeded(agent, ok ? error : &later) && ok;
    return ok;
}
