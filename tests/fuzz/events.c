/* What an agent tells the launcher during a run of two ranks, through to the saved result. The case
 * is sent a paragraph at a time. If it starts with "command", the run is of an external program. */
#include "fuzz.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "launch/launch.h"
#include "result/result.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 4096 }; /* what any pipe holds */

static struct {
    const char *next, *end;
    int pipe;
} agent = {.pipe = -1};

/* The linker puts this in the place of poll(), so the agent speaks just when the launcher waits,
 * and nothing depends on timing. */
int speak(struct pollfd *watch, nfds_t count, int milliseconds) __asm__("__wrap_poll");
int speak(struct pollfd *watch, nfds_t count, int milliseconds) {
    (void)watch, (void)count, (void)milliseconds;
    size_t left = (size_t)(agent.end - agent.next);
    const char *gap = memmem(agent.next, left, "\n\n", 2);
    size_t size = gap ? (size_t)(gap + 2 - agent.next) : left;
    if (size > 0) {
        REQUIRE(write(agent.pipe, agent.next, size) == (ssize_t)size);
        agent.next += size;
    } else if (agent.pipe >= 0) {
        close(agent.pipe);
        agent.pipe = -1;
    }
    return 0;
}

static void follow_run(Run *run, const char *bytes, size_t size) {
    json_auto_t *hosts = json_pack("{sn}", "n1");
    Cluster cluster = {.source = "cluster", .hosts = hosts};
    Agents agents = agents_create(&cluster);
    int ends[2];
    REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
    agent.next = bytes, agent.end = bytes + size, agent.pipe = ends[1];
    agents.connections[0].channel = channel_open(ends[0], -1);
    agents.connections[0].errors = channel_open(open("/dev/null", O_RDONLY | O_CLOEXEC), -1);
    text_set(&agents.connections[0].program, "clusterrun");
    AUTO_FREE char *folder = path_absolute(NULL, "out");
    launch_run(&agents, &(ActiveRun){.run = run,
                                     .folder = folder,
                                     .log_path = "out/logs/001.log",
                                     .files = {run, folder, 0}});
    agents_free(&agents);
    if (agent.pipe >= 0)
        close(agent.pipe);
    folder_remove(folder);
}

bool fuzz_events(const char *bytes, size_t size) {
    /* Events name files to write, and those must stay in the scratch folder. */
    if (size > MOST_BYTES || memmem(bytes, size, "..", 2) || memmem(bytes, size, "\\u002", 5))
        return false;
    AUTO_RESULT Result result = fuzz_plan_text(
        text_starts_with(bytes, "command")
            ? "{workload: command, device: cpu, ranks: 2, command: a, metrics: {m: (.)}, "
              "series: {s: (.)(.)}, expect: b}"
            : "{workload: pi, device: cpu, ranks: 2}");
    Run *run = result.runs.items;
    follow_run(run, bytes, size);
    REQUIRE(run->status == STATUS_OK ? run->seconds.samples.count > 0
                                     : run->reason && !strstr(run->reason, "(null)"));
    Error error;
    result_conclude(&result, 0);
    REQUIRE(result_save(&result, ".", &error));
    AUTO_RESULT Result loaded = {0};
    REQUIRE(result_load(&loaded, ".", &error));
    return run->seconds.samples.count > 0;
}
