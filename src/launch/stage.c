#include "launch/stage.h"

#include "base/memory.h"
#include "base/text.h"

#include <sys/stat.h>

enum { DISK_SECONDS = 300 }; /* an SD card takes its time over a large file */

json_t *stage_file(Agents *agents, int count, const char *path, Error *error) {
    AUTO_FREE char *name = NULL;
    struct stat status = {0};
    stat(path, &status);
    for (Connection *agent = agents->connections; agent < agents->connections + count; agent++) {
        if (agent->local)
            continue;
        if (!name) {
            if (!(name = transfer_fingerprint(path, error)))
                return NULL;
            text_append(&name, "/%s", path_name(path));
        }
        connection_ask(agent,
                       json_pack("{ss so so sI}", "do", "offer", "name", json_text(name),
                                 "original", json_text(path), "size", (json_int_t)status.st_size),
                       DISK_SECONDS);
    }
    if (!agents_await(agents, error))
        return NULL;
    json_auto_t *paths = json_array();
    for (Connection *agent = agents->connections; agent < agents->connections + count; agent++) {
        json_append_text(paths, agent->local ? path : json_get_text(agent->reply, "path"));
        if (agent->local || json_get_flag(agent->reply, "have"))
            continue;
        outbox_add_file(&agent->outbox, path, name, false);
        connection_ask(agent, json_pack("{ss}", "do", "sync"), DISK_SECONDS);
    }
    return agents_await(agents, error) ? json_incref(paths) : NULL;
}
