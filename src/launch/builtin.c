/* Running a built-in workload: one launch does all repeats. */
#include "launch/run_kind.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/stage.h"

#include <stdlib.h>

typedef struct {
    const ActiveRun *active;
    LIST(Orders) orders; /* for each node */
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

static void redirect_output(Orders *orders, const Key *key, json_t *outputs) {
    const char **path = settings_path(&orders->settings, key);
    if (!*path)
        return;
    AUTO_FREE char *name = text_format("%s-%s", key->name, path_name(*path));
    AUTO_FREE char *there = text_format("%s/%s", orders->folder, name);
    json_set_text(outputs, name, *path);
    text_set(path, there);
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
        if (key->type == KEY_OUTPUT && remote_folder)
            redirect_output(orders[0], key, outputs);
    }
    return stage_input(state, agents, NULL, error);
}

static bool take_reports(void *state, RankReports reports) {
    run_complete(((State *)state)->active->run, reports);
    return false;
}

static void end(void *state, Agents *agents) {
    (void)agents;
    LIST_FREE(orders_schema, ((State *)state)->orders);
    free(state);
}

const RunKind builtin_run_kind = {
    .begin = begin, .stage = stage, .take_reports = take_reports, .end = end};
