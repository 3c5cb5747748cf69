/* The folder that an external program runs in. Inputs are copies, so that no program can spoil the
 * user's originals or our cache. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FILES = 1000000, FRESH_SECONDS = 600 };

static bool copy_input(const json_t *input, const char *to, Error *error) {
    const char *from = json_get_text(input, "path");
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                   json_get_flag(input, "executable") ? 0777 : 0666);
    ssize_t sent = in < 0 || out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, 1 << 30);
    /* Dated a little back, so that any write shows however coarse the file system's clock is. */
    struct timespec earlier = {.tv_sec = time(NULL) - 4};
    bool ok = (sent == 0 && futimens(out, (struct timespec[]){earlier, earlier}) == 0) ||
              fail(error, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (in >= 0)
        close(in);
    return out < 0 || close(out) == 0 ? ok
                                      : fail(error, "cannot write %s: %s", to, strerror(errno));
}

/* 0 for what is not there. */
static int64_t modified_at(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mtime : 0;
}

/* Says which files were inputs, for a later agent if this one is lost. */
static char *note_beside(const char *folder) {
    return text_format("%s.inputs", folder);
}

bool workspace_is_awaited(const char *folder) {
    AUTO_FREE char *note = note_beside(folder);
    return access(note, F_OK) == 0;
}

void workspace_remove(const char *folder) {
    AUTO_FREE char *note = note_beside(folder);
    unlink(note);
    folder_remove(folder);
}

void workspace_keep_fresh(const char *folder) {
    AUTO_FREE char *note = note_beside(folder);
    const char *paths[] = {folder, note};
    for (size_t i = 0; i < LENGTH(paths); i++)
        if (time(NULL) - modified_at(paths[i]) > FRESH_SECONDS)
            utimensat(AT_FDCWD, paths[i], NULL, 0);
}

bool workspace_create(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)reply;
    json_decref(agent->workspace);
    agent->workspace = json_incref((json_t *)request);
    const char *folder = json_get_text(request, "folder"), *name;
    folder_remove(folder);
    if (!folder_make(folder, error))
        return false;
    json_t *input;
    json_object_foreach (json_object_get(request, "inputs"), name, input) {
        AUTO_FREE char *path = text_format("%s/%s", folder, name), *parent = path_folder(path);
        if (!folder_make(parent, error) ||
            (json_has(input, "path") && !copy_input(input, path, error)))
            return false;
        json_set_count(input, "modified_at", modified_at(path));
    }
    AUTO_FREE char *note = note_beside(folder);
    return !agent->folder || json_dump_file(request, note, JSON_COMPACT) == 0 ||
           fail(error, "cannot write %s: %s", note, strerror(errno));
}

static void remove_unchanged(const char *folder, const char *name, const json_t *input) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    if (modified_at(path) == json_get_count(input, "modified_at"))
        unlink(path);
    for (char *slash; (slash = strrchr(path + strlen(folder) + 1, '/'));) {
        *slash = '\0';
        rmdir(path);
    }
}

static json_t *read_note(const char *folder, Error *error) {
    AUTO_FREE char *path = note_beside(folder);
    json_t *note = json_load_file(path, 0, NULL);
    if (!note)
        error_set(error, "%s is no longer there", folder);
    return note;
}

bool workspace_gather(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)reply;
    const char *left = json_get_text(request, "left"), *name;
    json_auto_t *workspace = left ? read_note(left, error) : json_incref(agent->workspace);
    const char *folder = json_get_text(workspace, "folder");
    if (!folder)
        return !left;
    json_t *item;
    json_object_foreach (json_object_get(workspace, "inputs"), name, item)
        remove_unchanged(folder, name, item);
    if ((!left && !agent->folder) || access(folder, F_OK) != 0)
        return true;
    json_auto_t *names = tree_list(folder, MOST_FILES, error);
    size_t i;
    json_array_foreach (names, i, item) {
        AUTO_FREE char *path = text_format("%s/%s", folder, json_string_value(item));
        if (!text_ends_with(path, "/"))
            outbox_add_file(&agent->outbox, path, json_string_value(item), false);
    }
    return names != NULL;
}

bool workspace_discard(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)agent, (void)reply, (void)error;
    if (workspace_is_awaited(json_get_text(request, "left")))
        workspace_remove(json_get_text(request, "left"));
    return true;
}
