#include "launch/prepare.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/stage.h"
#include "rank/execute.h"
#include "result/folder.h"
#include "result/run.h"
#include "workloads/workload.h"

enum { PREPARE_SECONDS = 20 };

/* Sets `field`, in the object at `inside` (NULL for the top) of each node's orders, to the file's
 * path on that node. */
static bool stage(Agents *agents, json_t *orders, const char *inside, const char *field,
                  const char *path, Error *error) {
    json_auto_t *paths = stage_file(agents, (int)json_array_size(orders), path, error);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        json_t *own = json_array_get(orders, i);
        json_object_set(inside ? json_object_get(own, inside) : own, field,
                        json_array_get(paths, i));
    }
    return paths != NULL;
}

static bool route_files(Agents *agents, const Launch *launch, json_t *orders, json_t *outputs,
                        Error *error) {
    const json_t *settings = json_object_get(launch->run, "settings");
    const char *remote_folder = json_get_text(agents->connections[0].hello, "folder");
    json_t *first = json_array_get(orders, 0);
    json_set_text(first, "folder", remote_folder ? remote_folder : launch->folder);
    for (const Key *key = workload_find(json_get_text(settings, "workload"))->keys; key->name;
         key++) {
        const char *path = json_get_text(settings, key->name);
        if (path && key->type == KEY_INPUT &&
            !stage(agents, orders, "settings", key->name, path, error))
            return false;
        if (!path || key->type != KEY_OUTPUT)
            continue;
        AUTO_FREE char *home =
            result_folder_output_path(launch->outputs_in_folder ? launch->folder : NULL, path);
        AUTO_FREE char *name = text_format("%s-%s", key->name, path_name(path));
        AUTO_FREE char *there = remote_folder ? text_format("%s/%s", remote_folder, name) : NULL;
        json_set_text(json_object_get(first, "settings"), key->name, there ? there : home);
        if (there)
            json_set_text(outputs, name, home);
    }
    if (!json_has(launch->run, "checkpoint"))
        return true;
    AUTO_FREE char *checkpoint =
        path_absolute(launch->folder, json_get_text(launch->run, "checkpoint"));
    return stage(agents, orders, NULL, "checkpoint", checkpoint, error);
}

static bool send_orders(Agents *agents, const json_t *run, const json_t *orders, Error *error) {
    for (size_t i = 0; i < json_array_size(orders); i++)
        connection_ask(&agents->connections[i],
                       json_pack("{ss sO so sO}", "do", "prepare", "task",
                                 json_array_get(orders, i), "seats",
                                 connection_seats(&agents->connections[i], run), "sharing",
                                 json_object_get(json_object_get(run, "settings"), "sharing")),
                       PREPARE_SECONDS);
    return agents_await(agents, error);
}

bool prepare_with_orders(Agents *agents, json_t *run, const json_t *orders, Error *error) {
    if (send_orders(agents, run, orders, error))
        return true;
    bool mps_failed = false;
    for (size_t i = 0; i < json_array_size(orders); i++)
        mps_failed = mps_failed || json_get_flag(agents->connections[i].reply, "mps_failed");
    if (!mps_failed)
        return false;
    if (!json_get_flag(run, "sharing_is_auto"))
        return fail(error, "%s; use sharing=timeslice", error->text);
    run_fall_back_to_turns(run, error->text);
    return send_orders(agents, run, orders, error);
}

bool prepare_nodes(Agents *agents, int nodes, const Launch *launch, json_t *outputs, Error *error) {
    json_auto_t *orders = json_array();
    for (int i = 0; i < nodes; i++)
        json_array_append_new(orders, rank_orders(launch->run));
    return folder_make(launch->folder, error) &&
           route_files(agents, launch, orders, outputs, error) &&
           prepare_with_orders(agents, launch->run, orders, error);
}
