#include "launch/workspace.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/stage.h"
#include "spec/inputs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SECONDS = 3600 };

#define LEFT_WARNING                                                                               \
    "some files did not arrive, and stay for a week where files_left in result.json says; "        \
    "for a submitted job, 'clusterrun fetch' brings them from nodes that it can reach by ssh"

static void add_input(Workspace *workspace, const char *name, const char *ours,
                      const json_t *there) {
    WorkspaceInput input = {json_string_value(there), access(ours, X_OK) == 0, NONE};
    json_object_set_new(workspace->inputs, name, schema_save(&protocol_input_schema, &input));
}

static bool stage_files(Agents *agents, Workspaces workspaces, const json_t *list, Error *error) {
    json_auto_t *inputs = inputs_by_name(list, error);
    json_auto_t *copies =
        inputs ? stage_inputs(agents, workspaces.count, inputs, list, error) : NULL;
    const char *name;
    json_t *path;
    json_object_foreach (copies ? inputs : NULL, name, path)
        for (int i = 0; i < workspaces.count; i++)
            add_input(&workspaces.items[i], name, json_string_value(path),
                      json_array_get(json_object_get(copies, name), i));
    return copies != NULL;
}

/* Where a node has the program already, it runs in place: it may need what lies beside it. */
static bool stage_program(Agents *agents, Workspaces workspaces, const Key *key,
                          const char *program, Error *error) {
    json_auto_t *copies = stage_file(agents, workspaces.count, program, error);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        Workspace *workspace = &workspaces.items[i];
        if (text_equal(json_string_value(json_array_get(copies, i)), program))
            continue;
        add_input(workspace, input_name(program), program, json_array_get(copies, i));
        AUTO_FREE char *path = text_format("%s/%s", workspace->orders.folder, input_name(program));
        json_auto_t *words = settings_get(&workspace->orders.settings, key);
        json_t *changed = json_copy(words);
        json_array_set_new(changed, 0, json_text(path));
        settings_set(&workspace->orders.settings, key, changed);
    }
    return copies != NULL;
}

bool workspaces_stage(Workspaces *workspaces, Agents *agents, const Run *run, const char *home,
                      Error *error) {
    for (int i = 0; i < run->settings.nodes; i++) {
        const Connection *agent = &agents->connections[i];
        Workspace workspace = {orders_create(run, agent->host), json_object()};
        text_set(&workspace.orders.folder, agent->folder ? agent->folder : home);
        LIST_ADD(*workspaces, workspace);
    }
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *value = settings_get(&run->settings, key), *paths = inputs_of(key, value);
        const char *first = json_string_value(json_array_get(paths, 0));
        if (first &&
            !(key->type == KEY_COMMAND ? stage_program(agents, *workspaces, key, first, error)
                                       : stage_files(agents, *workspaces, paths, error))) {
            workspaces_free(workspaces);
            return false;
        }
    }
    return true;
}

void workspaces_free(Workspaces *workspaces) {
    FOR_EACH (workspace, *workspaces) {
        orders_free(&workspace->orders);
        json_decref(workspace->inputs);
    }
    free(workspaces->items);
    *workspaces = (Workspaces){0};
}

bool workspaces_create(Agents *agents, Workspaces workspaces, Error *error) {
    for (int i = 0; i < workspaces.count; i++)
        connection_ask(&agents->connections[i],
                       REQUEST(DO_WORKSPACE, .folder = workspaces.items[i].orders.folder,
                               .inputs = workspaces.items[i].inputs),
                       COPY_SECONDS);
    return agents_await(agents, error);
}

typedef struct {
    const char *home;
    bool ok;
    Error *error;
} Gathering;

static void take_fault(void *context, Connection *agent, const Event *event) {
    Gathering *gathering = context;
    if (event->event == EVENT_FAULT)
        gathering->ok = fail(gathering->error, "%s: %s", agent->host, event->text);
}

static void take_chunk(void *context, Connection *agent, const Chunk *chunk) {
    Gathering *gathering = context;
    struct stat status;
    AUTO_FREE char *plain = text_format("%s/%s", gathering->home, chunk->file);
    AUTO_FREE char *apart = text_format("%s/on-%s/%s", gathering->home, agent->host, chunk->file);
    bool taken = lstat(plain, &status) == 0 || errno != ENOENT;
    if (!inbox_take(&agent->inbox, chunk, taken ? apart : plain, gathering->error))
        gathering->ok = false;
}

static bool ask(Agents *agents, Connection *agent, Verb verb, const char *folder,
                Gathering *gathering) {
    gathering->ok = true;
    connection_ask(agent, REQUEST(verb, .folder = folder), COPY_SECONDS);
    agents_wait(agents, agent, SIGNAL_FILES_BY);
    if (agent->fault || agent->asked)
        return fail(gathering->error, "%s: its files did not arrive", agent->host);
    return connection_succeeded(agent, gathering->error) && gathering->ok;
}

/* Takes each node out of `folders` once its files are home. */
static bool gather(Agents *agents, json_t *folders, bool were_left, const char *home,
                   Error *error) {
    Gathering gathering = {.home = home, .error = error};
    agents->listener = (Listener){take_fault, take_chunk, &gathering};
    /* The local node comes first, so that its inputs are gone before files of the same name arrive.
     */
    for (int locals = 1; locals >= 0; locals--) {
        FOR_EACH_AGENT (agent, agents) {
            const char *folder = json_get_text(folders, agent->host);
            if (!folder || agent->local != locals ||
                !ask(agents, agent, DO_GATHER, were_left ? folder : NULL, &gathering))
                continue;
            if (were_left || !agent->local)
                ask(agents, agent, DO_DISCARD, folder, &gathering);
            json_object_del(folders, agent->host);
        }
    }
    agents->listener = (Listener){0};
    return json_object_size(folders) == 0;
}

/* As "runs/001". */
static void name_files(Run *run, const char *home) {
    AUTO_FREE char *all_runs = path_folder(home);
    AUTO_FREE char *place = text_format("%s/%s", path_name(all_runs), path_name(home));
    rmdir(home); /* if the program wrote nothing */
    rmdir(all_runs);
    text_set(&run->files, access(home, F_OK) == 0 ? place : NULL);
}

void workspaces_gather(Agents *agents, Workspaces workspaces, Run *run, const char *home) {
    json_auto_t *folders = json_object();
    for (int i = 0; i < workspaces.count; i++)
        json_set_text(folders, agents->connections[i].host, workspaces.items[i].orders.folder);
    Error error;
    bool ok = gather(agents, folders, false, home, &error);
    name_files(run, home);
    if (ok)
        return;
    Error unused;
    bool is_last_run = signals_caught() || !agents_are_healthy(agents, &unused);
    if (is_last_run) { /* otherwise the next run takes the folders over */
        run->files_left = json_incref(folders);
        run_warn(run, LEFT_WARNING);
    }
    if (!run->reason)
        run_end(run, STATUS_FAILED, error.text);
    else if (!is_last_run)
        run_warn(run, "%s", error.text);
}

void workspaces_recover(Agents *agents, Run *run, const char *home) {
    Error unused; /* the warning stays */
    bool ok = gather(agents, run->files_left, true, home, &unused);
    name_files(run, home);
    if (!ok)
        return;
    json_decref(run->files_left);
    run->files_left = NULL;
    json_t *warnings = run->warnings;
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (text_equal(json_string_value(json_array_get(warnings, i)), LEFT_WARNING))
            json_array_remove(warnings, i);
}
