#include "rank/external.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/topology.h"
#include "rank/heartbeat.h"
#include "result/energy.h"
#include "result/events.h"

#include <stdlib.h>

/* mpirun puts its own folders first, so /usr/bin/python3 would hide a virtual environment's. */
static void restore_search_paths(json_t *paths) {
    const char *name;
    json_t *value;
    json_object_foreach (paths, name, value) {
        const char *users = json_string_value(value), *now = getenv(name);
        if (!users || !*users || !now)
            continue;
        AUTO_FREE char *both = text_format("%s:%s", users, now);
        setenv(name, both, true);
    }
}

json_t *rank_run_external(const ExternalProgram *program, Task task, const json_t *orders,
                          Error *error) {
    const json_t *seat = json_object_get(orders, "seat");
    json_auto_t *report = json_pack("{s[]}", "warnings");
    task.settings = json_object_get(orders, "settings");
    task.ranks = (int)json_get_count(task.settings, "ranks");
    task.threads = (int)json_get_count(task.settings, "threads");
    task.warnings = json_object_get(report, "warnings");
    unsetenv(AGENT_VARIABLE);
    restore_search_paths(json_object_get(orders, "search_paths"));
    if (json_says(task.settings, "bind", "cores") &&
        !topology_bind(json_get_text(seat, "cpus"), error))
        return NULL;
    heartbeat_set_timed(true);
    double began = clock_now(), seconds;
    if (!program->start(&task, seat, report, &seconds, error))
        return NULL;
    heartbeat_set_timed(false);
    json_set_real(report, "seconds", seconds);
    json_object_set_new(report, "stretches", json_array());
    energy_add_stretch(json_object_get(report, "stretches"), began, began + seconds);
    json_object_set_new(report, "seat",
                        json_pack("{so s{sn sn sn sn sf}}", "cpus", topology_binding(), "seconds",
                                  "setup", "compute", "transfer", "mpi", "wall", seconds));
    return json_incref(report);
}
