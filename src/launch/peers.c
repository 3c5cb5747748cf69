#include "launch/peers.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/interfaces.h"

enum { LISTEN_SECONDS = 20 };

/* The agent holds it until it prepares the launch. */
static bool find_port(Agents *agents, int *port, Error *error) {
    Connection *first = agents->connections;
    Endpoint any = {.address = "0.0.0.0"};
    Endpoints targets = {.items = &any, .count = 1};
    connection_ask(first, REQUEST(DO_LISTEN, .targets = targets), LISTEN_SECONDS);
    if (!agents_await(agents, error))
        return false;
    FOR_EACH (endpoint, first->reply.endpoints)
        *port = endpoint->port;
    return true;
}

bool peers_arrange(Workspaces workspaces, Agents *agents, bool needs_port, Error *error) {
    int port = 0;
    if (needs_port && !find_port(agents, &port, error))
        return false;
    AUTO_FREE char *hosts = NULL;
    for (int i = 0; i < workspaces.count; i++)
        text_append(&hosts, "%s%s", i ? "," : "", agents->connections[i].host);
    bool is_alone = workspaces.count == 1;
    for (int i = 0; i < workspaces.count; i++) {
        Peers *peers = &workspaces.items[i].orders.peers;
        const Interface *own =
            is_alone ? NULL
                     : interfaces_find(agents->nodes[i].interfaces, agents->connections[i].address);
        text_set(&peers->hosts, hosts);
        text_set(&peers->master, is_alone ? "127.0.0.1" : agents->connections[0].address);
        text_set(&peers->interface, own ? own->name : "lo");
        peers->node = i;
        peers->port = port;
    }
    return true;
}
