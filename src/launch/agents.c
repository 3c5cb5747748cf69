#include "launch/agents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/allocation.h"
#include "launch/login.h"
#include "launch/ssh_failure.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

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
        agent->listed = agents.count;
        agent->slots = (int)json_integer_value(slots);
        schema_init(&reply_schema, &agent->reply);
        login_name_agent(agent, name, cluster);
    }
    return agents;
}

typedef struct {
    Agents *agents;
    void (*visit)(Connection *agent);
    atomic_int next;
    double end;
} Visits;

static void *make_visits(void *context) {
    Visits *visits = context;
    for (int i; (i = visits->next++) < visits->agents->count;)
        if (!signals_caught() && clock_now() < visits->end)
            visits->visit(&visits->agents->connections[i]);
    return NULL;
}

/* For steps that mostly wait. Nodes whose turn has not come after VISIT_SECONDS go without. */
static void visit_at_once(Agents *agents, void (*visit)(Connection *agent)) {
    enum { MOST_THREADS = 64, VISIT_SECONDS = 10 };
    Visits visits = {.agents = agents, .visit = visit, .end = clock_now() + VISIT_SECONDS};
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < MOST_THREADS && started < agents->count - 1 &&
           pthread_create(&threads[started], NULL, make_visits, &visits) == 0)
        started++;
    make_visits(&visits);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

void agents_locate(Agents *agents) {
    visit_at_once(agents, login_locate);
    /* The head is one node under however many names, and its counts add up. */
    Connection *head = NULL, *kept = agents->connections;
    FOR_EACH_AGENT (agent, agents) {
        if (agent->local && head) {
            head->slots = (int)fmin(head->slots + agent->slots, MOST_SLOTS);
            free(agent->host);
            route_free(&agent->route);
            schema_free(&reply_schema, &agent->reply);
            continue;
        }
        head = agent->local ? kept : head;
        *kept++ = *agent;
    }
    agents->count = (int)(kept - agents->connections);
}

void agents_free(Agents *agents) {
    FOR_EACH_AGENT (agent, agents)
        channel_close(agent->channel); /* which tells the agent to go */
    double end = clock_now() + 1;
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        bool answers = agent->program && !agent->fault && !agent->asked;
        if (agent->pid > 0 && process_wait(agent->pid, answers ? end - clock_now() : 0) < 0) {
            /* Our own agent has to clean up, even if it was stopped; ssh and srun do not. */
            kill(agent->local ? agent->pid : -agent->pid, agent->login ? SIGKILL : SIGTERM);
            kill(agent->pid, SIGCONT);
            process_wait(agent->pid, agent->local ? 3 : 0.1);
        }
        channel_close(agent->errors);
        streams_free(&agent->subagents);
        outbox_free(&agent->outbox);
        inbox_free(&agent->inbox);
        json_decref(agent->staged);
        text_set(&agent->program, NULL);
        text_set(&agent->folder, NULL);
        text_set(&agent->cache, NULL);
        schema_free(&reply_schema, &agent->reply);
        free(agent->host);
        free(agent->login);
        route_free(&agent->route);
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

static void explain_if_ssh_failed(Connection *agent) {
    if (agent->ssh_failed)
        ssh_failure_explain(agent);
}

void agents_allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool agents_probe(Agents *agents, GpuSearch search, Error *error) {
    if (agents->cluster->in_allocation && !agents->granted)
        agents->granted = allocation_describe();
    if (agents->count > 256)
        agents_allow_many_files();
    agents_locate(agents);
    FOR_EACH_AGENT (agent, agents) {
        json_auto_t *srun_words = allocation_srun_words(agents->granted, agent->host);
        agent->local = agent->local || allocation_needs_child(agents->granted, agent->host);
        login_start(agent, agents->cluster, srun_words);
        connection_ask(
            agent, REQUEST(DO_PROBE, .gpus = search, .mpirun = !agent->local || agents->count > 1),
            agent->local ? PROBE_SECONDS : LOGIN_SECONDS);
    }
    agents_wait(agents, NULL, 0);
    visit_at_once(agents, explain_if_ssh_failed);
    FOR_EACH_AGENT (agent, agents) {
        agents->refused |= agent->ssh_failed && route_is_ipv6_only(&agent->route);
        if (agent->reply.error)
            connection_lose(agent, FAULT_PROGRAM, "%s", agent->reply.error);
        if (agent->reply.error || !agent->reply.node.host)
            continue;
        Node *node = &agents->nodes[agent - agents->connections];
        *node = node_copy(&agent->reply.node);
        text_set(&node->host, agent->host);
        node->slots = agent->slots ? agent->slots : NONE;
        allocation_narrow(agents->granted, node);
    }
    return agents_await(agents, error);
}

static bool is_shared(const Agents *agents, const Node *node, const char *address) {
    for (const Node *other = agents->nodes; other < agents->nodes + agents->count; other++)
        FOR_EACH (interface, other->interfaces)
            if (other != node && text_equal(interface->address, address))
                return true;
    return false;
}

/* The addresses that every Jetson has, on l4tbr0 and docker0, do not count. */
bool agents_is_ipv6_only(const Agents *agents, int index) {
    const Node *node = &agents->nodes[index];
    FOR_EACH (interface, node->interfaces)
        if (!route_is_ipv6_only(&agents->connections[index].route) ||
            !is_shared(agents, node, interface->address))
            return false;
    return true;
}
