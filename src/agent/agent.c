#include "agent/agent.h"

#include "agent/state.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "node/memory.h"
#include "node/probe.h"
#include "protocol/folders.h"
#include "result/result.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool probe(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent;
    Node node;
    if (!probe_this_machine(&node, request->gpus, error))
        return false;
    if (request->mpirun)
        probe_mpirun_version(&node);
    node_free(&reply->node);
    reply->node = node;
    return true;
}

static bool describe_status(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)request, (void)error;
    node_status_read(&reply->status);
    return true;
}

static bool claim(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    reply->have = claims_take(&agent->claim, &request->claim, request->insists, &reply->claims);
    reply->memory_available = node_memory_available();
    return true;
}

static bool prepare(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    return cache_check(agent, request, reply, error) &&
           supervise_prepare(agent, request, reply, error);
}

static bool stop(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    bool ok = supervise_stop(agent, request, reply, error);
    Error unused; /* the launcher judges the changes */
    cache_check(agent, request, reply, &unused);
    return ok;
}

static Handler *const handlers[] = {
    [DO_PROBE] = probe,
    [DO_LISTEN] = tcp_listen,
    [DO_CONNECT] = tcp_connect,
    [DO_SEND] = tcp_send,
    [DO_RECEIVE] = tcp_receive,
    [DO_CHECKUP] = checkup,
    [DO_STATUS] = describe_status,
    [DO_EXEC] = supervise_exec,
    [DO_CLAIM] = claim,
    [DO_OFFER] = cache_offer,
    [DO_SYNC] = cache_sync,
    [DO_JOB_QUERY] = jobs_query,
    [DO_JOB_KEEP] = jobs_keep,
    [DO_JOB_SEND] = jobs_send,
    [DO_JOB_DROP] = jobs_drop,
    [DO_PREPARE] = prepare,
    [DO_MPIRUN] = supervise_mpirun,
    [DO_DAEMON] = supervise_daemon,
    [DO_SUBAGENT] = subagents_spawn,
    [DO_ARRIVED] = clients_confirm_arrival,
    [DO_DISMISS] = clients_dismiss,
    [DO_INPUT] = input_take,
    [DO_STOP] = stop,
    [DO_LOOK] = workspace_look,
    [DO_WORKSPACE] = workspace_create,
    [DO_READY] = workspace_ready,
    [DO_GATHER] = workspace_gather,
    [DO_DISCARD] = workspace_discard,
};

static void report_fault(Agent *agent, const Error *error) {
    event_send(agent->launcher, EVENT(EVENT_FAULT, .rank = NONE, .text = error->text));
}

static void handle_request(Agent *agent, const AgentRequest *request) {
    Error error;
    Reply reply;
    schema_init(&reply_schema, &reply);
    if (!handlers[request->verb](agent, request, &reply, &error))
        text_set(&reply.error, error.text);
    if (request->verb < DO_MPIRUN || request->verb > DO_INPUT) {
        json_auto_t *saved = schema_save(&reply_schema, &reply);
        outbox_add_message(&agent->outbox, event_json(EVENT(EVENT_REPLY, .reply = saved)));
    } else if (reply.error) {
        report_fault(agent, &error);
    }
    schema_free(&reply_schema, &reply);
}

static void handle_message(Agent *agent, const json_t *message, const char *data) {
    Chunk chunk;
    AgentRequest request = {0};
    Error error;
    if (streams_take(&agent->subagents, message, data))
        return;
    if (chunk_read(&chunk, message, data))
        (agent->workspace.unready ? workspace_store : cache_store)(agent, &chunk);
    else if (!schema_load(&protocol_request_schema, &request, message, &error))
        report_fault(agent, &error);
    request.data = data;
    request.bytes = channel_data_size(message);
    if (request.verb)
        handle_request(agent, &request);
    schema_free(&protocol_request_schema, &request);
}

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
        handle_message(agent, message, data);
    supervise_pump(agent);
    streams_pump(&agent->subagents, agent->launcher);
    Error error;
    while (!outbox_pump(&agent->outbox, agent->launcher, &error))
        report_fault(agent, &error);
}

static bool has_room(const char *folder) {
    enum { ENOUGH_BYTES = 32 << 20 }; /* Open MPI keeps a few MiB there for each run */
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 &&
           (double)disk.f_bavail * (double)disk.f_frsize >= ENOUGH_BYTES;
}

/* In the first place with room or, failing that, the first at all. The folder goes on the PATH and
 * holds sockets, so its path must be short, with no colon. */
static bool make_scratch(Scratch *scratch, Error *error) {
    const char *own = getenv("TMPDIR");
    bool usable = own && own[0] == '/' && strlen(own) < 32 && !strchr(own, ':');
    const char *const places[] = {usable ? own : "/tmp", "/tmp", "/var/tmp", "/dev/shm"};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < LENGTH(places); i++)
            if ((pass > 0 || has_room(places[i])) && scratch_make(scratch, places[i], error))
                return true;
    return false;
}

static bool start_up(Agent *agent, Error *error) {
    if (!make_scratch(&agent->scratch, error))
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
    event_send(agent, EVENT(EVENT_RSH, .address = address, .command = line));
    channel_drain(agent, SILENCE_SECONDS);
    channel_close(agent);
    return EXIT_OK;
}
