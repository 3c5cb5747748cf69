#include "result/manifest.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/schema.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".inputs"

typedef struct {
    json_t *inputs; /* name -> Input */
} Manifest;

typedef struct {
    const char *stamp;
    int64_t modified_at; /* all that release 0.1.0 kept */
} Input;

static char *path_of(const char *folder) {
    return text_format("%s" SUFFIX, folder);
}

void manifest_add(json_t *inputs, const char *folder, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    AUTO_FREE char *stamp = path_stamp(path);
    json_object_set_new(inputs, name, json_pack("{ss}", NAME_OF(Input, stamp), stamp));
}

bool manifest_save(const char *folder, const json_t *inputs, Error *error) {
    AUTO_FREE char *path = path_of(folder);
    json_auto_t *manifest = json_pack("{sO}", NAME_OF(Manifest, inputs), inputs);
    AUTO_FREE char *text = json_dumps(manifest, JSON_COMPACT);
    return file_write(path, text, strlen(text), error);
}

char *manifest_unready_folder(const char *folder) {
    return text_format("%s.part", folder);
}

bool manifest_exists(const char *folder) {
    AUTO_FREE char *path = path_of(folder);
    return path_exists(path);
}

void manifest_remove(const char *folder) {
    AUTO_FREE char *path = path_of(folder);
    unlink(path);
}

bool manifest_protects(const char *path) {
    return text_ends_with(path, SUFFIX) || manifest_exists(path);
}

int manifest_lock(const char *folder) {
    AUTO_FREE char *path = path_of(folder);
    int lock = open(path, O_RDWR | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_SH);
    return lock;
}

static bool await_writers(const char *path, double seconds) {
    int lock = open(path, O_RDWR | O_CLOEXEC);
    bool in_use = lock >= 0;
    for (double end = clock_now() + seconds; in_use; clock_sleep(0.01)) {
        in_use = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!in_use || clock_now() > end || signals_caught())
            break;
    }
    if (lock >= 0)
        close(lock);
    return !in_use;
}

static bool is_unchanged(const char *path, const json_t *input) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return false;
    AUTO_FREE char *stamp = path_stamp(path);
    return json_has(input, NAME_OF(Input, stamp))
               ? json_says(input, NAME_OF(Input, stamp), stamp)
               : json_get_count(input, NAME_OF(Input, modified_at)) == status.st_mtime;
}

bool manifest_drop_inputs(const char *folder, double seconds, Error *error) {
    AUTO_FREE char *manifest_path = path_of(folder);
    if (!await_writers(manifest_path, seconds))
        return fail(error, "a program is still running in %s", folder);
    json_auto_t *manifest = json_load_file(manifest_path, 0, NULL);
    const char *name;
    json_t *input;
    json_object_foreach (json_object_get(manifest, NAME_OF(Manifest, inputs)), name, input) {
        if (!tree_leads_inside(folder, name)) /* the manifest may have come from a node */
            continue;
        AUTO_FREE char *path = text_format("%s/%s", folder, name);
        if (is_unchanged(path, input))
            unlink(path);
        tree_remove_empty_parents(folder, name);
    }
    if (manifest) /* or one file that cannot be read would keep all from coming home */
        tree_let_owner_read(folder);
    return true;
}
