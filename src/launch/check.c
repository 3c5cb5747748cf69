#include "launch/check.h"

#include "base/text.h"
#include "launch/mca.h"
#include "launch/network.h"
#include "node/interfaces.h"

/* The node whose version of Open MPI the most nodes have. */
static const Node *typical_node(const Agents *agents) {
    json_auto_t *counts = json_object();
    const Node *typical = agents->nodes;
    for (const Node *node = agents->nodes; node < agents->nodes + agents->count; node++) {
        const char *version = node->versions.mpi;
        json_set_count(counts, version, json_get_count(counts, version) + 1);
        if (json_get_count(counts, version) > json_get_count(counts, typical->versions.mpi))
            typical = node;
    }
    return typical;
}

static bool has_fitting_mpi(const Node *node, const Node *typical, Error *why) {
    const char *library = node->versions.mpi, *mpirun = node->versions.mpirun;
    if (!node->mpirun)
        return fail(why, "Open MPI's mpirun is missing (it is neither at " CLUSTERRUN_MPIRUN
                         " nor on the PATH); run 'sudo apt install openmpi-bin' there");
    if (node->why_no_mpirun)
        return fail(why, "Open MPI's mpirun is broken (%s); install openmpi-bin there again",
                    node->why_no_mpirun);
    if (mpirun && !text_starts_with(library, mpirun))
        return fail(why,
                    "%s is version %s, but the Open MPI library is %s; install one version "
                    "of Open MPI there",
                    node->mpirun, mpirun, library);
    return text_equal(library, typical->versions.mpi) ||
           fail(why, "it has Open MPI version %s, but %s has %s; install the same on all nodes",
                library, typical->host, typical->versions.mpi);
}

/* A tunnel also arrives by loopback, but at a machine with other addresses. */
static bool leads_back_here(const Connection *agent, const Node *node) {
    if (!agent->login || agent->is_head || !node->login_by_loopback)
        return false;
    Interfaces ours = interfaces_list(), theirs = node->interfaces;
    bool same = ours.count <= theirs.count;
    for (int i = 0; same && i < ours.count; i++)
        same = text_equal(ours.items[i].address, theirs.items[i].address);
    LIST_FREE(interface_schema, ours);
    return same;
}

const char *launch_failed_check(const Agents *agents, int index, Error *why) {
    for (int i = 0; i < index; i++) {
        if (!text_equal(agents->connections[i].host, agents->connections[index].host))
            continue;
        error_set(why, "it is named twice; keep one");
        return "login";
    }
    if (leads_back_here(&agents->connections[index], &agents->nodes[index])) {
        error_set(why,
                  "its name resolves to loopback, so it leads back to this machine; correct "
                  "/etc/hosts here, or use the node's address (for this machine, use localhost)");
        return "network";
    }
    if (agents->count > 1 && agents_is_ipv6_only(agents, index)) {
        error_set(why, "it has no IPv4 address of its own, and clusterrun cannot use IPv6-only "
                       "nodes; give it an IPv4 address on the other nodes' subnet");
        return "network";
    }
    const Node *node = &agents->nodes[index];
    bool uses_tcp = agents->count > 1;
    return has_fitting_mpi(node, typical_node(agents), why) && (!uses_tcp || mca_check(node, why))
               ? NULL
               : "mpi";
}

bool launch_check(Agents *agents, Error *error) {
    for (int i = 0; i < agents->count; i++) {
        if (!launch_failed_check(agents, i, error))
            continue;
        agents->refused = agents->nodes[i].mpirun != NULL;
        return fail_within(error, "%s", agents->nodes[i].host);
    }
    return network_choose(agents, error);
}
