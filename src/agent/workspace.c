/* The folder that an external program runs in. Inputs are copies, so that no program can spoil the
 * user's originals or our cache. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FILES = 1000000, FRESH_SECONDS = 600 };

static const Field fields[] = {{FIELD(Workspace, folder)}, {MAP(Workspace, inputs)}, {0}};
static const Schema schema = {sizeof(Workspace), .fields = fields};

void workspace_free(Workspace *workspace) {
    schema_free(&schema, workspace);
}

static bool place_input(const WorkspaceInput *input, const char *to, Error *error) {
    AUTO_FREE char *parent = path_folder(to);
    if (!folder_make(parent, error))
        return false;
    if (!input->path)
        return true;
    int out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, input->executable ? 0777 : 0666);
    bool ok = out >= 0 && file_copy_into(input->path, out);
    /* Dated a little back, so that any write shows however coarse the file system's clock is. */
    struct timespec earlier = {.tv_sec = time(NULL) - 4};
    ok = (ok && futimens(out, (struct timespec[]){earlier, earlier}) == 0) ||
         fail(error, "cannot copy %s to %s: %s", input->path, to, strerror(errno));
    return out < 0 || close(out) == 0 ? ok
                                      : fail(error, "cannot write %s: %s", to, strerror(errno));
}

/* 0 for what is not there. */
static int64_t modified_at(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mtime : 0;
}

/* The note is the saved Workspace. If this agent is lost, a later one can tell inputs by it. */
static char *manifest_path(const char *folder) {
    return text_format("%s.inputs", folder);
}

bool workspace_has_manifest(const char *folder) {
    AUTO_FREE char *note = manifest_path(folder);
    return access(note, F_OK) == 0;
}

void workspace_remove(const char *folder) {
    AUTO_FREE char *note = manifest_path(folder);
    unlink(note);
    folder_remove(folder);
}

void workspace_touch(const char *folder) {
    AUTO_FREE char *note = manifest_path(folder);
    const char *paths[] = {folder, note};
    for (size_t i = 0; i < LENGTH(paths); i++)
        if (time(NULL) - modified_at(paths[i]) > FRESH_SECONDS)
            utimensat(AT_FDCWD, paths[i], NULL, 0);
}

bool workspace_create(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    const char *folder = request->folder, *name;
    workspace_free(&agent->workspace);
    agent->workspace = (Workspace){text_copy(folder), json_incref(request->inputs)};
    folder_remove(folder);
    if (!folder_make(folder, error))
        return false;
    json_t *item;
    json_object_foreach (agent->workspace.inputs, name, item) {
        AUTO_FREE char *path = text_format("%s/%s", folder, name);
        WorkspaceInput input;
        bool ok = schema_load(&protocol_input_schema, &input, item, error) &&
                  place_input(&input, path, error);
        schema_free(&protocol_input_schema, &input);
        if (!ok)
            return false;
        json_set_count(item, NAME_OF(WorkspaceInput, modified_at), modified_at(path));
    }
    AUTO_FREE char *note = manifest_path(folder);
    json_auto_t *saved = schema_save(&schema, &agent->workspace);
    return !agent->folder || json_dump_file(saved, note, JSON_COMPACT) == 0 ||
           fail(error, "cannot write %s: %s", note, strerror(errno));
}

static void remove_unchanged(const char *folder, const char *name, const json_t *input) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    if (modified_at(path) == json_get_count(input, NAME_OF(WorkspaceInput, modified_at)))
        unlink(path);
    for (char *slash; (slash = strrchr(path + strlen(folder) + 1, '/'));) {
        *slash = '\0';
        rmdir(path);
    }
}

/* Removes the inputs that did not change and, with `send`, sends what remains. */
static bool gather(Agent *agent, const Workspace *workspace, bool send, Error *error) {
    const char *folder = workspace->folder, *name;
    json_t *item;
    json_object_foreach (workspace->inputs, name, item)
        remove_unchanged(folder, name, item);
    if (!send || access(folder, F_OK) != 0)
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

bool workspace_gather(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply;
    if (!request->folder)
        return !agent->workspace.folder || gather(agent, &agent->workspace, agent->folder, error);
    AUTO_FREE char *path = manifest_path(request->folder);
    json_auto_t *note = json_load_file(path, 0, NULL);
    Workspace left;
    bool ok = schema_load(&schema, &left, note, error) && left.folder
                  ? gather(agent, &left, true, error)
                  : fail(error, "%s is no longer there", request->folder);
    workspace_free(&left);
    return ok;
}

bool workspace_discard(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)reply, (void)error;
    if (workspace_has_manifest(request->folder))
        workspace_remove(request->folder);
    return true;
}
