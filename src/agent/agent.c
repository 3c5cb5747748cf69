#include "agent/agent.h"

#include "agent/state.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "node/probe.h"
#include "result/events.h"
#include "result/result.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool probe(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)agent;
    json_t *facts = probe_this_machine(json_get_flag(request, "gpus"), error);
    if (facts && json_get_flag(request, "mpirun"))
        probe_mpirun_version(facts);
    return json_object_set_new(reply, "facts", facts) == 0;
}

static const struct {
    const char *name;
    Handler *handle;
    bool replies;
} handlers[] = {
    {"probe", probe, true},
    {"listen", reach_listen, true},
    {"connect", reach_connect, true},
    {"send", link_send, true},
    {"receive", link_receive, true},
    {"checkup", checkup, true},
    {"offer", cache_offer, true},
    {"sync", cache_sync, true},
    {"job_look", jobs_look, true},
    {"job_keep", jobs_keep, true},
    {"job_send", jobs_send, true},
    {"job_drop", jobs_drop, true},
    {"prepare", supervise_prepare, true},
    {"mpirun", supervise_mpirun, false},
    {"daemon", supervise_daemon, false},
    {"stop", supervise_stop, true},
    {"workspace", workspace_create, true},
    {"gather", workspace_gather, true},
    {"discard", workspace_discard, true},
};

static void report_fault(Agent *agent, const Error *error) {
    channel_send(agent->launcher,
                 json_pack("{ss so}", "event", "fault", "text", json_text(error->text)));
}

static void handle(Agent *agent, const json_t *request) {
    for (size_t i = 0; i < LENGTH(handlers); i++) {
        if (!json_says(request, "do", handlers[i].name))
            continue;
        Error error;
        json_auto_t *reply = json_pack("{ss}", "event", "reply");
        bool ok = handlers[i].handle(agent, request, reply, &error);
        json_set_text(reply, "error", ok ? NULL : error.text);
        if (handlers[i].replies)
            outbox_add_message(&agent->outbox, json_incref(reply));
        else if (!ok)
            report_fault(agent, &error);
    }
}

static void take_turn(Agent *agent) {
    size_t count = 2 + supervise_watch_count(agent);
    AUTO_FREE struct pollfd *watch = memory_zeroed(count, sizeof *watch);
    channel_watch(agent->launcher, watch);
    supervise_watch(agent, watch + 2);
    poll(watch, count, 100);
    channel_pump(agent->launcher);
    const char *data;
    for (json_t *message; (message = channel_next(agent->launcher, &data)); json_decref(message)) {
        if (json_has(message, "file"))
            cache_store(agent, message, data);
        else
            handle(agent, message);
    }
    supervise_pump(agent);
    if (agent->folder && agent->run.request)
        workspace_keep_fresh(agent->folder);
    Error error;
    while (!outbox_pump(&agent->outbox, agent->launcher, &error))
        report_fault(agent, &error);
}

/* It goes on the PATH, and will hold sockets, whose paths cannot be long. */
static const char *place_for_scratch(void) {
    const char *temporary = getenv("TMPDIR");
    bool usable = temporary && temporary[0] == '/' && strlen(temporary) < 32 &&
                  !strchr(temporary, ':') && access(temporary, W_OK) == 0;
    return usable ? temporary : "/tmp";
}

static bool start_up(Agent *agent, Error *error) {
    if (!scratch_make(&agent->scratch, place_for_scratch(), error))
        return false;
    const char *name = path_name(agent->scratch.path);
    if ((agent->listener = local_socket_listen(name, error)) < 0)
        return false;
    agent->run_scratch = path_absolute(agent->scratch.path, "run");
    agent->folder = agent->cache ? text_format("%s/%s", agent->cache, name) : NULL;
    AUTO_FREE char *program = path_of_self(),
                   *shell = path_absolute(agent->scratch.path, REMOTE_SHELL_NAME);
    if (symlink(program, shell) != 0)
        return fail(error, "cannot make the link %s: %s", shell, strerror(errno));
    channel_send(agent->launcher,
                 json_pack("{ss so so}", "event", "hello", "program", json_text(program), "folder",
                           json_text(agent->folder)));
    channel_keep_alive(agent->launcher);
    return true;
}

/* On a cut network, sshd would sit on our dead connection for a quarter of an hour. */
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

int agent_main(const char *cache) {
    signals_catch();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Libraries print to standard output, so the channel moves out of their way. */
    Agent agent = {.launcher = channel_open(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
                                            fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)),
                   .cache = cache,
                   .port_listener = -1};
    dup2(STDERR_FILENO, STDOUT_FILENO);
    Error error;
    bool ok = start_up(&agent, &error), silent = false;
    if (!ok)
        fprintf(stderr, "%s\n", error.text);
    while (ok && !signals_caught() && !channel_ended(agent.launcher) && !silent) {
        take_turn(&agent);
        silent = channel_silence(agent.launcher) > SILENCE_SECONDS;
    }
    if (signals_caught())
        channel_send(agent.launcher,
                     json_pack("{ss si}", "event", "signal", "number", signals_caught()));
    supervise_end(&agent);
    inbox_free(&agent.inbox);
    outbox_free(&agent.outbox);
    scratch_remove(&agent.scratch);
    if (agent.folder && !workspace_is_awaited(agent.folder))
        folder_remove(agent.folder);
    if (cache && !signals_caught())
        cache_expire(cache);
    if (silent && cache)
        hang_up_login();
    channel_close(agent.launcher);
    free(agent.run_scratch);
    free(agent.folder);
    json_decref(agent.workspace);
    return ok ? EXIT_OK : EXIT_FAILED;
}

int agent_remote_shell_main(const char *socket, const char *address, char *const *command,
                            int words) {
    Error error;
    int fd = local_socket_connect(socket, &error);
    if (fd < 0) {
        fprintf(stderr, "clusterrun: %s\n", error.text);
        return EXIT_FAILED;
    }
    AUTO_FREE char *line = text_copy("");
    for (int i = 0; i < words; i++)
        text_append(&line, "%s ", command[i]); /* as ssh joins them */
    Channel *agent = channel_open(fd, fd);
    channel_send(agent, json_pack("{ss so so}", "event", "rsh", "address", json_text(address),
                                  "command", json_text(line)));
    channel_drain(agent, SILENCE_SECONDS);
    channel_close(agent);
    return EXIT_OK;
}
