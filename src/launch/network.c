#include "launch/network.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/owner_settings.h"
#include "launch/reach.h"
#include "node/interfaces.h"

#include <arpa/inet.h>

typedef struct {
    Agents *agents;
    const Interface **chosen; /* each one's interface on the subnet being tried */
} Choice;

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

/* One that the owner's settings admit, then the fastest. Among equals it is the first, from which
 * Linux connects unless it is told otherwise. NULL if the node has none there. */
static const Interface *best_in(const Agents *agents, int node, Subnet subnet) {
    const Interface *best = NULL;
    int64_t most = NONE;
    FOR_EACH (own, agents->nodes[node].interfaces) {
        int64_t score = ((int64_t)owner_admits(agents, node, "btl_tcp", own) << 32) + own->megabits;
        if (subnet_has(subnet, own) && (!best || score > most))
            best = own, most = score;
    }
    return best;
}

/* Fills in choice->chosen, if every node has an address of its own there. */
static bool assign(Choice *choice, Subnet subnet, Error *error) {
    AUTO_FREE char *name = subnet_text(subnet);
    json_auto_t *owners = json_object();
    for (int i = 0; i < choice->agents->count; i++) {
        const Node *node = &choice->agents->nodes[i];
        const Interface *interface = best_in(choice->agents, i, subnet);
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

static bool connects(const Choice *choice, Subnet subnet, bool *is_joined, Error *error) {
    AUTO_FREE char *name = subnet_text(subnet);
    return reach_test(choice->agents, choice->chosen, name, is_joined, error);
}

/* Open MPI wants each subnet exactly as an interface has it. */
static void adopt(Choice *choice) {
    json_auto_t *seen = json_object();
    for (int i = 0; i < choice->agents->count; i++) {
        choice->agents->connections[i].address = text_copy(choice->chosen[i]->address);
        AUTO_FREE char *subnet = subnet_text(interface_subnet(choice->chosen[i]));
        if (!json_has(seen, subnet))
            text_append(&choice->agents->networks, "%s%s", i ? "," : "", subnet);
        json_object_set_new(seen, subnet, json_true());
    }
}

static bool owner_admits_subnet(const Agents *agents, Subnet subnet) {
    for (int i = 0; i < agents->count; i++) {
        const Interface *own = best_in(agents, i, subnet);
        if (!own || !owner_admits(agents, i, "btl_tcp", own))
            return false;
    }
    return true;
}

/* What the owner's settings admit comes first, then the fastest link, the one that we logged in
 * through, and one whose address was not self-assigned. */
static int64_t score(const Agents *agents, const Interface *interface) {
    return ((int64_t)owner_admits_subnet(agents, interface_subnet(interface)) << 40) +
           4 * (int64_t)interface->megabits + (interface->carries_login ? 2 : 0) +
           !text_starts_with(interface->address, "169.254.");
}

static const Interface *take_best(const Agents *agents, Interfaces candidates, bool *taken) {
    int best = NONE;
    for (int i = 0; i < candidates.count; i++)
        if (!taken[i] && (best == NONE || score(agents, &candidates.items[i]) >
                                              score(agents, &candidates.items[best])))
            best = i;
    if (best == NONE)
        return NULL;
    Subnet subnet = interface_subnet(&candidates.items[best]);
    for (int i = 0; i < candidates.count; i++)
        taken[i] |=
            candidates.items[i].prefix == subnet.prefix && subnet_has(subnet, &candidates.items[i]);
    return &candidates.items[best];
}

static bool search(Choice *choice, Error *error) {
    Interfaces candidates = choice->agents->nodes[0].interfaces;
    AUTO_FREE bool *taken = memory_zeroed((size_t)candidates.count, sizeof *taken);
    AUTO_FREE char *reasons = NULL, *nearest = NULL; /* why the first plausible subnet failed */
    for (const Interface *interface; (interface = take_best(choice->agents, candidates, taken));) {
        Subnet subnet = interface_subnet(interface);
        bool is_joined = false;
        if (assign(choice, subnet, error) && connects(choice, subnet, &is_joined, error))
            return true;
        if (is_joined && !nearest)
            nearest = text_copy(error->text);
        if (signals_caught() || !agents_are_healthy(choice->agents, error))
            return false;
        text_append(&reasons, "%s%s", reasons ? "; " : "", error->text);
    }
    if (nearest)
        return fail(error, "%s", nearest);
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
    Subnet subnet = {0};
    if (wanted && cluster_parse_network(wanted, &subnet.address, &subnet.prefix) &&
        !assign(&choice, subnet, error)) {
        agents->refused = true;
        return fail(error, "network is %s, but %s; correct it in %s, or leave it out", wanted,
                    error->text, agents->cluster->source);
    }
    if (agents->count < 2)
        return true;
    bool is_joined;
    if (!(wanted ? connects(&choice, subnet, &is_joined, error) : search(&choice, error)))
        return false;
    adopt(&choice);
    return true;
}
