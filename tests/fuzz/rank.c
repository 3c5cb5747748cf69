/* What a rank tells its agent. The launcher must be able to read all that is passed on, and must
 * hear how a rank ended once it has said hello. */
#include "fuzz.h"

#include "agent/state.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

static void serve(const Run *run) {
    Agent agent = {.launcher = fuzz_open_channel("/dev/null", "passed-on"),
                   .folder = (char[]){"published"},
                   .listener = -1,
                   .run = {.active = true, .orders = orders_create(run, NULL)}};
    mkdir(agent.folder, 0700);
    fuzz_write("published/s", "abc", 3);
    LIST_ADD(agent.run.clients,
             (Client){.channel = fuzz_open_channel("said", "/dev/null"), .rank = NONE});
    while (agent.run.clients.count > 0)
        clients_pump(&agent);
    Error error;
    while (!outbox_is_empty(&agent.run.published))
        outbox_pump(&agent.run.published, agent.launcher, &error);
    outbox_free(&agent.run.published);
    clients_free(&agent);
    orders_free(&agent.run.orders);
    channel_close(agent.launcher);
}

typedef struct {
    bool done, fault;
} Heard;

static Heard listen_as_launcher(void) {
    Channel *channel = fuzz_open_channel("passed-on", "/dev/null");
    while (!channel_ended(channel))
        channel_pump(channel);
    Heard heard = {false, false};
    const char *data;
    for (json_t *message; (message = channel_next(channel, &data)); json_decref(message)) {
        Chunk chunk;
        Event event;
        Error error;
        if (chunk_read(&chunk, message, data))
            continue;
        REQUIRE(event_load(&event, message, data, &error));
        /* The others would pass for the agent's own word. */
        REQUIRE(event.event >= EVENT_STARTED || event.event == EVENT_FAULT ||
                event.event == EVENT_RSH);
        heard.done = heard.done || event.event == EVENT_DONE;
        heard.fault = heard.fault || event.event == EVENT_FAULT;
        event_free(&event);
    }
    channel_close(channel);
    return heard;
}

bool fuzz_rank(const char *bytes, size_t size) {
    /* Events name files to move, and those must stay in the scratch folder. */
    if (memmem(bytes, size, "..", 2) || memmem(bytes, size, "\\u002", 5))
        return false;
    AUTO_RESULT Result plan = fuzz_plan_text("{workload: pi, device: cpu, ranks: 2}");
    fuzz_write("said", bytes, size);
    serve(plan.runs.items);
    const Heard heard = listen_as_launcher();
    REQUIRE(heard.done || heard.fault ||
            !text_starts_with(bytes, "{\"event\":\"hello\",\"rank\":0}\n"));
    return heard.done && !heard.fault;
}
