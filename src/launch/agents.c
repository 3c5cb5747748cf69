/* Listing the agents, starting them and ending them. Waiting for them is in agents_wait.c. */
#include "launch/agents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/allocation.h"
#include "launch/login.h"
#include "launch/ssh_failure.h"
#include "node/interfaces.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LOGIN_SECONDS = 20, PROBE_SECONDS = 25 };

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
        agent->staged = json_object();
        schema_init(&reply_schema, &agent->reply);
        login_name_agent(agent, name, cluster);
    }
    return agents;
}

/* Once its channel is closed. */
static void free_connection(Connection *agent) {
    connection_release(agent);
    channel_close(agent->errors);
    streams_free(&agent->subagents);
    json_decref(agent->staged);
    free(agent->host);
    free(agent->login);
    route_free(&agent->route);
    free(agent->stderr_tail);
    free(agent->address);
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
static void visit_in_parallel(Agents *agents, void (*visit)(Connection *agent)) {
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
    visit_in_parallel(agents, login_locate);
    /* The head is one node under however many names, and its counts add up. */
    Connection *head = NULL, *kept = agents->connections;
    FOR_EACH_AGENT (agent, agents) {
        if (agent->local && head) {
            head->slots = (int)fmin(head->slots + agent->slots, MOST_SLOTS);
            free_connection(agent);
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
        free_connection(agent);
        node_free(&agents->nodes[i]);
    }
    free(agents->connections);
    free(agents->nodes);
    free(agents->networks);
    json_decref(agents->granted);
    *agents = (Agents){0};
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
    visit_in_parallel(agents, explain_if_ssh_failed);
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

bool agents_address_is_duplicate(const Agents *agents, int index, const char *address) {
    for (int i = 0; i < agents->count; i++)
        if (i != index && interfaces_find(agents->nodes[i].interfaces, address))
            return true;
    return false;
}

/* The addresses that every Jetson has, on l4tbr0 and docker0, do not count. */
bool agents_is_ipv6_only(const Agents *agents, int index) {
    FOR_EACH (interface, agents->nodes[index].interfaces)
        if (!route_is_ipv6_only(&agents->connections[index].route) ||
            !agents_address_is_duplicate(agents, index, interface->address))
            return false;
    return true;
}
