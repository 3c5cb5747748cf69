/* What the launcher sends to an agent: requests, files, and streams for subagents. Requests are
 * read, but not carried out, since they name commands to run. */
#include "fuzz.h"

#include "base/streams.h"
#include "base/transfer.h"
#include "base/tree.h"
#include "protocol/requests.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT "above/folder"

static bool take_file(Inbox *inbox, Chunk *chunk) {
    /* Should a guard fail, links and one step up still lead only into the scratch folder. */
    const char *up = strstr(chunk->file, "..");
    if (up && strstr(up + 1, ".."))
        return false;
    if (S_ISLNK(chunk->mode))
        chunk->data = "..", chunk->size = 2;
    chunk->mode |= chunk->mode ? S_IRWXU : 0; /* so that it can be listed */
    Error error = {""};
    const bool ok = inbox_take_entry(inbox, chunk, ROOT, &error);
    REQUIRE(ok || *error.text);
    return ok;
}

static bool take_request(const json_t *message) {
    AgentRequest request = {0};
    Error error = {""};
    if (!schema_load(&protocol_request_schema, &request, message, &error)) {
        REQUIRE(*error.text && !request.verb);
        return false;
    }
    fuzz_send(&orders_schema, &request.orders, &(Orders){0}); /* as to a rank */
    schema_free(&protocol_request_schema, &request);
    return true;
}

static void require_all_inside(void) {
    Error error;
    json_auto_t *names = tree_list("above", SIZE_MAX, &error);
    REQUIRE(json_array_size(names) > 0);
    for (size_t i = 0; i < json_array_size(names); i++)
        REQUIRE(strncmp(json_string_value(json_array_get(names, i)), "folder/", 7) == 0);
}

bool fuzz_requests(const char *bytes, size_t size) {
    Error error;
    folder_remove("above");
    REQUIRE(folder_make(ROOT, &error));
    fuzz_write("sent", bytes, size);
    Channel *launcher = fuzz_open_channel("sent", "/dev/null");
    Streams streams = {0};
    Inbox inbox = {0};
    const int subagent = streams_add(&streams, 1, &error);
    while (!channel_ended(launcher))
        channel_pump(launcher);
    bool ok = true;
    const char *data;
    for (json_t *message; (message = channel_next(launcher, &data)); json_decref(message)) {
        Chunk chunk;
        if (streams_take(&streams, message, data))
            streams_pump(&streams, launcher);
        else
            ok &= chunk_read(&chunk, message, data) ? take_file(&inbox, &chunk)
                                                    : take_request(message);
    }
    inbox_free(&inbox);
    streams_free(&streams);
    close(subagent);
    channel_close(launcher);
    require_all_inside();
    return ok;
}
