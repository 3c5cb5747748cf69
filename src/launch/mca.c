#include "launch/mca.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/owner_settings.h"
#include "node/interfaces.h"
#include "node/mpi_settings.h"

#include <string.h>
#include <unistd.h>

enum { DAEMON_PORTS = 100 };

/* Only the agents start daemons, and only the plan says where ranks go. Each of these is given
 * only where the owner has set it. An empty value would crash Open MPI 5, so our remote shell gets
 * an option, which it skips. */
static const struct {
    const char *name, *value;
} overrides[] = {
    {"plm", "^isolated,slurm,tm,lsf"},
    {"plm_rsh_args", "-T"},
    {"plm_ssh_args", "-T"},
    {"plm_ssh_agent", REMOTE_SHELL_NAME},
    {"orte_rsh_agent", REMOTE_SHELL_NAME},
    {"orte_default_hostfile", "/dev/null"},
    {"prte_default_hostfile", "/dev/null"},
    {"rmaps_base_no_oversubscribe", "0"},
    {"rmaps_base_no_schedule_local", "0"},
};

/* A distribution's own file has a few settings that only rule out exotic networks. */
static const char *users_value(const Agents *agents, int node, const char *name) {
    MpiSetting setting = owner_setting(agents, node, name);
    return setting.origin == MPI_FROM_SYSTEM ? NULL : setting.value;
}

/* What the user has set for the first node goes for all: ranks that differ cannot talk. */
static void set_default(const Agents *agents, json_t *parameters, const char *name,
                        const char *ours) {
    const char *users = users_value(agents, 0, name);
    if (!users)
        json_set_text(parameters, name, ours);
    for (int i = 1; users && i < agents->count; i++)
        if (!text_equal(users, users_value(agents, i, name)))
            json_set_text(parameters, name, users);
}

/* A list names the transports to use or, after ^, those to avoid. Open MPI 3 and 4 refuse `sm`. */
static char *with_needed_transports(const char *list, const char *version, bool needs_tcp) {
    bool avoids = *list == '^';
    bool lacks_sm = text_starts_with(version, "3.") || text_starts_with(version, "4.");
    AUTO_FREE char *copy = text_copy(list + avoids);
    char *mended = NULL;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        if (!avoids || !comma_list_has(needs_tcp ? "self,tcp" : "self", word))
            text_append(&mended, "%s%s", mended ? "," : (avoids ? "^" : ""),
                        !avoids && lacks_sm && text_equal(word, "sm") ? "vader" : word);
    if (!avoids && !comma_list_has(list, "self"))
        text_append(&mended, ",self");
    if (!avoids && needs_tcp && !comma_list_has(list, "tcp"))
        text_append(&mended, ",tcp");
    return mended;
}

static void set_transports(const Agents *agents, json_t *parameters, bool several_nodes) {
    const char *ours = several_nodes ? "self,vader,tcp" : "self,vader";
    /* Looking for InfiniBand and the like is most of Open MPI's start-up time. */
    set_default(agents, parameters, "pml", "ob1");
    set_default(agents, parameters, "btl", ours);
    const char *users = users_value(agents, 0, "btl");
    if (!users || !*users)
        return;
    AUTO_FREE char *mended =
        with_needed_transports(users, agents->nodes[0].versions.mpi, several_nodes);
    if (!text_equal(mended, users))
        json_set_text(parameters, "btl", mended ? mended : ours);
}

static const Interface *chosen_interface(const Agents *agents, int node) {
    return interfaces_find(agents->nodes[node].interfaces, agents->connections[node].address);
}

/* Whether every node has a list of the owner's that holds the network that was tested, and nothing
 * that is known to hang. */
static bool owners_interfaces_work(const Agents *agents, const char *prefix) {
    AUTO_FREE char *include = text_format("%s_if_include", prefix),
                   *exclude = text_format("%s_if_exclude", prefix);
    for (int i = 0; i < agents->count; i++) {
        const Interface *chosen = chosen_interface(agents, i);
        if (!chosen || !owner_setting(agents, i, include).value ||
            owner_setting(agents, i, exclude).value || !owner_admits(agents, i, prefix, chosen))
            return false;
        FOR_EACH (other, agents->nodes[i].interfaces)
            if (owner_admits(agents, i, prefix, other) &&
                agents_address_is_duplicate(agents, i, other->address))
                return false;
    }
    return true;
}

/* Those of the ranks' connections and of the daemons'. */
static const char *const tcp_components[] = {"btl_tcp", "oob_tcp"};

/* Open MPI refuses to have both lists, even if one is empty, and neither an option nor a variable
 * can take away what a file sets. So where the owner has an if_exclude, each node is told of the
 * network by the kind of list that its own files have. */
static bool is_told_by_node(const Agents *agents, const char *prefix) {
    AUTO_FREE char *exclude = text_format("%s_if_exclude", prefix);
    return owner_sets_anywhere(agents, exclude);
}

static void override(const Agents *agents, json_t *parameters, const char *name,
                     const char *value) {
    if (owner_sets_anywhere(agents, name))
        json_set_text(parameters, name, value);
}

static void set_interfaces(const Agents *agents, json_t *parameters, const char *prefix) {
    AUTO_FREE char *include = text_format("%s_if_include", prefix),
                   *exclude = text_format("%s_if_exclude", prefix);
    if (is_told_by_node(agents, prefix)) {
        override(agents, parameters, include, NULL);
        override(agents, parameters, exclude, NULL);
        /* Or the first node's variables would reach the others' daemons. */
        json_set_text(parameters, "plm_rsh_pass_environ_mca_params", "0");
    } else if (!owners_interfaces_work(agents, prefix)) {
        json_set_text(parameters, include, agents->networks);
    }
}

static void set_network(const Agents *agents, json_t *parameters) {
    set_interfaces(agents, parameters, "btl_tcp");
    /* These are Open MPI 5's other names for the daemons' lists. */
    if (!owner_sets_anywhere(agents, "prte_if_exclude")) {
        set_interfaces(agents, parameters, "oob_tcp");
        override(agents, parameters, "prte_if_include", agents->networks);
    }
    int port = agents->first_port;
    if (port == 0)
        return;
    bool is_static = owner_sets_anywhere(agents, "oob_tcp_static_ipv4_ports"); /* never both */
    json_object_set_new(parameters, "btl_tcp_port_min_v4", json_sprintf("%d", port));
    json_object_set_new(parameters, "btl_tcp_port_range_v4", json_sprintf("%d", LAST_PORT - port));
    json_object_set_new(
        parameters, is_static ? "oob_tcp_static_ipv4_ports" : "oob_tcp_dynamic_ipv4_ports",
        json_sprintf("%d-%d", port,
                     port + DAEMON_PORTS < LAST_PORT ? port + DAEMON_PORTS : LAST_PORT));
}

json_t *mca_parameters(const Agents *agents, int nodes, bool cores_shared) {
    json_t *parameters = json_object();
    set_transports(agents, parameters, nodes > 1);
    /* Otherwise it waits a second before each signal that it sends when a run fails. */
    set_default(agents, parameters, "odls_base_sigkill_timeout", "0");
    if (cores_shared)
        set_default(agents, parameters, "mpi_yield_when_idle", "1");
    if (nodes > 1 && agents->networks)
        set_network(agents, parameters);
    json_set_text(parameters, "plm_rsh_agent", REMOTE_SHELL_NAME);
    if (nodes > 1)
        json_set_text(parameters, "plm_rsh_no_tree_spawn", "1");
    for (size_t i = 0; i < LENGTH(overrides); i++)
        override(agents, parameters, overrides[i].name, overrides[i].value);
    return parameters;
}

static char *other_interfaces(const Node *node, const Interface *chosen) {
    char *others = text_copy("lo");
    FOR_EACH (other, node->interfaces)
        if (!text_starts_with(chosen->name, other->name)) /* Open MPI takes a name as a prefix */
            text_append(&others, ",%s", other->name);
    return others;
}

/* `kind` is "include" or "exclude". */
static const MpiSetting *list_in_files(const Node *node, const char *prefix, const char *kind) {
    AUTO_FREE char *name = text_format("%s_if_%s", prefix, kind);
    return mpi_settings_find(node->mpi_settings, name, MPI_FROM_USER);
}

json_t *mca_node_variables(const Agents *agents, int nodes, int node) {
    const Interface *chosen = nodes > 1 ? chosen_interface(agents, node) : NULL;
    json_t *variables = json_object();
    for (size_t i = 0; chosen && i < LENGTH(tcp_components); i++) {
        const char *prefix = tcp_components[i];
        if (!is_told_by_node(agents, prefix))
            continue;
        AUTO_FREE char *include = text_format("OMPI_MCA_%s_if_include", prefix),
                       *exclude = text_format("OMPI_MCA_%s_if_exclude", prefix),
                       *others = other_interfaces(&agents->nodes[node], chosen);
        bool excludes = list_in_files(&agents->nodes[node], prefix, "exclude");
        json_set_text(variables, include, excludes ? NULL : chosen->name);
        json_set_text(variables, exclude, excludes ? others : NULL);
    }
    return variables;
}

bool mca_check(const Node *node, Error *why) {
    for (size_t i = 0; i < LENGTH(tcp_components); i++) {
        const MpiSetting *include = list_in_files(node, tcp_components[i], "include"),
                         *exclude = list_in_files(node, tcp_components[i], "exclude");
        if (!include || !exclude)
            continue;
        AUTO_FREE char *file = text_for_shell(exclude->place);
        return fail(why,
                    "Open MPI refuses to have both %s (in %s) and %s (in %s); run "
                    "\"%ssed -i '/^ *%s/s/^/#/' %s\" there",
                    include->name, include->place, exclude->name, exclude->place,
                    exclude->origin == MPI_FROM_SYSTEM ? "sudo " : "", exclude->name, file);
    }
    return true;
}

static json_t *names_set_on(const Agents *agents, int node) {
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(owner_options(agents)); i++)
        if (owner_option_sets(owner_options(agents), i))
            json_append_once(names, owner_option_sets(owner_options(agents), i));
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *variable = text_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (mpi_setting_in_variable(variable))
            json_append_once(names, mpi_setting_in_variable(variable));
    }
    FOR_EACH (setting, agents->nodes[node].mpi_settings)
        json_append_once(names, setting->name);
    return names;
}

/* What Debian and conda-forge ship only rules components out, or turns something off. */
static bool is_as_shipped(const MpiSetting *setting) {
    return setting->origin == MPI_FROM_SYSTEM &&
           (*setting->value == '^' || text_equal(setting->value, "0"));
}

char *mca_list_owners(const Agents *agents, int node, bool overridden) {
    json_auto_t *names = names_set_on(agents, node),
                *ours = mca_parameters(agents, agents->count, false);
    char *list = NULL;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        MpiSetting setting = owner_setting(agents, node, name);
        if (setting.value && !is_as_shipped(&setting) &&
            overridden == (json_object_get(ours, name) && !json_says(ours, name, setting.value)))
            text_append(&list, "%s%s = %s in %s", list ? ", " : "", name, setting.value,
                        setting.place);
    }
    return list;
}
