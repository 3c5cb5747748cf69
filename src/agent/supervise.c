/* Starts, watches and ends a run's processes on this node. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "node/topology.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long processes get to end by themselves, and mpirun to say why a rank died. */
#define GRACE_SECONDS 1.5

enum { MOST_BACKLOG = 1 << 20 };

static json_t *base_environment(const Agent *agent) {
    const char *path = getenv("PATH");
    AUTO_FREE char *with_scratch =
        text_format("%s:%s", path ? path : "/usr/bin:/bin", agent->scratch.path);
    json_t *changes = json_object();
    json_set_text(changes, "TMPDIR", agent->run_scratch);
    json_set_text(changes, "PATH", with_scratch);
    json_set_text(changes, AGENT_VARIABLE, path_name(agent->scratch.path));
    AUTO_FREE char *program = path_of_self();
    json_set_text(changes, PROGRAM_VARIABLE, program);
    topology_skip_extras(changes);
    /* Seeing Slurm, Open MPI would start its daemons by srun, where we could not end them. */
    process_unset_variables(changes, "SLURM_");
    json_object_del(changes, "SLURM_CONF");
    return changes;
}

static bool begin(Agent *agent, Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", strerror(errno));
    agent->run = (Supervision){
        .active = true, .output = channel_open(ends[0], -1), .output_writer = ends[1]};
    return true;
}

bool supervise_prepare(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    supervise_end(agent);
    tcp_stop_listening(agent);
    Supervision *run = &agent->run;
    if (!begin(agent, error))
        return false;
    run->environment = base_environment(agent);
    schema_copy(&orders_schema, &run->orders, &request->orders);
    json_set_text(run->environment, EXTERNAL_VARIABLE,
                  settings_workload(&run->orders.settings)->program ? "1" : NULL);
    Error unused;
    scratch_make(&run->shared_memory, "/dev/shm", &unused);
    if (!folder_make(agent->run_scratch, error))
        return false;
    if (agent->folder) {
        folder_remove(agent->folder);
        if (!folder_make(agent->folder, error))
            return false;
    }
    json_object_update(run->environment, run->orders.variables);
    if (!input_open(agent, error) ||
        !limits_arrange(&run->orders, run->environment, reply, error) ||
        !preload_arrange(&request->endpoint, run->environment, error))
        return false;
    const Sharing sharing = run->orders.settings.sharing;
    reply->mps_failed = sharing != SHARING_UNSET &&
                        !gpu_arrange_sharing(&run->gpu_server, sharing == SHARING_MPS,
                                             agent->run_scratch, run->environment, error);
    if (!reply->mps_failed)
        run->sampler = sampler_start(run->orders.seats);
    return !reply->mps_failed;
}

static pid_t start(Agent *agent, const json_t *argv, Error *error) {
    Supervision *run = &agent->run;
    return process_spawn(&(Spawn){.argv = argv,
                                  .environment = run->environment,
                                  .folder = agent->scratch.path,
                                  .output = run->output_writer,
                                  .errors = run->output_writer,
                                  .signal_when_we_die = SIGKILL},
                         error);
}

bool supervise_mpirun(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    json_object_update(agent->run.environment, request->environment);
    json_object_update(agent->run.environment, agent->run.orders.variables);
    return (agent->run.starter = start(agent, request->argv, error)) > 0;
}

/* If the user's login shell is a C shell, Open MPI writes the command in its syntax. */
bool supervise_daemon(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    const struct passwd *user = getpwuid(getuid());
    const char *shell = user && text_ends_with(user->pw_shell, "csh") ? user->pw_shell : "/bin/sh";
    json_auto_t *argv = json_pack("[sss]", shell, "-c", request->command);
    return !agent->run.active || (agent->run.starter = start(agent, argv, error)) > 0;
}

/* In the home folder, as after a login. */
bool supervise_exec(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    supervise_end(agent);
    if (!begin(agent, error))
        return false;
    Supervision *run = &agent->run;
    const char *home = getenv("HOME");
    run->is_exec = true;
    mode_t ours = umask((mode_t)request->umask);
    pid_t pid = process_spawn(&(Spawn){.argv = request->argv,
                                       .folder = home && access(home, X_OK) == 0 ? home : "/",
                                       .output = run->output_writer,
                                       .errors = run->output_writer},
                              error);
    umask(ours);
    close(run->output_writer); /* so that a last line needs no newline */
    run->output_writer = -1;
    run->starter = pid > 0 ? pid : 0;
    return pid > 0;
}

size_t supervise_watch_count(const Agent *agent) {
    return 4 + 2 * (size_t)agent->run.clients.count;
}

/* Back-pressure: ranks and mpirun are not read while the queue to the launcher is full. */
bool supervise_has_room(const Agent *agent) {
    return channel_backlog(agent->launcher) < MOST_BACKLOG;
}

static bool may_read_output(const Agent *agent) {
    return agent->run.output && supervise_has_room(agent);
}

void supervise_watch(const Agent *agent, struct pollfd *watch) {
    watch[0] = (struct pollfd){.fd = agent->listener, .events = POLLIN};
    channel_watch(may_read_output(agent) ? agent->run.output : NULL, watch + 1);
    watch[3] = input_watch(agent);
    for (int i = 0; i < agent->run.clients.count; i++)
        channel_watch(supervise_has_room(agent) ? agent->run.clients.items[i].channel : NULL,
                      watch + 4 + 2 * i);
}

static void forward_output(Agent *agent) {
    channel_pump(agent->run.output);
    for (const char *line; (line = channel_next_line(agent->run.output));)
        event_send(agent->launcher, EVENT(EVENT_LOG, .text = line));
}

/* As a subreaper, we also reap orphans. False when we have no children at all. */
static bool reap(Agent *agent) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != agent->run.starter)
            continue;
        agent->run.starter = 0;
        forward_output(agent);
        event_send(agent->launcher, EVENT(EVENT_EXITED, .status = process_exit_code(status)));
    }
    return pid == 0;
}

void supervise_pump(Agent *agent) {
    if (supervise_has_room(agent))
        clients_pump(agent);
    if (may_read_output(agent))
        forward_output(agent);
    reap(agent);
    input_pump(agent);
    clients_report_progress(agent);
    Error error;
    if (!outbox_pump(&agent->run.published, agent->launcher, &error))
        agent_report_fault(agent, &error);
}

/* Sends the signal again and again, since a dying process may just have forked. */
static void signal_until_gone(Agent *agent, int signal, pid_t spared, double seconds) {
    for (double end = clock_now() + seconds; clock_now() < end; clock_sleep(0.002)) {
        clients_pump(agent);
        if (supervise_has_room(agent))
            forward_output(agent);
        bool may_kill = signal == 0 && agent->run.disposable && !clients_are_terminating(agent);
        if (may_kill || !reap(agent) || process_signal_descendants(signal, spared) == 0)
            break;
    }
}

static void end_processes(Agent *agent) {
    Supervision *run = &agent->run;
    if (run->is_exec) { /* sudo passes this on, as it could not SIGKILL */
        process_signal_descendants(SIGTERM, 0);
        run->disposable = false;
    }
    clients_pump(agent); /* for a fault that is already on its way */
    clients_terminate(agent);
    signal_until_gone(agent, 0, run->gpu_server.control, GRACE_SECONDS);
    signal_until_gone(agent, SIGKILL, run->gpu_server.control, 0.5);
    gpu_stop_sharing(&run->gpu_server);
    signal_until_gone(agent, SIGKILL, 0, 0.5);
    reap(agent);
}

void supervise_end(Agent *agent) {
    Supervision *run = &agent->run;
    if (!run->active)
        return;
    if (!run->is_exec || run->starter)
        end_processes(agent);
    clients_free(agent);
    outbox_free(&run->published);
    sampler_free(run->sampler);
    channel_close(run->input);
    channel_close(run->output);
    if (run->output_writer >= 0)
        close(run->output_writer);
    folder_remove(agent->run_scratch);
    scratch_remove(&run->shared_memory);
    orders_free(&run->orders);
    json_decref(run->environment);
    *run = (Supervision){0};
}

bool supervise_stop(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    sampler_finish(agent->run.sampler, &reply->sensors);
    agent->run.disposable = request->disposable;
    supervise_end(agent);
    size_t i;
    json_t *name;
    json_array_foreach (request->collect, i, name) {
        AUTO_FREE char *path =
            text_format("%s/%s", agent->workspace.folder, json_string_value(name));
        if (access(path, F_OK) == 0)
            outbox_add_file(&agent->outbox, path, json_string_value(name), false);
    }
    workspace_free(&agent->workspace);
    return true;
}
