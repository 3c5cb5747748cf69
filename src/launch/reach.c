#include "launch/reach.h"

#include "base/memory.h"
#include "launch/owner_settings.h"

#include <stdlib.h>

enum {
    REPLY_SECONDS = 10,
    MPI_FIRST_PORT = 1024,
    MOST_PEERS = 8,
    MOST_OPTIONS = 16,
    LISTENERS = 3, /* for each option: the first rank's, the last rank's and the daemon's */
};

/* Where ranges that firewalls leave open tend to start. */
static const int other_first_ports[] = {MPI_FIRST_PORT, 61000, 60000, 50000, 49152, 40000,
                                        32768,          30000, 20000, 10000, 5000,  2000};

/* Ethernet's, a tunnel's, IPv6's least and IPv4's least. */
static const int other_mtus[] = {1500, 1400, 1280, 576};

/* A way to use the subnet, as in Agents, and how it fared. */
typedef struct {
    int first_port, mtu;
    const char *cause;     /* of its first failure, held by an agent's reply; NULL if it works */
    int from, to, port;    /* of that failure */
    bool fails_to_connect; /* and does not only lose data */
} Option;

/* The options that are tried together. */
typedef struct {
    Agents *agents;
    const Interface *const *chosen;
    Option options[MOST_OPTIONS];
    int count;
} Round;

/* Of a setting that is a port, or a list or range of them; 0 if there is none. */
static int owners_port(const Agents *agents, int node, const char *name) {
    const char *value = owner_setting(agents, node, name).value;
    long port = value ? strtol(value, NULL, 10) : 0;
    return port > 0 && port <= LAST_PORT ? (int)port : 0;
}

static int usual_first_port(const Agents *agents, int node) {
    int port = owners_port(agents, node, "btl_tcp_port_min_v4");
    return port ? port : MPI_FIRST_PORT;
}

int reach_first_port(const Agents *agents, int node) {
    return agents->first_port ? agents->first_port : usual_first_port(agents, node);
}

/* The daemon takes any free port, unless it is given some. */
static void add_listeners(const Round *round, int node, const Option *option, Endpoints *ends) {
    const Agents *agents = round->agents;
    int first = option->first_port, daemon = option->first_port;
    if (!first) {
        first = usual_first_port(agents, node);
        daemon = owners_port(agents, node, "oob_tcp_static_ipv4_ports");
        daemon = daemon ? daemon : owners_port(agents, node, "oob_tcp_dynamic_ipv4_ports");
    }
    int last = first + node_slots(&agents->nodes[node]) - 1;
    const int ports[LISTENERS] = {first, last < LAST_PORT ? last : first, daemon};
    for (int i = 0; i < LISTENERS; i++)
        LIST_ADD(*ends, (Endpoint){.address = round->chosen[node]->address, .port = ports[i]});
}

/* All the others or, on a large cluster, the next few and the first, where mpirun will be. */
static int peer_count(const Agents *agents) {
    return agents->count - 1 < MOST_PEERS ? agents->count - 1 : MOST_PEERS;
}

static int peer(const Agents *agents, int node, int index) {
    bool passes_first = node == 0 || node + peer_count(agents) >= agents->count;
    return index == 0 && !passes_first ? 0 : (node + peer_count(agents) - index) % agents->count;
}

static bool await_endpoints(Agents *agents, int count, Error *error) {
    if (!agents_await(agents, error))
        return false;
    FOR_EACH_AGENT (agent, agents)
        if (agent->reply.endpoints.count != count)
            return fail(error, "%s: its reply about the network makes no sense", agent->host);
    return true;
}

/* `ports` gets each node's in turn. */
static bool open_ports(const Round *round, int *ports, Error *error) {
    Agents *agents = round->agents;
    for (int node = 0; node < agents->count; node++) {
        Endpoints ends = {0};
        for (int i = 0; i < round->count; i++)
            add_listeners(round, node, &round->options[i], &ends);
        connection_ask(&agents->connections[node], REQUEST(DO_LISTEN, .targets = ends),
                       REPLY_SECONDS);
        free(ends.items);
    }
    if (!await_endpoints(agents, round->count * LISTENERS, error))
        return false;
    FOR_EACH_AGENT (agent, agents)
        FOR_EACH (end, agent->reply.endpoints)
            *ports++ = end->port;
    return true;
}

static void ask_to_connect(const Round *round, int node, const int *ports) {
    int each = round->count * LISTENERS;
    Endpoints targets = {0};
    for (int i = 0; i < peer_count(round->agents) * each; i++) {
        int to = peer(round->agents, node, i / each), listener = i % each;
        LIST_ADD(targets, (Endpoint){.address = round->chosen[to]->address,
                                     .port = ports[to * each + listener],
                                     .mtu = round->options[listener / LISTENERS].mtu,
                                     .send_data = listener % LISTENERS == 0});
    }
    connection_ask(
        &round->agents->connections[node],
        REQUEST(DO_CONNECT, .endpoint.address = round->chosen[node]->address, .targets = targets),
        REPLY_SECONDS);
    free(targets.items);
}

static void note_failures(Round *round, int node) {
    int each = round->count * LISTENERS;
    Endpoints tests = round->agents->connections[node].reply.endpoints;
    for (int i = 0; i < tests.count; i++) {
        const Endpoint *test = &tests.items[i];
        Option *option = &round->options[i % each / LISTENERS];
        if (!test->cause || option->fails_to_connect || (option->cause && test->connected))
            continue;
        option->cause = test->cause;
        option->from = node;
        option->to = peer(round->agents, node, i / each);
        option->port = test->port;
        option->fails_to_connect = !test->connected;
    }
}

/* Tries all the options at once, so a round takes one time-out at most. */
static bool try_options(Round *round, Error *error) {
    Agents *agents = round->agents;
    int each = round->count * LISTENERS;
    AUTO_FREE int *ports = memory_zeroed((size_t)agents->count * (size_t)each, sizeof *ports);
    if (!open_ports(round, ports, error))
        return false;
    for (int node = 0; node < agents->count; node++)
        ask_to_connect(round, node, ports);
    if (!await_endpoints(agents, peer_count(agents) * each, error))
        return false;
    for (int node = 0; node < agents->count; node++)
        note_failures(round, node);
    return true;
}

/* The first that works, or else the first that at least connects, or else the first. */
static Option best_option(const Round *round) {
    const Option *best = round->options;
    for (const Option *option = best; option < round->options + round->count; option++)
        if ((best->cause && !option->cause) ||
            (best->fails_to_connect && !option->fails_to_connect))
            best = option;
    return *best;
}

/* The usual ports come first again, in case they only lost a packet. */
static void list_other_ports(Round *round) {
    round->count = 0;
    round->options[round->count++] = (Option){0};
    for (int node = 0; node < round->agents->count && round->count == 1; node++)
        if (usual_first_port(round->agents, node) != MPI_FIRST_PORT)
            round->options[round->count++] =
                (Option){.first_port = usual_first_port(round->agents, node)};
    for (size_t i = 0; i < LENGTH(other_first_ports); i++)
        round->options[round->count++] = (Option){.first_port = other_first_ports[i]};
}

static void list_other_mtus(Round *round, int first_port) {
    round->count = 0;
    round->options[round->count++] = (Option){.first_port = first_port};
    for (size_t i = 0; i < LENGTH(other_mtus); i++)
        round->options[round->count++] = (Option){.first_port = first_port, .mtu = other_mtus[i]};
}

static bool explain(const Round *round, const Option *failed, const char *subnet, Error *error) {
    const char *from = round->agents->connections[failed->from].host,
               *to = round->agents->connections[failed->to].host;
    const Interface *end = round->chosen[failed->to];
    if (!failed->fails_to_connect)
        return fail(error,
                    "%s connects to %s at %s, but its data is lost (%s), even with an MTU of %d; "
                    "check the cables and the switch, and compare the MTU that 'ip link show %s' "
                    "gives on both",
                    from, to, end->address, failed->cause, other_mtus[LENGTH(other_mtus) - 1],
                    end->name);
    return fail(error,
                "%s cannot connect to %s at %s on port %d (%s), and no other usual range of ports "
                "is open on all nodes; let the nodes through each other's firewalls, with 'sudo "
                "ufw allow from %s' or 'sudo iptables -I INPUT -s %s -j ACCEPT' on each, or set "
                "OMPI_MCA_btl_tcp_port_min_v4 to the start of an open range",
                from, to, end->address, failed->port, failed->cause, subnet, subnet);
}

/* A login has come through, so it is only ports that are closed. */
static bool carries_logins(const Round *round, const Option *failed) {
    const Connection *connections = round->agents->connections;
    return (round->chosen[failed->from]->carries_login || !connections[failed->from].login) &&
           (round->chosen[failed->to]->carries_login || !connections[failed->to].login);
}

bool reach_test(Agents *agents, const Interface *const *chosen, const char *subnet, bool *is_joined,
                Error *error) {
    Round round = {.agents = agents, .chosen = chosen, .count = 1};
    *is_joined = false;
    if (!try_options(&round, error))
        return false;
    if (best_option(&round).fails_to_connect) {
        list_other_ports(&round);
        if (!try_options(&round, error))
            return false;
    }
    Option best = best_option(&round);
    if (best.cause && !best.fails_to_connect) {
        list_other_mtus(&round, best.first_port);
        if (!try_options(&round, error))
            return false;
        best = best_option(&round);
    }
    if (best.cause) {
        *is_joined = !best.fails_to_connect || carries_logins(&round, &best);
        return explain(&round, &best, subnet, error);
    }
    agents->first_port = best.first_port;
    agents->mtu = best.mtu;
    return true;
}
