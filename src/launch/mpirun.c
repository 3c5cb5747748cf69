#include "launch/mpirun.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool lists(const json_t *words, const char *word) {
    for (size_t i = 0; i < json_array_size(words); i++)
        if (text_equal(json_string_value(json_array_get(words, i)), word))
            return true;
    return false;
}

static const json_t *user_options(const Agents *agents) {
    return json_object_get(agents->cluster->settings, "mpirun_options");
}

static bool user_sets(const Agents *agents, const char *name) {
    AUTO_FREE char *variable = text_format("OMPI_MCA_%s", name);
    return getenv(variable) || lists(user_options(agents), name) ||
           lists(agents->nodes[0].user_mpi_settings, name);
}

static void add_words(json_t *argv, json_t *words) {
    json_array_extend(argv, words);
    json_decref(words);
}

static void add_parameter(json_t *argv, const char *name, const char *value) {
    add_words(argv, json_pack("[sss]", "--mca", name, value));
}

static void add_default(const Agents *agents, json_t *argv, const char *name, const char *value) {
    if (!user_sets(agents, name))
        add_parameter(argv, name, value);
}

static void add_settings(const Agents *agents, const Run *run, json_t *argv) {
    bool several_nodes = run->settings.nodes > 1;
    /* Looking for InfiniBand and the like is most of Open MPI's start-up time. */
    add_default(agents, argv, "pml", "ob1");
    add_default(agents, argv, "btl", several_nodes ? "self,vader,tcp" : "self,vader");
    /* Otherwise it waits a second before each signal that it sends when a run fails. */
    add_default(agents, argv, "odls_base_sigkill_timeout", "0");
    if (run->cores_shared)
        add_default(agents, argv, "mpi_yield_when_idle", "1");
    if (several_nodes && agents->networks && !user_sets(agents, "btl_tcp_if_exclude"))
        add_default(agents, argv, "btl_tcp_if_include", agents->networks);
    if (several_nodes && agents->networks && !user_sets(agents, "oob_tcp_if_exclude"))
        add_default(agents, argv, "oob_tcp_if_include", agents->networks);
    add_parameter(argv, "plm_rsh_agent", REMOTE_SHELL_NAME);
    if (several_nodes) {
        add_parameter(argv, "plm_rsh_no_tree_spawn", "1");
        json_append_text(argv, "--leave-session-attached"); /* so that we hear daemons' errors */
    }
}

/* Addresses spare a name look-up. The program's path differs from node to node, but Debian 13's
 * mpirun crashes on `a : b`, so a shell takes it from each node's agent. */
static void add_ranks(const Agents *agents, const Run *run, json_t *argv) {
    AUTO_FREE char *hosts = text_format("localhost:%d", connection_ranks(agents->connections, run));
    for (int i = 1; i < run->settings.nodes; i++)
        text_append(&hosts, ",%s:%d", agents->connections[i].address,
                    connection_ranks(&agents->connections[i], run));
    add_words(argv,
              json_pack("[ssso]", "--host", hosts, "-np", json_sprintf("%d", run->ranks.count)));
    if (run->settings.nodes > 1)
        add_words(argv,
                  json_pack("[sss]", "/bin/sh", "-c", "exec \"$" PROGRAM_VARIABLE "\" _rank"));
    else
        add_words(argv, json_pack("[os]", json_text(agents->connections[0].program), "_rank"));
}

json_t *mpirun_command(const Agents *agents, const Run *run) {
    const char *mpirun = agents->nodes[0].mpirun;
    json_t *argv = json_pack("[sss]", mpirun ? mpirun : CLUSTERRUN_MPIRUN, "--allow-run-as-root",
                             "--oversubscribe");
    if (!lists(user_options(agents), "--bind-to"))
        add_words(argv, json_pack("[ss]", "--bind-to", "none")); /* ranks bind themselves */
    add_settings(agents, run, argv);
    /* Ranks are numbered host by host, even under a mapping of the user's. */
    const char *order = lists(user_options(agents), "--map-by") ? "--rank-by" : "--map-by";
    if (run->settings.nodes > 1 && !lists(user_options(agents), order))
        add_words(argv, json_pack("[ss]", order, "slot"));
    json_array_extend(argv, (json_t *)user_options(agents));
    add_ranks(agents, run, argv);
    return argv;
}

json_t *mpirun_environment(void) {
    json_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *copy = text_copy(*entry);
        char *value = copy, *name = strsep(&value, "=");
        if (text_starts_with(name, "OMPI_MCA_") || text_starts_with(name, "PMIX_MCA_") ||
            text_starts_with(name, "PRTE_MCA_"))
            json_set_text(variables, name, value);
    }
    return variables;
}
