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
                       REQUEST(DO_OFFER, .name = name, .original = path, .size = status.st_size),
                       DISK_SECONDS);
    }
    if (!agents_await(agents, error))
        return NULL;
    json_auto_t *paths = json_array();
    for (Connection *agent = agents->connections; agent < agents->connections + count; agent++) {
        json_append_text(paths, agent->local ? path : agent->reply.path);
        if (agent->local || agent->reply.have)
            continue;
        outbox_add_file(&agent->outbox, path, name, false);
        connection_ask(agent, REQUEST(DO_SYNC), DISK_SECONDS);
    }
    return agents_await(agents, error) ? json_incref(paths) : NULL;
}
