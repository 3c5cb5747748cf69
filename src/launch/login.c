#include "launch/login.h"

#include "base/fingerprint.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "protocol/folders.h"
#include "spec/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

enum { EXIT_OF_SSH = 255 }; /* any other code is the remote command's */

static bool names_another_user(const char *name) {
    const struct passwd *us = strchr(name, '@') ? getpwuid(geteuid()) : NULL;
    AUTO_FREE char *ours = text_format("%s@", us ? us->pw_name : "");
    return strchr(name, '@') && !text_starts_with(name, ours);
}

/* ssh keeps the first value of an option, so a hostfile's port goes in front. The flags that would
 * cut ssh off from us cannot be undone by others, and are left out. */
static json_t *ssh_options(const Cluster *cluster, const char *host) {
    int64_t port = json_get_count(json_object_get(cluster->settings, CLUSTER_PORTS), host);
    json_t *options = json_array(), *word;
    if (port)
        json_array_append_new(options, json_sprintf("-oPort=%d", (int)port));
    size_t i;
    json_array_foreach (json_object_get(cluster->settings, "ssh_options"), i, word) {
        const char *text = json_string_value(word);
        if (!text_equal(text, "-n") && !text_equal(text, "-N") && !text_equal(text, "-f"))
            json_array_append(options, word);
    }
    return options;
}

void login_name_agent(Connection *agent, const char *name, const Cluster *cluster) {
    const char *host = hosts_without_user(name);
    const char *user = host != name ? NULL : json_get_text(cluster->settings, "user");
    agent->as_another_user = names_another_user(name);
    agent->local = !cluster->in_allocation && route_is_own_name(host) && !agent->as_another_user;
    agent->host = text_copy(cluster->source ? host : machine_name());
    if (agent->local || cluster->in_allocation)
        return;
    agent->login = text_format("%s%s%s", user ? user : "", user ? "@" : "", name);
    agent->route.options = ssh_options(cluster, host);
}

void login_locate(Connection *agent) {
    if (!agent->login || agent->route.settings)
        return;
    route_find(&agent->route, agent->login);
    agent->is_head = route_is_own_name(agent->host) || route_leads_here(&agent->route, agent->host);
    if (agent->is_head && !agent->as_another_user) {
        agent->local = true;
        free(agent->login);
        agent->login = NULL;
    }
}

/* One line for sh, which says what the node is, finds a folder (protocol/folders.h), receives the
 * program unless it is there, and becomes the agent. It holds nothing of the user's, and no single
 * quote or '!', so any login shell passes it on. Only writing shows whether a quota has room, so
 * the program may be asked for once for each folder, and is always read to its end. */
static char *boot_script(Error *error) {
    static char fingerprint[64];
    struct stat program;
    if (!*fingerprint) {
        AUTO_FREE char *text = fingerprint_read(SELF, error);
        if (!text)
            return NULL;
        snprintf(fingerprint, sizeof fingerprint, "%s", text);
    }
    stat(SELF, &program);
    return text_format(
        "umask 077; size=%lld; m=$(uname -m); n=$(uname -n); "
        "boot() { echo; "
        "echo \"{\\\"event\\\":\\\"boot\\\",\\\"architecture\\\":\\\"$m\\\",\\\"have\\\":$1}\"; }; "
        "whole() { test -x \"$1\" && test $(wc -c <\"$1\") = $size; }; "
        "receive() { mkdir -p \"$d\" && echo >\"$t\" && chmod +x \"$t\" && "
        "{ test -x \"$t\" || { echo \"$c is noexec\" >&2; false; }; } && boot false && "
        "head -c $size | { head -c $size >\"$t\"; wc -c >/dev/null; } && "
        "whole \"$t\" && mv \"$t\" \"$p\" || { rm -f \"$t\"; false; }; }; "
        "use() { c=$1/$n; d=$c/%s; p=$d/clusterrun; t=$p.$$; "
        "{ whole \"$p\" || receive; } && touch \"$d\" && "
        "echo \"" LOGIN_DONE_LINE "\" >&2 && exec \"$p\" _agent \"$c\"; }; "
        "boot true; test \"$m\" = %s || exit; "
        "use \"$HOME/" HOME_CACHE "\"; "
        "for b in " SPARE_PARENTS "; do b=$b/" SPARE_CACHE "$(id -u); mkdir -p $b || continue; "
        "if test -h $b; then false; else test -O $b; fi && use $b; done; exit %d",
        (long long)program.st_size, fingerprint, machine_architecture(), EXIT_NO_FOLDER);
}

/* OpenSSH knows these only from 8.7 on, so each is undone only where ssh says that it is set. */
static void undo_newer_settings(json_t *argv, const Route *route) {
    static const char *const needed[][2] = {
        {"sessiontype", "default"}, {"stdinnull", "no"}, {"forkafterauthentication", "no"}};
    for (size_t i = 0; i < LENGTH(needed); i++) {
        const char *value = route_setting(route, needed[i][0]);
        if (value && !text_equal(value, needed[i][1]))
            json_array_append_new(argv, json_sprintf("-o%s=%s", needed[i][0], needed[i][1]));
    }
}

/* ssh keeps the first value of an option, so ssh_options can change only those that follow it. All
 * come before ~/.ssh/config. We use a master connection that is open, but never become one: ending
 * it would end the user's other sessions. */
static json_t *ssh_command(const Connection *agent, const char *script) {
    json_t *argv = json_pack("[ssss]", "ssh", "-x", "-oBatchMode=yes", "-oRemoteCommand=none");
    undo_newer_settings(argv, &agent->route);
    json_array_extend(argv, agent->route.options);
    json_auto_t *rest =
        json_pack("[sssssssssso]", "-T", "-oConnectTimeout=5", "-oServerAliveInterval=4",
                  "-oServerAliveCountMax=3", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no",
                  "-oControlMaster=no", "-oLogLevel=ERROR", "--", agent->login,
                  json_sprintf("exec sh -c '%s'", script));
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

static json_t *agent_command(const Connection *agent, const json_t *srun_words, Error *error) {
    if (agent->local) {
        AUTO_FREE char *program = path_of_self();
        return json_pack("[os]", json_string_nocheck(program), "_agent");
    }
    AUTO_FREE char *script = boot_script(error);
    return !script        ? NULL
           : agent->login ? ssh_command(agent, script)
                          : srun_command(agent, srun_words, script);
}

void login_start(Connection *agent, const Cluster *cluster, const json_t *srun_words) {
    Error error;
    json_auto_t *argv = agent_command(agent, srun_words, &error);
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
    if (agent->pid >= 0)
        return;
    AUTO_FREE char *program = path_search(json_string_value(json_array_get(argv, 0)));
    if (program)
        connection_lose(agent, FAULT_LOGIN, "%s", error.text);
    else
        connection_lose(agent, FAULT_LOGIN, "%s; install %s here", error.text,
                        agent->login ? "openssh-client" : "slurm-client");
}

bool login_continue(Connection *agent, const Event *boot) {
    agent->booted = true;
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

/* The program is there, and did not start. All that it printed is the loader's, which tells its
 * failures apart only in words, and never translates them. */
static void explain_program_end(Connection *agent, const char *words) {
    if (strstr(words, "' not found (required by"))
        connection_lose(agent, FAULT_PROGRAM,
                        "its libraries are older than ours (%s); build clusterrun on the oldest "
                        "node; all nodes need one JetPack",
                        words);
    else if (!strstr(words, "error while loading shared libraries: "))
        connection_lose(agent, FAULT_PROGRAM,
                        "the program was copied, but does not start (%s); run scripts/quickstart "
                        "there once, and check the account's limits with 'ulimit -a'",
                        words);
    else if (strstr(words, "libmpi."))
        connection_lose(agent, FAULT_PROGRAM,
                        "our version of Open MPI is missing (%s); run 'sudo apt install "
                        "openmpi-bin' there; all nodes need one JetPack",
                        words);
    else
        connection_lose(agent, FAULT_PROGRAM,
                        "a library is missing (%s); run scripts/quickstart there once, or install "
                        "the clusterrun package",
                        words);
}

/* The cause follows from how far the start came, and from the exit code. */
static void explain_failed_start(Connection *agent, const char *words) {
    int status = process_wait(agent->pid, 2);
    if (status >= 0)
        agent->pid = 0;
    bool by_ssh = agent->login && status == EXIT_OF_SSH;
    if (status == EXIT_NO_FOLDER) {
        connection_lose(agent, FAULT_DISK,
                        "its disk is full, read-only or noexec wherever clusterrun can put its "
                        "files (%s); free some space for ~/" HOME_CACHE " and /tmp, or give the "
                        "account a home that can hold and run programs",
                        words);
    } else if (by_ssh && agent->booted) {
        connection_lose(agent, FAULT_LOGIN,
                        "the connection broke after the login (%s); check its power and network",
                        words);
    } else if (by_ssh) {
        agent->ssh_failed = true;
        connection_lose(agent, FAULT_LOGIN, "ssh cannot log in (%s); try 'ssh -v %s true'", words,
                        agent->login);
    } else if (agent->booted) {
        explain_program_end(agent, words);
    } else if (agent->login) {
        connection_lose(agent, FAULT_LOGIN,
                        "the login works, but runs no command (%s); make 'ssh %s echo ok' print "
                        "ok: check the account's shell and password expiry, ~/.bashrc, and any "
                        "forced command",
                        agent->stderr_tail || !agent->noise ? words : agent->noise, agent->login);
    } else {
        connection_lose(agent, FAULT_LOGIN,
                        "the agent did not start (%s); check that a plain command runs there",
                        words);
    }
}

void login_explain_end(Connection *agent) {
    const char *words = connection_stderr(agent);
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
    explain_failed_start(agent, words);
}
