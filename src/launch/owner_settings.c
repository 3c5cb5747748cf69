#include "launch/owner_settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/interfaces.h"
#include "node/mpi_settings.h"

#include <stdlib.h>
#include <string.h>

bool comma_list_has(const char *list, const char *item) {
    AUTO_FREE char *copy = text_copy(list);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        if (text_equal(text_trim(word), item))
            return true;
    return false;
}

const json_t *owner_options(const Agents *agents) {
    return json_object_get(agents->cluster->settings, "mpirun_options");
}

const char *owner_option_sets(const json_t *options, size_t index) {
    const char *word = json_string_value(json_array_get(options, index));
    bool sets = word && comma_list_has("--mca,-mca,--gmca,-gmca,--prtemca,--omca", word);
    return sets && index + 2 < json_array_size(options)
               ? json_string_value(json_array_get(options, index + 1))
               : NULL;
}

MpiSetting owner_setting(const Agents *agents, int node, const char *name) {
    const json_t *options = owner_options(agents);
    for (size_t i = 0; i < json_array_size(options); i++)
        if (text_equal(owner_option_sets(options, i), name))
            return (MpiSetting){name, json_string_value(json_array_get(options, i + 2)),
                                "mpirun_options", MPI_FROM_ENVIRONMENT};
    AUTO_FREE char *ompi = text_format("OMPI_MCA_%s", name),
                   *prte = text_format("PRTE_MCA_%s", name);
    const char *value = getenv(getenv(ompi) ? ompi : prte);
    if (value)
        return (MpiSetting){name, value, "the environment", MPI_FROM_ENVIRONMENT};
    const MpiSetting *found =
        mpi_settings_find(agents->nodes[0].mpi_settings, name, MPI_FROM_ENVIRONMENT);
    if (!found || found->origin != MPI_FROM_ENVIRONMENT)
        found = mpi_settings_find(agents->nodes[node].mpi_settings, name, MPI_FROM_ENVIRONMENT);
    return found ? *found : (MpiSetting){0};
}

bool owner_sets_anywhere(const Agents *agents, const char *name) {
    for (int i = 0; i < agents->count; i++)
        if (owner_setting(agents, i, name).value)
            return true;
    return false;
}

/* The list has names of interfaces, and subnets. */
static bool names_interface(const char *list, const Interface *interface) {
    AUTO_FREE char *copy = text_copy(list);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        Subnet subnet;
        if (cluster_parse_network(word, &subnet.address, &subnet.prefix)
                ? subnet_has(subnet, interface)
                : text_equal(word, interface->name))
            return true;
    }
    return false;
}

bool owner_admits(const Agents *agents, int node, const char *prefix, const Interface *interface) {
    AUTO_FREE char *include_name = text_format("%s_if_include", prefix),
                   *exclude_name = text_format("%s_if_exclude", prefix);
    const char *include = owner_setting(agents, node, include_name).value,
               *exclude = owner_setting(agents, node, exclude_name).value;
    return (!include || names_interface(include, interface)) &&
           !(exclude && names_interface(exclude, interface));
}
