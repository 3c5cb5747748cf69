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
    const json_t **chosen; /* each one's interface on the subnet being tried */
} Party;

static Connection *connection_at(const Party *party, int i) {
    return &party->agents->connections[i];
}

static json_t *interfaces_at(const Party *party, int i) {
    return json_object_get(party->agents->nodes[i].facts, "interfaces");
}

static Subnet masked(const json_t *interface, int prefix) {
    struct in_addr parsed = {0};
    inet_pton(AF_INET, json_get_text(interface, "address"), &parsed);
    return (Subnet){prefix ? ntohl(parsed.s_addr) & ~0u << (32 - prefix) : 0, prefix};
}

static Subnet subnet_of(const json_t *interface) {
    return masked(interface, (int)json_get_count(interface, "prefix"));
}

static char *subnet_text(Subnet subnet) {
    char address[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &(struct in_addr){htonl(subnet.address)}, address, sizeof address);
    return text_format("%s/%d", address, subnet.prefix);
}

static char *addresses_at(const Party *party, int i) {
    char *list = text_copy(json_array_size(interfaces_at(party, i)) ? "" : "none");
    size_t n;
    json_t *interface;
    json_array_foreach (interfaces_at(party, i), n, interface)
        text_append(&list, "%s%s/%d on %s", n ? ", " : "", json_get_text(interface, "address"),
                    (int)json_get_count(interface, "prefix"), json_get_text(interface, "name"));
    return list;
}

/* Fills in party->chosen, if every node has an address of its own there. */
static bool assign(Party *party, Subnet subnet, Error *error) {
    AUTO_FREE char *name = subnet_text(subnet);
    json_auto_t *owners = json_object();
    for (int i = 0; i < party->agents->count; i++) {
        const json_t *interface = NULL;
        for (size_t n = 0; (interface = json_array_get(interfaces_at(party, i), n)); n++)
            if (masked(interface, subnet.prefix).address == subnet.address)
                break;
        AUTO_FREE char *others = addresses_at(party, i);
        const char *host = connection_at(party, i)->host;
        if (!interface)
            return fail(error, "%s has no address in %s (it has %s)", host, name, others);
        const char *address = json_get_text(interface, "address");
        if (json_has(owners, address))
            return fail(error, "%s and %s both have the address %s (are they one machine?)",
                        json_get_text(owners, address), host, address);
        json_set_text(owners, address, host);
        party->chosen[i] = interface;
    }
    return true;
}

/* Each node tries the first, where mpirun will be, and its neighbour. */
static bool connects(Party *party, Error *error) {
    for (int i = 0; i < party->agents->count; i++)
        connection_ask(connection_at(party, i),
                       json_pack("{ss sO}", "do", "listen", "address",
                                 json_object_get(party->chosen[i], "address")),
                       REPLY_SECONDS);
    if (!agents_await(party->agents, error))
        return false;
    json_auto_t *targets = json_array();
    for (int i = 0; i < party->agents->count; i++)
        json_array_append_new(
            targets, json_pack("{ss sO sO}", "host", connection_at(party, i)->host, "address",
                               json_object_get(party->chosen[i], "address"), "port",
                               json_object_get(connection_at(party, i)->reply, "port")));
    for (int i = 0; i < party->agents->count; i++)
        connection_ask(connection_at(party, i),
                       json_pack("{ss s[OO]}", "do", "connect", "targets",
                                 json_array_get(targets, 0),
                                 json_array_get(targets, (size_t)((i + 1) % party->agents->count))),
                       REPLY_SECONDS);
    if (!agents_await(party->agents, error))
        return false;
    for (int i = 0; i < party->agents->count; i++) {
        const json_t *reply = connection_at(party, i)->reply;
        const json_t *target = json_object_get(reply, "unreachable");
        if (target)
            return fail(error,
                        "%s cannot connect to %s at %s: %s (MPI needs all TCP ports open "
                        "between nodes, so check their firewalls)",
                        connection_at(party, i)->host, json_get_text(target, "host"),
                        json_get_text(target, "address"), json_get_text(reply, "cause"));
    }
    return true;
}

/* Open MPI wants each subnet exactly as an interface has it. */
static void adopt(Party *party) {
    json_auto_t *seen = json_object();
    for (int i = 0; i < party->agents->count; i++) {
        connection_at(party, i)->address = text_copy(json_get_text(party->chosen[i], "address"));
        AUTO_FREE char *subnet = subnet_text(subnet_of(party->chosen[i]));
        if (!json_has(seen, subnet))
            text_append(&party->agents->networks, "%s%s", i ? "," : "", subnet);
        json_object_set_new(seen, subnet, json_true());
    }
}

/* The fastest link first and, among equals, the one that we logged in through. */
static int64_t merit(const json_t *interface) {
    return 2 * json_get_count(interface, "megabits") + json_get_flag(interface, "carries_login");
}

static json_t *take_best(json_t *candidates) {
    size_t best = 0;
    for (size_t i = 1; i < json_array_size(candidates); i++)
        if (merit(json_array_get(candidates, i)) > merit(json_array_get(candidates, best)))
            best = i;
    json_t *interface = json_incref(json_array_get(candidates, best));
    json_array_remove(candidates, best);
    return interface;
}

static bool search(Party *party, Error *error) {
    json_auto_t *candidates = json_copy(interfaces_at(party, 0));
    AUTO_FREE char *reasons = NULL;
    for (json_t *interface; (interface = take_best(candidates));) {
        Subnet subnet = subnet_of(interface);
        json_decref(interface);
        if (assign(party, subnet, error) && connects(party, error))
            return true;
        if (signals_caught() || !agents_are_healthy(party->agents, error))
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
    AUTO_FREE const json_t **chosen = memory_zeroed((size_t)agents->count, sizeof *chosen);
    Party party = {.agents = agents, .chosen = chosen};
    const char *wanted = json_get_text(agents->cluster->settings, "network");
    Subnet subnet;
    if (wanted && cluster_parse_network(wanted, &subnet.address, &subnet.prefix) &&
        !assign(&party, subnet, error)) {
        agents->refused = true;
        return fail(error, "network is %s, but %s; correct it in %s, or leave it out", wanted,
                    error->text, agents->cluster->source);
    }
    if (agents->count < 2)
        return true;
    if (!(wanted ? connects(&party, error) : search(&party, error)))
        return false;
    adopt(&party);
    return true;
}
