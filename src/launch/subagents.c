#include "launch/subagents.h"

#include "base/memory.h"

#include <stdlib.h>

/* It borrows all that describes the node. */
static Connection start_one(Connection *parent) {
    Connection agent = {.parent = parent,
                        .host = parent->host,
                        .login = parent->login,
                        .local = parent->local,
                        .route = parent->route,
                        .staged = parent->staged,
                        .address = parent->address};
    schema_init(&reply_schema, &agent.reply);
    Error error;
    int socket = streams_add(&parent->subagents, ++parent->subagents_started, &error);
    if (socket < 0) {
        connection_lose(&agent, FAULT_PROGRAM, "%s", error.text);
        return agent;
    }
    agent.channel = channel_open(socket, socket);
    connection_tell(parent, REQUEST(DO_SUBAGENT, .stream_id = parent->subagents_started));
    return agent;
}

Agents subagents_start(Agents *parents, const int *nodes, int count) {
    Agents agents = *parents;
    agents.connections = memory_zeroed((size_t)count, sizeof(Connection));
    agents.nodes = memory_zeroed((size_t)count, sizeof(Node));
    agents.count = count;
    agents.listener = (Listener){0};
    for (int i = 0; i < count; i++) {
        agents.connections[i] = start_one(&parents->connections[nodes[i]]);
        agents.nodes[i] = parents->nodes[nodes[i]];
    }
    return agents;
}

void subagents_free(Agents *agents) {
    FOR_EACH_AGENT (agent, agents) {
        channel_close(agent->channel);
        connection_release(agent);
    }
    free(agents->connections);
    free(agents->nodes);
    *agents = (Agents){0};
}
