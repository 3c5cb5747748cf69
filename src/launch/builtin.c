/* Running a built-in workload: one launch does all repeats. */
#include "launch/run_kind.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/gather.h"
#include "launch/stage.h"
#include "launch/workspace.h"

#include <stdlib.h>

typedef struct {
    const ActiveRun *active;
    LIST(Orders) orders;   /* for each node */
    Workspaces workspaces; /* one, for the outputs, if the first node is another machine */
    bool outputs_arrived;
} State;

static void *begin(const ActiveRun *active, int *launches) {
    State *state = memory_zeroed(1, sizeof *state);
    state->active = active;
    *launches = 1;
    return state;
}

/* Copies the file that `key`, or with NULL the checkpoint, names, and has the orders name the
 * copies. */
static bool stage_input(State *state, Agents *agents, const Key *key, Error *error) {
    json_auto_t *copies = NULL;
    for (int i = 0; i < state->orders.count; i++) {
        Orders *orders = &state->orders.items[i];
        const char **path = key ? settings_path(&orders->settings, key) : &orders->checkpoint;
        if (*path && !copies && !(copies = stage_file(agents, state->orders.count, *path, error)))
            return false;
        text_set(path, json_string_value(json_array_get(copies, i)));
    }
    return true;
}

/* The node keeps an output until it is safely here. */
static bool redirect_output(State *state, Agents *agents, const Key *key, json_t *outputs,
                            Error *error) {
    const char **path = settings_path(&state->orders.items[0].settings, key);
    if (!*path)
        return true;
    if (!state->workspaces.count &&
        !workspaces_name(&state->workspaces, agents, 1, state->active, error))
        return false;
    AUTO_FREE char *name = text_format("%s-%s", key->name, path_name(*path));
    AUTO_FREE char *there = text_format("%s/%s", state->workspaces.items[0].orders.folder, name);
    json_set_text(outputs, name, *path);
    text_set(path, there);
    return true;
}

static bool stage(void *opaque, Agents *agents, Orders **orders, json_t *outputs, Error *error) {
    State *state = opaque;
    const Settings *settings = &state->active->run->settings;
    for (int i = 0; i < settings->nodes; i++)
        LIST_ADD(state->orders, active_run_orders(state->active, agents->connections[i].host));
    for (int i = 0; i < settings->nodes; i++)
        orders[i] = &state->orders.items[i];
    const char *remote_folder = agents->connections[0].folder;
    if (remote_folder)
        text_set(&orders[0]->folder, remote_folder);
    if (!folder_make(state->active->folder, error))
        return false;
    for (const Key *key = settings_own_keys(settings); key->name; key++) {
        if (key->type == KEY_INPUT && !stage_input(state, agents, key, error))
            return false;
        if (key->type == KEY_OUTPUT && remote_folder &&
            !redirect_output(state, agents, key, outputs, error))
            return false;
    }
    return stage_input(state, agents, NULL, error);
}

static bool finish_staging(void *state, Agents *agents, Error *error) {
    return workspaces_create(agents, ((State *)state)->workspaces, NULL, false, error);
}

static bool take_reports(void *opaque, RankReports reports) {
    State *state = opaque;
    run_complete(state->active->run, reports);
    state->outputs_arrived = true;
    return false;
}

/* Of a rank, or an earlier launcher, that was killed while it wrote one. */
static void remove_unfinished_outputs(const ActiveRun *active) {
    const Settings *settings = &active->run->settings;
    for (const Key *key = settings_own_keys(settings); key->name; key++) {
        const char *path = key->type == KEY_OUTPUT ? *settings_path(settings, key) : NULL;
        if (!path)
            continue;
        AUTO_FREE char *folder = path_folder(path);
        atomic_file_remove_abandoned(active->outputs_in_folder ? active->folder : folder,
                                     path_name(path));
    }
}

/* Outputs that could not be put in their places come into the result folder, or stay on the node.
 */
static void end(void *opaque, Agents *agents) {
    State *state = opaque;
    RunFiles files = state->active->files;
    Error unused; /* the run has failed already */
    if (state->workspaces.count && state->outputs_arrived)
        gather_discard(agents, agents->connections, files.run);
    if (files.folder && files.run->files_left)
        gather_run(agents, files, &unused);
    if (files.folder)
        attempts_prune(files);
    remove_unfinished_outputs(state->active);
    workspaces_free(&state->workspaces);
    LIST_FREE(orders_schema, state->orders);
    free(state);
}

const RunKind builtin_run_kind = {.begin = begin,
                                  .stage = stage,
                                  .finish_staging = finish_staging,
                                  .take_reports = take_reports,
                                  .end = end};
