#include "node/mpi_settings.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *mpi_setting_in_variable(const char *variable) {
    bool is_one =
        text_starts_with(variable, "OMPI_MCA_") || text_starts_with(variable, "PRTE_MCA_");
    return is_one ? variable + strlen("OMPI_MCA_") : NULL;
}

const MpiSetting *mpi_settings_find(MpiSettings settings, const char *name, MpiOrigin from) {
    FOR_EACH (setting, settings)
        if (setting->origin >= from && text_equal(setting->name, name))
            return setting;
    return NULL;
}

static void add_environment(MpiSettings *settings) {
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *copy = text_copy(*entry);
        char *value = copy;
        const char *name = mpi_setting_in_variable(strsep(&value, "="));
        if (name && value)
            LIST_ADD(*settings, (MpiSetting){text_copy(name), text_copy(value),
                                             text_copy("the environment"), MPI_FROM_ENVIRONMENT});
    }
}

static char *unquoted(char *value) {
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Within a file the last line for a name counts, so it is read from the end. */
static void add_file(MpiSettings *settings, const char *folder, const char *name,
                     MpiOrigin origin) {
    Error unused;
    AUTO_FREE char *path = path_absolute(folder, name);
    AUTO_FREE char *text = file_read(path, 1 << 20, NULL, &unused);
    for (char *end = text; end;) {
        end = strrchr(text, '\n');
        char *value = end ? end + 1 : text;
        const char *key = text_trim(strsep(&value, "="));
        if (value && *key != '#')
            LIST_ADD(*settings, (MpiSetting){text_copy(key), text_copy(unquoted(text_trim(value))),
                                             text_copy(path), origin});
        if (end)
            *end = '\0';
    }
}

static char *system_folder(const char *mpirun) {
    const char *named = getenv("OPAL_SYSCONFDIR");
    if (named)
        return text_copy(named);
    AUTO_FREE char *real = mpirun ? realpath(mpirun, NULL) : NULL;
    AUTO_FREE char *bin = path_folder(real ? real : "/usr/bin/mpirun"), *prefix = path_folder(bin);
    return text_equal(prefix, "/usr") ? text_copy("/etc/openmpi") : path_absolute(prefix, "etc");
}

MpiSettings mpi_settings_read(const char *mpirun) {
    MpiSettings settings = {0};
    add_environment(&settings);
    const char *home = getenv("HOME"), *named = getenv("OMPI_MCA_mca_base_param_files");
    AUTO_FREE char *system = system_folder(mpirun), *files = named ? text_copy(named) : NULL;
    for (char *rest = files, *file; (file = strsep(&rest, ",:"));)
        add_file(&settings, NULL, file, MPI_FROM_USER);
    if (named)
        return settings;
    add_file(&settings, home ? home : "/", ".openmpi/mca-params.conf", MPI_FROM_USER);
    add_file(&settings, home ? home : "/", ".prte/mca-params.conf", MPI_FROM_USER);
    add_file(&settings, system, "openmpi-mca-params.conf", MPI_FROM_SYSTEM);
    add_file(&settings, system, "prte-mca-params.conf", MPI_FROM_SYSTEM);
    return settings;
}
