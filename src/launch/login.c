#include "launch/login.h"

#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

bool login_is_this_machine(const char *host) {
    const char *own = machine_name();
    size_t short_length = strcspn(own, ".");
    return text_equal(host, "localhost") || text_equal(host, "127.0.0.1") ||
           strcasecmp(host, own) == 0 ||
           (strlen(host) == short_length && strncasecmp(host, own, short_length) == 0);
}

static bool names_another_user(const char *name) {
    const struct passwd *us = strchr(name, '@') ? getpwuid(geteuid()) : NULL;
    AUTO_FREE char *ours = text_format("%s@", us ? us->pw_name : "");
    return strchr(name, '@') && !text_starts_with(name, ours);
}

void login_name_agent(Connection *agent, const char *name, const Cluster *cluster) {
    const char *host = hosts_without_user(name);
    const char *user = host != name ? NULL : json_get_text(cluster->settings, "user");
    agent->local =
        !cluster->in_allocation && login_is_this_machine(host) && !names_another_user(name);
    agent->host = text_copy(cluster->source ? host : machine_name());
    if (!agent->local && !cluster->in_allocation)
        agent->login = text_format("%s%s%s", user ? user : "", user ? "@" : "", name);
}

/* One line for sh, which says what the node is, receives the program unless it has it, and becomes
 * the agent. It holds nothing of the user's, and no single quote or '!', so any login shell passes
 * it on. The folder is per host, since nodes may share a home. */
static char *boot_script(Error *error) {
    static char fingerprint[64];
    struct stat program;
    if (!*fingerprint) {
        AUTO_FREE char *text = transfer_fingerprint(SELF, error);
        if (!text)
            return NULL;
        snprintf(fingerprint, sizeof fingerprint, "%s", text);
    }
    stat(SELF, &program);
    return text_format(
        "umask 077; c=$HOME/.cache/clusterrun/$(uname -n); d=$c/%s; p=$d/clusterrun; "
        "size=%lld; m=$(uname -m); have=false; "
        "test -x \"$p\" && test $(wc -c <\"$p\") = $size && have=true; echo; "
        "echo \"{\\\"event\\\":\\\"boot\\\",\\\"architecture\\\":\\\"$m\\\",\\\"have\\\":$have}\"; "
        "test \"$m\" = %s || exit; "
        "$have || { mkdir -p \"$d\" && head -c $size >\"$p.$$\" && "
        "test $(wc -c <\"$p.$$\") = $size && chmod +x \"$p.$$\" && mv \"$p.$$\" \"$p\" || "
        "{ rm -f \"$p.$$\"; exit 1; }; }; "
        "touch \"$d\"; exec \"$p\" _agent \"$c\"",
        fingerprint, (long long)program.st_size, machine_architecture());
}

/* ssh keeps the first value of an option, so users can change our time limits but not BatchMode. */
static json_t *ssh_command(const Connection *agent, const Cluster *cluster, const char *script) {
    json_t *argv = json_pack("[ssss]", "ssh", "-T", "-x", "-oBatchMode=yes");
    json_array_extend(argv, json_object_get(cluster->settings, "ssh_options"));
    json_auto_t *rest = json_pack("[sssssso]", "-oConnectTimeout=5", "-oServerAliveInterval=4",
                                  "-oServerAliveCountMax=3", "-oClearAllForwardings=yes", "--",
                                  agent->login, json_sprintf("exec sh -c '%s'", script));
    json_array_extend(argv, rest);
    return argv;
}

static json_t *srun_command(const Connection *agent, const json_t *srun_words, const char *script) {
    json_t *argv = json_pack("[ssssso]", "srun", "--nodes=1", "--ntasks=1", "--mpi=none",
                             "--chdir=/", json_sprintf("--nodelist=%s", agent->host));
    if (agent->slots)
        json_array_append_new(argv, json_sprintf("--cpus-per-task=%d", agent->slots));
    json_array_extend(argv, (json_t *)srun_words);
    json_auto_t *rest = json_pack("[sss]", "/bin/sh", "-c", script);
    json_array_extend(argv, rest);
    return argv;
}

/* As variables, because old versions of srun would refuse the options. An agent is one task with
 * all that the job has on its node, whatever layout of tasks the allocation was asked for with. */
static json_t *srun_environment(void) {
    static const char *const layout[] = {
        "SLURM_NTASKS",       "SLURM_NPROCS",   "SLURM_CPUS_PER_", "SLURM_TRES_",
        "SLURM_GPUS",         "SLURM_GPU_BIND", "SLURM_CPU_BIND",  "SLURM_MEM_BIND",
        "SLURM_DISTRIBUTION", "SLURM_HINT",     "SLURM_THREADS",   "SLURM_LABELIO",
        "SLURM_STDIN",        "SLURM_STDOUT",   "SLURM_STDERR",    "SRUN_"};
    json_t *changes = json_pack("{ss ss}", "SLURM_OVERLAP", "1", "SLURM_EXPORT_ENV", "ALL");
    for (size_t i = 0; i < LENGTH(layout); i++)
        process_unset_variables(changes, layout[i]);
    return changes;
}

static json_t *agent_command(const Connection *agent, const Cluster *cluster,
                             const json_t *srun_words, Error *error) {
    if (agent->local) {
        AUTO_FREE char *program = path_of_self();
        return json_pack("[os]", json_string_nocheck(program), "_agent");
    }
    AUTO_FREE char *script = boot_script(error);
    return !script        ? NULL
           : agent->login ? ssh_command(agent, cluster, script)
                          : srun_command(agent, srun_words, script);
}

void login_start(Connection *agent, const Cluster *cluster, const json_t *srun_words) {
    Error error;
    json_auto_t *argv = agent_command(agent, cluster, srun_words, &error);
    json_auto_t *environment = cluster->in_allocation ? srun_environment() : NULL;
    int in[2], out[2], err[2];
    if (!argv || pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)) {
        connection_lose(agent, FAULT_LOGIN, "%s", argv ? strerror(errno) : error.text);
        return;
    }
    agent->pid = process_spawn(&(Spawn){.argv = argv,
                                        .environment = environment,
                                        .input = in[0],
                                        .output = out[1],
                                        .errors = err[1]},
                               &error);
    close(in[0]);
    close(out[1]);
    close(err[1]);
    agent->channel = channel_open(out[0], in[1]);
    agent->errors = channel_open(err[0], -1);
    if (agent->pid < 0)
        connection_lose(agent, FAULT_LOGIN, "%s; install %s here", error.text,
                        agent->login ? "openssh-client" : "slurm-client");
}

bool login_continue(Connection *agent, const Event *boot) {
    if (!text_equal(boot->architecture, machine_architecture())) {
        connection_lose(agent, FAULT_PROGRAM,
                        "its architecture is %s, but this clusterrun is for %s; run the job from "
                        "one of the nodes, with nodes of one architecture",
                        boot->architecture, machine_architecture());
        return false;
    }
    Error error;
    size_t size;
    AUTO_FREE char *program = boot->have ? NULL : file_read(SELF, 1 << 30, &size, &error);
    if (program)
        channel_send_raw(agent->channel, program, size);
    else if (!boot->have)
        connection_lose(agent, FAULT_PROGRAM, "%s", error.text);
    return true;
}

static const struct {
    const char *sign;
    FaultKind kind;
    const char *cause, *remedy; /* HOST stands for the login */
} endings[] = {
    {"has changed and you have", FAULT_LOGIN, "its host key has changed",
     "if the board was flashed anew, run 'ssh-keygen -R HOST' and then 'ssh HOST' once"},
    {"Host key verification failed", FAULT_LOGIN, "its host key is unknown",
     "run 'ssh HOST' once, and accept the key"},
    {"Permission denied (", FAULT_LOGIN, "ssh wants a password",
     "run 'ssh-copy-id HOST' (after 'ssh-keygen', if you have no key), and check the cluster "
     "file's user"},
    {"command-line", FAULT_LOGIN, "ssh refuses its options",
     "make each word an item of ssh_options, as in [-p, 2222]"},
    {"Could not resolve", FAULT_LOGIN, "its name is unknown",
     "check the spelling, add it to /etc/hosts, or use its address"},
    {"Connection refused", FAULT_LOGIN, "no sshd answers",
     "install and start openssh-server there, and check that the name is not for loopback"},
    {"No route to host", FAULT_LOGIN, "it is off or unreachable", "check its power and cable"},
    {"Network is unreachable", FAULT_LOGIN, "it is unreachable",
     "check its address and our network"},
    {"timed out", FAULT_LOGIN, "it does not answer", "check its power, cable and firewall"},
    {"No space left", FAULT_DISK, "its disk is full",
     "free some space for ~/.cache/clusterrun and /tmp"},
    {"quota exceeded", FAULT_DISK, "its disk quota is used up",
     "free some space for ~/.cache/clusterrun"},
    {"mkdir:", FAULT_DISK, "~/.cache/clusterrun cannot be made",
     "give the account a writable home there"},
    {"libmpi", FAULT_PROGRAM, "our version of Open MPI is missing",
     "run 'sudo apt install openmpi-bin' there; all nodes need one JetPack"},
    {"shared libraries", FAULT_PROGRAM, "a library is missing",
     "run scripts/quickstart there once, or install the clusterrun package"},
    {"' not found (required by", FAULT_PROGRAM, "its libraries are older than ours",
     "build clusterrun on the oldest node; all nodes need one JetPack"},
};

static char *with_login(const char *remedy, const Connection *agent) {
    char *text = text_copy("");
    for (const char *mark; (mark = strstr(remedy, "HOST")); remedy = mark + strlen("HOST"))
        text_append(&text, "%.*s%s", (int)(mark - remedy), remedy,
                    agent->login ? agent->login : agent->host);
    text_append(&text, "%s", remedy);
    return text;
}

void login_explain_end(Connection *agent) {
    const char *words = agent->stderr_tail ? agent->stderr_tail : "the connection closed";
    if (agent->program && agent->local) {
        connection_lose(agent, FAULT_LOST,
                        "the agent on this machine has gone (%s); it was killed, or clusterrun was "
                        "suspended for more than %d s",
                        words, SILENCE_SECONDS);
        return;
    }
    if (agent->program) {
        connection_lose(agent, FAULT_LOST, "the node is lost (%s); check its power and network",
                        words);
        return;
    }
    for (size_t i = 0; i < LENGTH(endings); i++) {
        AUTO_FREE char *remedy = with_login(endings[i].remedy, agent);
        if (strstr(words, endings[i].sign))
            connection_lose(agent, endings[i].kind, "%s (%s); %s", endings[i].cause, words, remedy);
    }
    connection_lose(agent, FAULT_LOGIN,
                    "the agent did not start (%s); check that a plain command runs there", words);
}
