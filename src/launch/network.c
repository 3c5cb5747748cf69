#include "launch/network.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

enum { REPLY_SECONDS = 10 };

typedef struct {
    uint32_t address;
    int prefix;
} Subnet;

typedef struct {
    Agents *agents;
    const Interface **chosen; /* each one's interface on the subnet being tried */
} Choice;

static Subnet masked(const Interface *interface, int prefix) {
    struct in_addr parsed = {0};
    inet_pton(AF_INET, interface->address, &parsed);
    return (Subnet){prefix ? ntohl(parsed.s_addr) & ~0u << (32 - prefix) : 0, prefix};
}

static Subnet subnet_of(const Interface *interface) {
    return masked(interface, interface->prefix);
}

static char *subnet_text(Subnet subnet) {
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &(struct in_addr){htonl(subnet.address)}, address, sizeof address);
    return text_format("%s/%d", address, subnet.prefix);
}

static char *addresses_of(const Node *node) {
    char *list = NULL;
    FOR_EACH (interface, node->interfaces)
        text_append(&list, "%s%s/%d on %s", list ? ", " : "", interface->address, interface->prefix,
                    interface->name);
    return list ? list : text_copy("none");
}

/* Fills in choice->chosen, if every node has an address of its own there. */
static bool assign(Choice *choice, Subnet subnet, Error *error) {
    AUTO_FREE char *name = subnet_text(subnet);
    json_auto_t *owners = json_object();
    for (int i = 0; i < choice->agents->count; i++) {
        const Node *node = &choice->agents->nodes[i];
        const Interface *interface = NULL;
        FOR_EACH (own, node->interfaces)
            if (!interface && masked(own, subnet.prefix).address == subnet.address)
                interface = own;
        AUTO_FREE char *others = addresses_of(node);
        const char *host = node->host;
        if (!interface)
            return fail(error, "%s has no address in %s (it has %s)", host, name, others);
        const char *address = interface->address;
        if (json_has(owners, address))
            return fail(error, "%s and %s both have the address %s (are they one machine?)",
                        json_get_text(owners, address), host, address);
        json_set_text(owners, address, host);
        choice->chosen[i] = interface;
    }
    return true;
}

/* Each node tries the first, where mpirun will be, and its neighbour. */
static bool connects(const Choice *choice, Error *error) {
    Agents *agents = choice->agents;
    AUTO_FREE Endpoint *ends = memory_zeroed((size_t)agents->count, sizeof *ends);
    for (int i = 0; i < agents->count; i++) {
        ends[i] = (Endpoint){agents->connections[i].host, choice->chosen[i]->address, 0};
        connection_ask(&agents->connections[i], REQUEST(DO_LISTEN, .endpoint = ends[i]),
                       REPLY_SECONDS);
    }
    if (!agents_await(agents, error))
        return false;
    for (int i = 0; i < agents->count; i++)
        ends[i].port = agents->connections[i].reply.port;
    for (int i = 0; i < agents->count; i++) {
        Endpoint targets[] = {ends[0], ends[(i + 1) % agents->count]};
        connection_ask(&agents->connections[i], REQUEST(DO_CONNECT, .targets = {targets, 2}),
                       REPLY_SECONDS);
    }
    if (!agents_await(agents, error))
        return false;
    FOR_EACH_AGENT (agent, agents)
        if (agent->reply.unreachable.host)
            return fail(error,
                        "%s cannot connect to %s at %s: %s (MPI needs all TCP ports open "
                        "between nodes, so check their firewalls)",
                        agent->host, agent->reply.unreachable.host,
                        agent->reply.unreachable.address, agent->reply.cause);
    return true;
}

/* Open MPI wants each subnet exactly as an interface has it. */
static void adopt(Choice *choice) {
    json_auto_t *seen = json_object();
    for (int i = 0; i < choice->agents->count; i++) {
        choice->agents->connections[i].address = text_copy(choice->chosen[i]->address);
        AUTO_FREE char *subnet = subnet_text(subnet_of(choice->chosen[i]));
        if (!json_has(seen, subnet))
            text_append(&choice->agents->networks, "%s%s", i ? "," : "", subnet);
        json_object_set_new(seen, subnet, json_true());
    }
}

/* The fastest link first and, among equals, the one that we logged in through. */
static int64_t merit(const Interface *interface) {
    return 2 * interface->megabits + interface->carries_login;
}

static const Interface *take_best(Interfaces candidates, bool *taken) {
    int best = NONE;
    for (int i = 0; i < candidates.count; i++)
        if (!taken[i] &&
            (best == NONE || merit(&candidates.items[i]) > merit(&candidates.items[best])))
            best = i;
    if (best == NONE)
        return NULL;
    taken[best] = true;
    return &candidates.items[best];
}

static bool search(Choice *choice, Error *error) {
    Interfaces candidates = choice->agents->nodes[0].interfaces;
    AUTO_FREE bool *taken = memory_zeroed((size_t)candidates.count, sizeof *taken);
    AUTO_FREE char *reasons = NULL;
    for (const Interface *interface; (interface = take_best(candidates, taken));) {
        if (assign(choice, subnet_of(interface), error) && connects(choice, error))
            return true;
        if (signals_caught() || !agents_are_healthy(choice->agents, error))
            return false;
        text_append(&reasons, "%s%s", reasons ? "; " : "", error->text);
    }
    return fail(
        error,
        "no common network joins the nodes (%s); give each node an address of its own on one "
        "subnet, or name a routed one with `network` in the cluster file",
        reasons ? reasons : "the first has no address");
}

bool network_choose(Agents *agents, Error *error) {
    AUTO_FREE const Interface **chosen = memory_zeroed((size_t)agents->count, sizeof *chosen);
    Choice choice = {.agents = agents, .chosen = chosen};
    const char *wanted = json_get_text(agents->cluster->settings, "network");
    Subnet subnet;
    if (wanted && cluster_parse_network(wanted, &subnet.address, &subnet.prefix) &&
        !assign(&choice, subnet, error)) {
        agents->refused = true;
        return fail(error, "network is %s, but %s; correct it in %s, or leave it out", wanted,
                    error->text, agents->cluster->source);
    }
    if (agents->count < 2)
        return true;
    if (!(wanted ? connects(&choice, error) : search(&choice, error)))
        return false;
    adopt(&choice);
    return true;
}
