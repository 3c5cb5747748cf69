#include "launch/workspace.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/saved_logins.h"
#include "launch/stage.h"
#include "protocol/folders.h"
#include "spec/inputs.h"
#include "spec/template.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { COPY_SECONDS = 3600 };

static char *fresh_name(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return text_format(WORKSPACE_PREFIX "%llx-%08lx-%x", (long long)now.tv_sec, now.tv_nsec,
                       (unsigned)getpid());
}

bool workspaces_name(Workspaces *workspaces, const Agents *agents, int count,
                     const ActiveRun *active, Error *error) {
    Run *run = active->run;
    AUTO_FREE char *name = fresh_name();
    AUTO_FREE char *home = attempts_folder(active->files, attempts_present(run));
    json_auto_t *left = json_object();
    for (const Connection *agent = agents->connections; agent < agents->connections + count;
         agent++) {
        if (json_has(run->files_left, agent->host))
            return fail(error,
                        "an earlier attempt's files are still on %s; 'clusterrun fetch' brings "
                        "them, or says why it cannot",
                        agent->host);
        Workspace workspace = {orders_create(run, agent->host), json_object(), json_object()};
        AUTO_FREE char *folder = agent->cache ? path_absolute(agent->cache, name) : NULL;
        text_set(&workspace.orders.folder, folder ? folder : home);
        LIST_ADD(*workspaces, workspace);
        if (folder)
            json_set_text(left, agent->host, folder);
    }
    if (json_object_size(left) == 0) {
        active_run_save(active);
        return true;
    }
    if (!saved_logins_add(active->files.folder, agents, error))
        return false;
    json_object_update(left, run->files_left);
    json_decref(run->files_left);
    run->files_left = json_incref(left);
    return active_run_save(active) ||
           fail(error, "it was not started, since the result could not be saved");
}

/* The program may write to its copy, whatever the original allows. */
void workspace_add_input(Workspace *workspace, const char *name, const char *ours,
                         const json_t *there) {
    struct stat status = {0};
    stat(ours, &status);
    int mode = (int)(status.st_mode & 0777) | (access(ours, X_OK) == 0 ? 0700 : 0600);
    WorkspaceInput input = {json_string_value(there), mode, NULL};
    json_object_set_new(workspace->inputs, name, schema_save(&protocol_input_schema, &input));
    json_set_text(workspace->originals, name, ours);
}

/* `values` is NULL unless the files are templates. */
static bool stage_files(Agents *agents, Workspaces workspaces, const json_t *list, json_t *values,
                        Error *error) {
    json_auto_t *inputs = inputs_by_name(list, error);
    const char *name;
    json_t *path;
    void *next;
    /* Our own log grows with every run, and would be sent again each time. */
    json_object_foreach_safe (inputs, next, name, path)
        if (path_is_our_stream(json_string_value(path)))
            json_object_del(inputs, name);
    json_auto_t *copies =
        inputs ? stage_inputs(agents, workspaces.count, inputs, list, error) : NULL;
    json_object_foreach (copies ? inputs : NULL, name, path)
        for (int i = 0; i < workspaces.count; i++) {
            workspace_add_input(&workspaces.items[i], name, json_string_value(path),
                                json_array_get(json_object_get(copies, name), i));
            if (values)
                json_object_set(json_object_get(workspaces.items[i].inputs, name),
                                NAME_OF(WorkspaceInput, values), values);
        }
    return copies != NULL;
}

void workspace_set_word(Workspace *workspace, const Key *key, size_t index, const char *word) {
    json_auto_t *words = settings_get(&workspace->orders.settings, key);
    json_t *changed = json_copy(words);
    json_array_set_new(changed, index, json_text(word));
    settings_set(&workspace->orders.settings, key, changed);
}

/* Where a node has the program already, it runs in place: it may need what lies beside it. */
static bool stage_program(Agents *agents, Workspaces workspaces, const Key *key,
                          const char *program, Error *error) {
    json_auto_t *copies = stage_file(agents, workspaces.count, program, error);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        Workspace *workspace = &workspaces.items[i];
        if (text_equal(json_string_value(json_array_get(copies, i)), program))
            continue;
        workspace_add_input(workspace, input_name(program), program, json_array_get(copies, i));
        AUTO_FREE char *path = text_format("%s/%s", workspace->orders.folder, input_name(program));
        workspace_set_word(workspace, key, 0, path);
    }
    return copies != NULL;
}

/* A script that is also a template runs as its filled copy. */
static bool run_filled_program(Workspaces workspaces, const Run *run, const json_t *templates,
                               Error *error) {
    const Key *key = settings_command_key(&run->settings);
    json_auto_t *words = settings_get(&run->settings, key), *programs = inputs_of(key, words);
    json_auto_t *files = inputs_by_name(templates, error);
    const char *name, *program = json_string_value(json_array_get(programs, 0));
    AUTO_FREE char *real_program = program ? realpath(program, NULL) : NULL;
    json_t *path;
    json_object_foreach (real_program ? files : NULL, name, path) {
        AUTO_FREE char *real = realpath(json_string_value(path), NULL);
        if (!text_equal(real, real_program))
            continue;
        FOR_EACH (workspace, workspaces) {
            AUTO_FREE char *copy = text_format("%s/%s", workspace->orders.folder, name);
            workspace_set_word(workspace, key, 0, copy);
        }
    }
    return files != NULL;
}

bool workspaces_stage(Workspaces workspaces, Agents *agents, const Run *run, Error *error) {
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *value = settings_get(&run->settings, key), *paths = inputs_of(key, value);
        const char *first = json_string_value(json_array_get(paths, 0));
        json_auto_t *all = first && key->fills_files ? settings_json(&run->settings) : NULL;
        json_auto_t *values = all ? template_values(all) : NULL;
        if (first &&
            !(key->type == KEY_COMMAND ? stage_program(agents, workspaces, key, first, error)
                                       : stage_files(agents, workspaces, paths, values, error)))
            return false;
        if (values && !run_filled_program(workspaces, run, paths, error))
            return false;
    }
    return true;
}

void workspaces_free(Workspaces *workspaces) {
    FOR_EACH (workspace, *workspaces) {
        orders_free(&workspace->orders);
        json_decref(workspace->inputs);
        json_decref(workspace->originals);
    }
    free(workspaces->items);
    *workspaces = (Workspaces){0};
}

bool workspaces_create(Agents *agents, Workspaces workspaces, const Restart *restart, bool replace,
                       Error *error) {
    for (int i = 0; i < workspaces.count; i++) {
        const Workspace *workspace = &workspaces.items[i];
        connection_ask(&agents->connections[i],
                       REQUEST(DO_WORKSPACE, .folder = workspace->orders.folder,
                               .inputs = workspace->inputs, .umask = workspace->orders.umask,
                               .replace = replace, .awaits_files = restart != NULL),
                       COPY_SECONDS);
    }
    if (!agents_await(agents, error))
        return false;
    for (int i = 0; restart && i < workspaces.count; i++) {
        restart_send(restart, &agents->connections[i], i);
        connection_ask(&agents->connections[i], REQUEST(DO_READY), COPY_SECONDS);
    }
    return agents_await(agents, error);
}
