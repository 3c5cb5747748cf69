#include "launch/restart.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/merge.h"

#include <stdlib.h>

#define OR_AFRESH "or start it afresh with restart=false"

/* One that was cut short while it was given its files holds only copies, perhaps not all. */
static int latest_attempt(const Run *run) {
    for (int i = attempts_present(run) - 1; i >= 0; i--) {
        const EarlierAttempt *attempt = &run->earlier_attempts.items[i];
        if (attempt->partial != NO && (attempt->files || attempt->files_left))
            return i;
    }
    return NONE;
}

bool restart_find(Restart *restart, const Agents *agents, RunFiles files, Error *error) {
    int latest = latest_attempt(files.run), nodes = files.run->settings.nodes;
    if (latest == NONE)
        return true;
    const EarlierAttempt *attempt = &files.run->earlier_attempts.items[latest];
    int old_nodes = (int)json_array_size(attempt->hosts);
    if (attempt->files_left)
        return fail(error,
                    "it cannot go on without the files that it left on %s; bring them with "
                    "'clusterrun fetch' and resume again, " OR_AFRESH,
                    json_object_iter_key(json_object_iter(attempt->files_left)));
    if (old_nodes != nodes)
        return fail(error,
                    "the files that it left are of %d node%s, and it now has %d; resume it on as "
                    "many, " OR_AFRESH,
                    old_nodes, text_plural(old_nodes), nodes);
    const char *head = NULL;
    FOR_EACH_AGENT (agent, agents)
        head = agent->local ? agent->host : head;
    restart->folder = attempts_folder(files, latest);
    restart->by_node = merge_undo(files, latest, head, error);
    return restart->by_node != NULL;
}

static void send_entry(const Restart *restart, Connection *agent, const char *name_there,
                       const json_t *name) {
    AUTO_FREE char *path = text_format("%s/%s", restart->folder, json_string_value(name));
    outbox_add_entry(&agent->outbox, path, name_there);
}

/* Folders come last and deepest first, so that read-only ones get their modes in the end. */
void restart_send(const Restart *restart, Connection *agent, int node) {
    json_t *given = json_array_get(restart->by_node, (size_t)node), *name;
    LIST(const char *) folders = {0};
    const char *name_there;
    json_object_foreach (given, name_there, name) {
        if (text_ends_with(name_there, "/"))
            LIST_ADD(folders, name_there);
        else
            send_entry(restart, agent, name_there, name);
    }
    while (folders.count-- > 0)
        send_entry(restart, agent, folders.items[folders.count],
                   json_object_get(given, folders.items[folders.count]));
    free(folders.items);
}

void restart_free(Restart *restart) {
    free(restart->folder);
    json_decref(restart->by_node);
    *restart = (Restart){0};
}
