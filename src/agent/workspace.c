/* The folder in which an attempt at a run writes its files. Inputs are copies, so that no program
 * can spoil the user's originals or our cache. Only DO_DISCARD removes it. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"
#include "protocol/folders.h"
#include "result/manifest.h"
#include "spec/template_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FILES = 1000000 };

void workspace_free(Workspace *workspace) {
    if (workspace->folder && workspace->lock >= 0)
        close(workspace->lock);
    free(workspace->folder);
    free(workspace->unready);
    json_decref(workspace->inputs);
    *workspace = (Workspace){0};
}

static bool place_input(const WorkspaceInput *input, const char *to, Error *error) {
    AUTO_FREE char *parent = path_folder(to);
    if (!folder_make(parent, error))
        return false;
    if (!input->path)
        return true;
    AUTO_FREE char *filled =
        input->values ? template_file_fill(input->path, input->values, error) : NULL;
    if (input->values && !filled)
        return false;
    int out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (out >= 0)
        fchmod(out, (mode_t)input->mode);
    bool ok =
        out >= 0 && (filled ? dprintf(out, "%s", filled) >= 0 : file_copy_into(input->path, out));
    /* Dated a little back, so that any write shows however coarse the file system's clock is. */
    struct timespec earlier = {.tv_sec = time(NULL) - 4};
    ok = (ok && futimens(out, (struct timespec[]){earlier, earlier}) == 0) ||
         fail(error, "cannot copy %s to %s: %s", input->path, to, strerror(errno));
    return out < 0 || close(out) == 0 ? ok
                                      : fail(error, "cannot write %s: %s", to, strerror(errno));
}

static bool place_inputs(Workspace *workspace, json_t *inputs, Error *error) {
    const char *name;
    json_t *item;
    json_object_foreach (inputs, name, item) {
        AUTO_FREE char *path = text_format("%s/%s", workspace->unready, name);
        WorkspaceInput input;
        bool ok = schema_load(&protocol_input_schema, &input, item, error) &&
                  place_input(&input, path, error);
        schema_free(&protocol_input_schema, &input);
        if (!ok)
            return false;
        manifest_add(workspace->inputs, workspace->unready, name);
    }
    return true;
}

/* The rename fails if the name is taken by a folder with files. */
bool workspace_ready(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    Workspace *workspace = &agent->workspace;
    AUTO_FREE char *unready = workspace->unready;
    workspace->unready = NULL;
    if (!cache_sync(agent, request, reply, error) ||
        !manifest_save(workspace->folder, workspace->inputs, error))
        return false;
    workspace->lock = manifest_lock(workspace->folder);
    return rename(unready, workspace->folder) == 0 ||
           fail(error, "cannot make the folder %s: %s", workspace->folder, strerror(errno));
}

bool workspace_create(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    Workspace *workspace = &agent->workspace;
    workspace_free(workspace);
    *workspace = (Workspace){.folder = text_copy(request->folder),
                             .unready = manifest_unready_folder(request->folder),
                             .inputs = json_object(),
                             .lock = -1};
    if (request->replace)
        folder_remove(workspace->folder);
    folder_remove(workspace->unready);
    mode_t ours = umask((mode_t)request->umask);
    bool ok =
        folder_make(workspace->unready, error) && place_inputs(workspace, request->inputs, error);
    umask(ours);
    return ok && (request->awaits_files || workspace_ready(agent, request, reply, error));
}

bool workspace_look(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)error;
    AUTO_FREE char *stamp = path_stamp(request->folder);
    reply->shares_folder =
        request->mark ? path_exists(request->mark) : text_equal(stamp, request->stamp);
    return true;
}

bool workspace_gather(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    const char *folder = request->folder;
    if (access(folder, F_OK) != 0)
        return errno == ENOENT || fail(error, "cannot read %s: %s", folder, strerror(errno));
    if (!manifest_exists(folder))
        return fail(error,
                    "%s is not marked as a run's folder; copy what you need from it, and delete it",
                    folder);
    reply->have = true;
    /* An agent that was cut off ends its ranks only after this silence. */
    if (!manifest_drop_inputs(folder, SILENCE_SECONDS + 5, error))
        return false;
    json_auto_t *names = tree_list(folder, MOST_FILES, error);
    outbox_add_tree(&agent->outbox, folder, names, "");
    return names != NULL;
}

/* The name comes from a stored result, so only what we can tell is ours is removed. */
bool workspace_discard(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)reply;
    const char *folder = request->folder;
    AUTO_FREE char *unready = manifest_unready_folder(folder);
    if (text_starts_with(path_name(folder), WORKSPACE_PREFIX))
        folder_remove(unready);
    if (!manifest_exists(folder))
        return true;
    folder_remove(folder);
    if (path_exists(folder))
        return fail(error, "cannot remove all of %s", folder);
    manifest_remove(folder);
    return true;
}
