#include "launch/described.h"

#include "base/file.h"
#include "base/text.h"
#include "node/topology.h"

bool described_fill_nodes(Agents *agents, const char *topology, Nodes from_slurm, Error *error) {
    Node machine = node_create("");
    bool ok = !topology || topology_from_description(topology, &machine, error) ||
              fail_within(error, "--topology");
    for (int i = 0; ok && i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        Node *node = &agents->nodes[i];
        *node = node_copy(topology ? &machine : &from_slurm.items[i]);
        text_set(&node->host, agent->host);
        node->slots = agent->slots;
        agent->address = text_copy(agent->host);
        agent->program = path_of_self();
    }
    node_free(&machine);
    return ok;
}
