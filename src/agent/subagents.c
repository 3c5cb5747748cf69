/* In a concurrent sweep, each run has a subagent on each of its nodes: an agent like any other, but
 * our child, and reached through our channel. So a node still needs only one login or Slurm step.
 */
#include "agent/state.h"

#include "agent/agent.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"

#include <sys/wait.h>
#include <unistd.h>

enum { ENDING_SECONDS = 3 };

/* After a failure the stream closes, which is how the launcher hears of it. */
bool subagents_spawn(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    int socket = streams_add(&agent->subagents, request->stream_id, error);
    if (socket < 0)
        return false;
    AUTO_FREE char *program = path_of_self();
    json_auto_t *argv = json_pack("[os]", json_string_nocheck(program), SUBAGENT_ROLE);
    if (agent->cache)
        json_array_append_new(argv, json_string_nocheck(agent->cache));
    pid_t pid = process_spawn(
        &(Spawn){.argv = argv, .input = socket, .output = socket, .errors = STDERR_FILENO}, error);
    close(socket);
    agent->had_subagents = true;
    return pid > 0;
}

/* They need a moment to end their ranks, and Slurm would kill them once we have gone. */
void subagents_end(Agent *agent) {
    streams_free(&agent->subagents);
    double end = clock_now() + ENDING_SECONDS;
    while (agent->had_subagents && waitpid(-1, NULL, WNOHANG) >= 0 && clock_now() < end)
        clock_sleep(0.002);
}
