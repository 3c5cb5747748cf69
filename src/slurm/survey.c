#include "slurm/survey.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <unistd.h>

/* A larger cluster has a shared file system, and a login to every node would burden it. */
enum { MOST_NODES = 64 };

/* True if some other machine sees the folder. */
static bool find_holders(Agents *agents, json_t *holders) {
    bool is_shared = false;
    FOR_EACH_AGENT (agent, agents) {
        if (agent->fault || agent->local)
            continue;
        if (agent->reply.shares_folder)
            is_shared = true;
        else if (agent->reply.uid != geteuid())
            connection_lose(
                agent, FAULT_LOGIN,
                "%s has the user id %d, but Slurm runs the job as %d; log in as that user",
                agent->login, (int)agent->reply.uid, (int)geteuid());
        else
            json_object_set_new(holders, agent->host, json_null());
    }
    return is_shared;
}

bool survey_nodes(Copies *copies, Submission *submission, SlurmRequest *request, const char *path,
                  Error *error) {
    json_auto_t *hosts = json_object();
    partition_add_hosts(&request->partition, true, hosts);
    if (json_object_size(hosts) > MOST_NODES)
        return true;
    copies_connect(copies, submission, hosts);
    copies_query(copies, path);
    if (!signals_none_caught(error))
        return false;
    Agents *agents = &copies->agents;
    bool is_shared = find_holders(agents, submission->holders), noted = false;
    for (int i = 0; i < agents->count; i++) {
        const Connection *agent = &agents->connections[i];
        SlurmNode *node = partition_find(&request->partition, agent->host);
        if (!node)
            continue;
        if (!agent->fault) {
            /* A power mode can take away cores that slurm.conf still counts. */
            if (agents->nodes[i].cores < node->cores)
                node->cores = agents->nodes[i].cores;
        } else if (json_object_size(submission->holders) > 0 ||
                   (agents->refused && agent->fault == FAULT_PROGRAM)) {
            AUTO_FREE char *why = text_format("it cannot be given the job: %s", agent->why.text);
            request_exclude(request, node, why);
        } else if (!is_shared && !noted) {
            text_append(&request->warnings,
                        "note: the job relies on the nodes sharing %s, since ssh failed: %s: %s\n",
                        submission->folder, agent->host, agent->why.text);
            noted = true;
        }
    }
    return true;
}
