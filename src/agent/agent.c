#include "agent/agent.h"

#include "agent/state.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "protocol/folders.h"
#include "result/result.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void poll_once(Agent *agent) {
    size_t own = 2 + supervise_watch_count(agent), count = own + (size_t)agent->subagents.count;
    AUTO_FREE struct pollfd *watch = memory_zeroed(count, sizeof *watch);
    channel_watch(agent->launcher, watch);
    supervise_watch(agent, watch + 2);
    streams_watch(&agent->subagents, agent->launcher, watch + own);
    poll(watch, count, 100);
    channel_pump(agent->launcher);
    const char *data;
    for (json_t *message; (message = channel_next(agent->launcher, &data)); json_decref(message))
        requests_handle(agent, message, data);
    supervise_pump(agent);
    streams_pump(&agent->subagents, agent->launcher);
    Error error;
    while (!outbox_pump(&agent->outbox, agent->launcher, &error))
        agent_report_fault(agent, &error);
}

static bool start_up(Agent *agent, Error *error) {
    if (!scratch_make_temporary(&agent->scratch, error))
        return false;
    const char *name = path_name(agent->scratch.path);
    if ((agent->listener = local_socket_listen(name, error)) < 0)
        return false;
    agent->run_scratch = path_absolute(agent->scratch.path, "run");
    Error full; /* files can still be fetched from a disk that is */
    if (agent->cache)
        agent->folder =
            path_absolute(scratch_make(&agent->on_disk, agent->cache, &full) ? agent->on_disk.path
                                                                             : agent->scratch.path,
                          "published");
    AUTO_FREE char *program = path_of_self(),
                   *shell = path_absolute(agent->scratch.path, REMOTE_SHELL_NAME);
    if (symlink(program, shell) != 0)
        return fail(error, "cannot make the link %s: %s", shell, strerror(errno));
    event_send(agent->launcher, EVENT(EVENT_HELLO, .program = program, .folder = agent->folder,
                                      .cache = agent->cache));
    channel_keep_alive(agent->launcher);
    return true;
}

/* Ends our own sshd session, which on a cut network would linger for a quarter of an hour. */
static void hang_up_login(void) {
    int count, siblings = 0;
    ProcessInfo parent;
    AUTO_FREE ProcessInfo *all = process_list(&count);
    for (int i = 0; i < count; i++)
        siblings += all[i].parent == getppid();
    if (siblings == 1 && process_describe(getppid(), &parent) &&
        text_starts_with(parent.name, "sshd"))
        kill(parent.pid, SIGTERM);
}

int agent_main(const char *cache, bool is_subagent) {
    signals_enforce();
    signals_catch();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Libraries print to standard output, so the channel moves out of their way. */
    Agent agent = {.launcher = channel_open(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
                                            fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)),
                   .cache = cache};
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int hold = cache ? cache_hold(cache) : -1;
    Error error;
    bool ok = start_up(&agent, &error), silent = false;
    int status = ok ? EXIT_OK : agent.scratch.path ? EXIT_FAILED : EXIT_NO_FOLDER;
    if (!ok)
        fprintf(stderr, "%s\n", error.text);
    while (ok && !signals_caught() && !channel_ended(agent.launcher) && !silent) {
        poll_once(&agent);
        /* A subagent leaves that to its parent, which closes the channel. */
        silent = !is_subagent && channel_silence(agent.launcher) > SILENCE_SECONDS;
    }
    if (signals_caught())
        event_send(agent.launcher, EVENT(EVENT_SIGNAL, .number = signals_caught()));
    agent.run.disposable = true;
    supervise_end(&agent);
    subagents_end(&agent);
    claims_release(&agent.claim);
    tcp_stop_listening(&agent);
    inbox_free(&agent.inbox);
    outbox_free(&agent.outbox);
    scratch_remove(&agent.scratch);
    workspace_free(&agent.workspace);
    scratch_remove(&agent.on_disk);
    if (cache && !signals_caught() && cache_is_ours_alone(hold))
        cache_expire(cache);
    if (silent && cache)
        hang_up_login();
    channel_close(agent.launcher);
    free(agent.run_scratch);
    free(agent.folder);
    return status;
}
