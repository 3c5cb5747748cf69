#include "launch/active_run.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

Orders active_run_orders(const ActiveRun *active, const char *host) {
    Orders orders = orders_create(active->run, host);
    text_set(&orders.folder, active->folder);
    if (active->run->checkpoint)
        orders.checkpoint = path_absolute(active->folder, active->run->checkpoint);
    for (const Key *key = settings_own_keys(&orders.settings); key->name; key++) {
        const char **path = settings_path(&orders.settings, key);
        if (key->type != KEY_OUTPUT || !*path || !active->outputs_in_folder)
            continue;
        AUTO_FREE char *inside = path_absolute(active->folder, path_name(*path));
        text_set(path, inside);
    }
    return orders;
}

bool active_run_save(const ActiveRun *active) {
    return !active->save || active->save(active->context);
}

void active_run_keep_checkpoint(const ActiveRun *active, const char *name) {
    text_set(&active->run->checkpoint, name);
    active_run_save(active);
}

void active_run_keep_shares(const ActiveRun *active, const double *shares) {
    run_fix_shares(active->run, shares);
    active_run_save(active);
}
