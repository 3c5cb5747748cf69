/* Copies of submitted jobs' folders, each at CACHE/.jobs/TOKEN until it is fetched. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A cluster's head may be one of its nodes, and its agent has no cache. */
static char *copy_path(const Agent *agent, const AgentRequest *request, const char *inside) {
    AUTO_FREE char *copy = text_format(JOB_COPIES "/%s", request->token);
    AUTO_FREE char *cache = cache_holding(agent->cache ? agent->cache : agent->scratch.path, copy);
    return text_format("%s/%s/%s", cache, copy, inside);
}

bool jobs_query(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    AUTO_FREE char *attempt = copy_path(agent, request, request->attempt);
    reply->shares_folder = request->mark && access(request->mark, F_OK) == 0;
    reply->uid = geteuid();
    reply->attempt = json_load_file(attempt, 0, NULL);
    return true;
}

/* The program is not sent again: it is a hard link to this agent's file, which may expire first. */
bool jobs_keep(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    if (!cache_sync(agent, request, reply, error))
        return false;
    AUTO_FREE char *self = path_of_self();
    AUTO_FREE char *program = copy_path(agent, request, request->program);
    return link(self, program) == 0 ||
           fail(error, "cannot make the link %s: %s", program, strerror(errno));
}

static bool starts_with_any(const char *name, const json_t *starts) {
    for (size_t i = 0; i < json_array_size(starts); i++)
        if (text_starts_with(name, json_string_value(json_array_get(starts, i))))
            return true;
    return false;
}

bool jobs_send(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    AUTO_FREE char *folder = copy_path(agent, request, "");
    json_auto_t *files =
        access(folder, F_OK) == 0 ? tree_list(folder, SIZE_MAX, error) : json_array();
    json_auto_t *wanted = json_array();
    size_t i;
    json_t *file;
    json_array_foreach (files, i, file) {
        const char *name = json_string_value(file);
        AUTO_FREE char *path = text_format("%s%s", folder, name);
        struct stat status;
        bool unchanged =
            request->by_size && stat(path, &status) == 0 && status.st_size == request->unless_size;
        if (!unchanged && (starts_with_any(name, request->wanted) ||
                           (request->except && !starts_with_any(name, request->except))))
            json_array_append(wanted, file);
    }
    outbox_add_tree(&agent->outbox, folder, wanted, "");
    return files != NULL;
}

bool jobs_drop(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply, (void)error;
    AUTO_FREE char *folder = copy_path(agent, request, "");
    folder_remove(folder);
    return true;
}
