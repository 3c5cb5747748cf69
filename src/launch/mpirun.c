#include "launch/mpirun.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/mca.h"
#include "launch/owner_settings.h"

#include <string.h>
#include <unistd.h>

static bool lists(const json_t *words, const char *word) {
    for (size_t i = 0; i < json_array_size(words); i++)
        if (text_equal(json_string_value(json_array_get(words, i)), word))
            return true;
    return false;
}

static void add_words(json_t *argv, json_t *words) {
    json_array_extend(argv, words);
    json_decref(words);
}

static void add_parameters(json_t *argv, json_t *parameters) {
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value)
        if (json_is_string(value))
            add_words(argv, json_pack("[ssO]", "--mca", name, value));
}

/* Less the settings that we override, since mpirun refuses one that is given twice. */
static void add_owners_options(json_t *argv, const json_t *options, const json_t *parameters) {
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *name = owner_option_sets(options, i);
        if (name && json_object_get(parameters, name))
            i += 2;
        else
            json_array_append(argv, json_array_get(options, i));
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
    if (!lists(owner_options(agents), "--bind-to"))
        add_words(argv, json_pack("[ss]", "--bind-to", "none")); /* ranks bind themselves */
    json_auto_t *parameters = mca_parameters(agents, run->settings.nodes, run->cores_shared);
    add_parameters(argv, parameters);
    if (run->settings.nodes > 1)
        json_append_text(argv, "--leave-session-attached"); /* so that we hear daemons' errors */
    /* Ranks are numbered host by host, even under a mapping of the user's. */
    const char *order = lists(owner_options(agents), "--map-by") ? "--rank-by" : "--map-by";
    if (run->settings.nodes > 1 && !lists(owner_options(agents), order))
        add_words(argv, json_pack("[ss]", order, "slot"));
    add_owners_options(argv, owner_options(agents), parameters);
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
