#include "launch/in_place.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/stage.h"
#include "spec/inputs.h"
#include "spec/template.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOOK_SECONDS = 20 };

/* The same path proves nothing, since every board has a /home/ubuntu. So the nodes look for a file
 * that we have just made or, in a folder that cannot be written, compare its stamp. */
bool in_place_look(Agents *agents, int count, const char *folder, struct timespec *began,
                   Error *error) {
    AUTO_FREE char *mark = path_absolute(folder, ".clusterrun-XXXXXX");
    int fd = mkstemp(mark);
    struct stat status;
    clock_gettime(CLOCK_REALTIME, began);
    if (fd >= 0 && fstat(fd, &status) == 0)
        *began = status.st_ctim;
    if (fd >= 0)
        close(fd);
    AUTO_FREE char *stamp = path_stamp(folder);
    for (int i = 0; i < count; i++)
        connection_ask(
            &agents->connections[i],
            REQUEST(DO_LOOK, .folder = folder, .mark = fd >= 0 ? mark : NULL, .stamp = stamp),
            LOOK_SECONDS);
    bool ok = agents_await(agents, error);
    if (fd >= 0)
        unlink(mark);
    for (Connection *agent = agents->connections; agent < agents->connections + count; agent++)
        agent->sees_workdir = agent->local || agent->reply.shares_folder;
    return ok;
}

/* `cat /etc/hostname` means each node's own. */
static bool belongs_to_node(const char *path) {
    static const char *const folders[] = {"/proc/", "/sys/", "/dev/",  "/etc/", "/run/",
                                          "/usr/",  "/bin/", "/sbin/", "/lib/", "/var/log/"};
    for (size_t i = 0; i < LENGTH(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return false;
}

typedef struct {
    Workspaces workspaces;
    Agents *agents;
    const char *folder;
    const Key *key; /* of the command */
} Staging;

/* One argument, with its vars filled in. */
typedef struct {
    size_t index;
    const char *word, *name; /* the latter is the end of the former */
} Argument;

static void rename_argument(const Staging *staging, int node, Argument argument, const char *name) {
    AUTO_FREE char *word =
        text_format("%.*s%s", (int)(argument.name - argument.word), argument.word, name);
    AUTO_FREE char *quoted = template_quote(word);
    workspace_set_word(&staging->workspaces.items[node], staging->key, argument.index, quoted);
}

/* What a name below the folder needs on a node, as name -> path: the file, the folder with all that
 * is in it or, for a file that is yet to be written, the folder that it will be in. */
static json_t *needs_of(const char *folder, const char *name, Error *error) {
    AUTO_FREE char *dotted = text_format("./%s", name),
                   *path = *name == '~' ? path_absolute(folder, name) : input_path(dotted, folder);
    AUTO_FREE char *parent = path_folder(name), *parent_path = path_absolute(folder, parent);
    struct stat status;
    if (stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        json_auto_t *paths = json_pack("[o]", json_text(path));
        return inputs_by_name(paths, error);
    }
    json_t *needs = json_object();
    if (input_is_below(parent) && stat(parent_path, &status) == 0 && S_ISDIR(status.st_mode)) {
        text_append(&parent, "/");
        json_set_text(needs, parent + (text_starts_with(parent, "./") ? 2 : 0), parent_path);
    }
    return needs;
}

static bool stage_inside(const Staging *staging, Argument argument, const char *name,
                         Error *error) {
    json_auto_t *needs = needs_of(staging->folder, name, error);
    json_auto_t *copies =
        needs ? stage_for_workdir(staging->agents, staging->workspaces.count, needs, error) : NULL;
    for (int i = 0; copies && i < staging->workspaces.count; i++) {
        if (staging->agents->connections[i].sees_workdir)
            continue;
        const char *inside;
        json_t *path;
        json_object_foreach (needs, inside, path)
            workspace_add_input(&staging->workspaces.items[i], inside, json_string_value(path),
                                json_array_get(json_object_get(copies, inside), i));
        rename_argument(staging, i, argument, name);
    }
    return copies != NULL;
}

/* Its copy has a folder of its own so that, if the program changes it, it replaces no namesake. */
static bool stage_outside(const Staging *staging, Argument argument, Error *error) {
    AUTO_FREE char *path = path_absolute(staging->folder, argument.name);
    AUTO_FREE char *name = text_format("argument-%zu/%s", argument.index, path_name(path));
    struct stat status;
    if (belongs_to_node(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    json_auto_t *needs = json_pack("{so}", name, json_text(path));
    json_auto_t *copies =
        stage_for_workdir(staging->agents, staging->workspaces.count, needs, error);
    for (int i = 0; copies && i < staging->workspaces.count; i++) {
        if (staging->agents->connections[i].sees_workdir)
            continue;
        const json_t *there = json_array_get(json_object_get(copies, name), i);
        bool has_same = text_equal(json_string_value(there), path);
        if (!has_same)
            workspace_add_input(&staging->workspaces.items[i], name, path, there);
        rename_argument(staging, i, argument, has_same ? path : name);
    }
    return copies != NULL;
}

static bool stage_arguments(const Staging *staging, const Settings *settings, Error *error) {
    json_auto_t *all = settings_json(settings), *values = template_values(all);
    json_auto_t *words = settings_get(settings, staging->key);
    AUTO_FREE char *prefix = text_format("%s/", staging->folder);
    for (size_t i = 1; i < json_array_size(words); i++) {
        Error unused; /* a word that differs from rank to rank is left as it is */
        AUTO_FREE char *word =
            template_fill(json_string_value(json_array_get(words, i)), values, &unused);
        if (!word)
            continue;
        Argument argument = {i, word, input_in_argument(word, staging->folder)};
        const char *name =
            argument.name + (text_starts_with(argument.name, prefix) ? strlen(prefix) : 0);
        if (!(input_is_below(name) ? stage_inside(staging, argument, name, error)
                                   : stage_outside(staging, argument, error)))
            return fail_within(error, "the argument '%.80s'", word);
    }
    return true;
}

bool in_place_stage(Workspaces workspaces, Agents *agents, const ActiveRun *active, Error *error) {
    Staging staging = {workspaces, agents, active->job_folder,
                       settings_command_key(&active->run->settings)};
    bool all_see = true;
    for (int i = 0; i < workspaces.count; i++) {
        if (agents->connections[i].sees_workdir)
            text_set(&workspaces.items[i].orders.workdir, staging.folder);
        else
            all_see = false;
    }
    return all_see || stage_arguments(&staging, &active->run->settings, error);
}
