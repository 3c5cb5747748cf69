#include "launch/workspace.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/stage.h"
#include "result/run.h"
#include "spec/inputs.h"
#include "workloads/workload.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SECONDS = 3600, INTERRUPTED_SECONDS = 2 };

#define LEFT_WARNING                                                                               \
    "some files did not arrive, and stay for a week where files_left in result.json says; "        \
    "for a submitted job, 'clusterrun fetch' brings them from nodes that it can reach by ssh"

static void add_input(json_t *workspace, const char *name, const char *ours, json_t *there) {
    json_object_set_new(json_object_get(workspace, "inputs"), name,
                        json_pack("{sO sb}", "path", there ? there : json_null(), "executable",
                                  access(ours, X_OK) == 0));
}

static bool stage_files(Agents *agents, json_t *workspaces, const json_t *list, Error *error) {
    json_auto_t *inputs = inputs_by_name(list, error);
    const char *name;
    json_t *path;
    json_object_foreach (inputs, name, path) {
        json_auto_t *copies = text_ends_with(name, "/")
                                  ? json_array()
                                  : stage_file(agents, (int)json_array_size(workspaces),
                                               json_string_value(path), error);
        if (!copies)
            return false;
        for (size_t i = 0; i < json_array_size(workspaces); i++)
            add_input(json_array_get(workspaces, i), name, json_string_value(path),
                      json_array_get(copies, i));
    }
    return inputs != NULL;
}

/* Where a node has the program already, it runs in place: it may need what lies beside it. */
static bool stage_program(Agents *agents, json_t *workspaces, const char *key, const char *program,
                          Error *error) {
    json_auto_t *copies = stage_file(agents, (int)json_array_size(workspaces), program, error);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        json_t *workspace = json_array_get(workspaces, i), *copy = json_array_get(copies, i);
        if (text_equal(json_string_value(copy), program))
            continue;
        add_input(workspace, input_name(program), program, copy);
        AUTO_FREE char *path =
            text_format("%s/%s", json_get_text(workspace, "folder"), input_name(program));
        json_array_set_new(json_object_get(json_object_get(workspace, "settings"), key), 0,
                           json_text(path));
    }
    return copies != NULL;
}

json_t *workspaces_stage(Agents *agents, const json_t *settings, const char *home, Error *error) {
    json_auto_t *workspaces = json_array();
    for (int i = 0; i < json_get_count(settings, "nodes"); i++) {
        const char *remote = json_get_text(agents->connections[i].hello, "folder");
        json_array_append_new(workspaces,
                              json_pack("{so s{} so}", "folder", json_text(remote ? remote : home),
                                        "inputs", "settings", json_deep_copy(settings)));
    }
    for (const Key *key = workload_find(json_get_text(settings, "workload"))->keys; key->name;
         key++) {
        json_auto_t *paths = inputs_of(key, json_object_get(settings, key->name));
        const char *first = json_string_value(json_array_get(paths, 0));
        if (first &&
            !(key->type == KEY_COMMAND ? stage_program(agents, workspaces, key->name, first, error)
                                       : stage_files(agents, workspaces, paths, error)))
            return NULL;
    }
    return json_incref(workspaces);
}

bool workspaces_create(Agents *agents, const json_t *workspaces, Error *error) {
    size_t i;
    json_t *workspace;
    json_array_foreach (workspaces, i, workspace)
        connection_ask(&agents->connections[i],
                       json_pack("{ss sO sO}", "do", "workspace", "folder",
                                 json_object_get(workspace, "folder"), "inputs",
                                 json_object_get(workspace, "inputs")),
                       COPY_SECONDS);
    return agents_await(agents, error);
}

typedef struct {
    const char *home;
    double give_up_at;
    bool ok;
    Error *error;
} Gathering;

static void take_file(void *context, Connection *agent, const json_t *message, const char *data) {
    Gathering *gathering = context;
    const char *name = json_get_text(message, "file");
    if (json_says(message, "event", "fault"))
        gathering->ok =
            fail(gathering->error, "%s: %s", agent->host, json_get_text(message, "text"));
    if (!name)
        return;
    struct stat status;
    AUTO_FREE char *plain = text_format("%s/%s", gathering->home, name);
    AUTO_FREE char *apart = text_format("%s/on-%s/%s", gathering->home, agent->host, name);
    bool taken = lstat(plain, &status) == 0 || errno != ENOENT;
    if (!inbox_take(&agent->inbox, message, data, taken ? apart : plain, gathering->error))
        gathering->ok = false;
}

/* Unlike agents_await(), this goes on after a signal, though not for long, or another node's loss.
 */
static bool request(Agents *agents, Connection *agent, const char *verb, const char *left,
                    Gathering *gathering) {
    gathering->ok = true;
    connection_ask(agent, json_pack("{ss so}", "do", verb, "left", json_text(left)), COPY_SECONDS);
    while (agent->asked && clock_now() < gathering->give_up_at) {
        if (signals_caught())
            gathering->give_up_at = fmin(gathering->give_up_at, clock_now() + INTERRUPTED_SECONDS);
        agents_pump(agents);
    }
    const char *problem = agent->fault || agent->asked ? "its files did not arrive"
                                                       : json_get_text(agent->reply, "error");
    return problem ? fail(gathering->error, "%s: %s", agent->host, problem) : gathering->ok;
}

/* Takes each node out of `folders` once its files are home. */
static bool gather(Agents *agents, json_t *folders, bool were_left, const char *home,
                   Error *error) {
    Gathering gathering = {.home = home, .give_up_at = INFINITY, .error = error};
    agents->listener = take_file;
    agents->context = &gathering;
    /* Our own machine's inputs must be out of the way first. */
    for (int locals = 1; locals >= 0; locals--) {
        for (Connection *agent = agents->connections; agent < agents->connections + agents->count;
             agent++) {
            const char *folder = json_get_text(folders, agent->host);
            if (!folder || agent->local != locals ||
                !request(agents, agent, "gather", were_left ? folder : NULL, &gathering))
                continue;
            if (were_left || !agent->local)
                request(agents, agent, "discard", folder, &gathering);
            json_object_del(folders, agent->host);
        }
    }
    agents->listener = NULL;
    agents->context = NULL;
    return json_object_size(folders) == 0;
}

/* As "runs/001". */
static void name_files(json_t *run, const char *home) {
    AUTO_FREE char *all_runs = path_folder(home);
    AUTO_FREE char *place = text_format("%s/%s", path_name(all_runs), path_name(home));
    rmdir(home); /* if the program wrote nothing */
    rmdir(all_runs);
    json_set_text(run, "files", access(home, F_OK) == 0 ? place : NULL);
}

void workspaces_gather(Agents *agents, const json_t *workspaces, json_t *run, const char *home) {
    json_auto_t *folders = json_object();
    for (size_t i = 0; i < json_array_size(workspaces); i++)
        json_object_set(folders, agents->connections[i].host,
                        json_object_get(json_array_get(workspaces, i), "folder"));
    Error error;
    bool ok = gather(agents, folders, false, home, &error);
    name_files(run, home);
    if (ok)
        return;
    Error unused;
    bool is_last_run = signals_caught() || !agents_are_healthy(agents, &unused);
    if (is_last_run) { /* otherwise the next run takes the folders over */
        json_object_set(run, "files_left", folders);
        run_warn(run, LEFT_WARNING);
    }
    if (!json_has(run, "reason"))
        run_end(run, "failed", error.text);
    else if (!is_last_run)
        run_warn(run, "%s", error.text);
}

void workspaces_recover(Agents *agents, json_t *run, const char *home) {
    Error unused; /* the warning stays */
    bool ok = gather(agents, json_object_get(run, "files_left"), true, home, &unused);
    name_files(run, home);
    if (!ok)
        return;
    json_object_del(run, "files_left");
    json_t *warnings = json_object_get(run, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (text_equal(json_string_value(json_array_get(warnings, i)), LEFT_WARNING))
            json_array_remove(warnings, i);
}
