#include "slurm/survey.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <unistd.h>

/* A larger cluster has a shared file system, and would not thank us for a login to every node. */
enum { MOST_NODES = 64 };

static json_t *usable_hosts(const SlurmRequest *request) {
    json_t *hosts = json_object(), *node;
    size_t i;
    json_array_foreach (request->nodes, i, node)
        if (json_get_flag(node, "usable"))
            json_object_set(hosts, json_get_text(node, "host"), node);
    return hosts;
}

/* True if some other machine sees the folder. */
static bool find_holders(Agents *agents, json_t *holders) {
    bool is_shared = false;
    for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
         agent++) {
        if (agent->fault || agent->local)
            continue;
        if (json_get_flag(agent->reply, "shares"))
            is_shared = true;
        else if (json_get_count(agent->reply, "uid") != geteuid())
            connection_lose(
                agent, FAULT_LOGIN,
                "%s has the user id %d, but Slurm runs the job as %d; log in as that user",
                agent->login, (int)json_get_count(agent->reply, "uid"), (int)geteuid());
        else
            json_object_set_new(holders, agent->host, json_null());
    }
    return is_shared;
}

bool survey_nodes(Copies *copies, Submission *submission, SlurmRequest *request, const char *path,
                  char **note, Error *error) {
    json_auto_t *hosts = usable_hosts(request);
    if (json_object_size(hosts) > MOST_NODES)
        return true;
    copies_connect(copies, submission, hosts);
    copies_look(copies, path);
    if (!signals_none_caught(error))
        return false;
    Agents *agents = &copies->agents;
    json_t *holders = json_object_get(submission->record, "holders");
    bool is_shared = find_holders(agents, holders);
    for (int i = 0; i < agents->count; i++) {
        const Connection *agent = &agents->connections[i];
        json_t *node = json_object_get(hosts, agent->host);
        if (!agent->fault) {
            /* A power mode can take away cores that slurm.conf still counts. */
            if (agents->nodes[i].core_count < json_get_count(node, "cores"))
                json_set_count(node, "cores", agents->nodes[i].core_count);
        } else if (json_object_size(holders) > 0 ||
                   (agents->refused && agent->fault == FAULT_PROGRAM)) {
            AUTO_FREE char *why = text_format("it cannot be given the job: %s", agent->why.text);
            request_exclude(request, node, why);
        } else if (!is_shared && !*note) {
            *note = text_format("the job relies on the nodes sharing %s, since ssh failed: %s: %s",
                                submission->folder, agent->host, agent->why.text);
        }
    }
    return true;
}
