#include "result/attempts.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"
#include "result/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Release 0.1.0's warning starts with the same words. */
#define LEFT_WARNING "some files did not arrive"

enum { ENDING_SECONDS = 5 }; /* for a program whose launcher or agent has just been killed */

int attempts_present(const Run *run) {
    return run->earlier_attempts.count;
}

int attempts_owner(const Run *run, const char *host) {
    int attempt = 0;
    while (attempt < attempts_present(run) &&
           !json_has(run->earlier_attempts.items[attempt].files_left, host))
        attempt++;
    return attempt;
}

static char *earlier_name(RunFiles files, int attempt) {
    return text_format("attempts/%03d/%d", files.index + 1, attempt + 1);
}

/* A built-in workload has only outputs that did not reach their place, and runs/NNN is its own. */
static char *name_of(RunFiles files, int attempt) {
    return attempt == attempts_present(files.run) && run_is_external(files.run)
               ? text_format("runs/%03d", files.index + 1)
               : earlier_name(files, attempt);
}

char *attempts_folder(RunFiles files, int attempt) {
    AUTO_FREE char *name = name_of(files, attempt);
    return path_absolute(files.folder, name);
}

char *attempts_origins(RunFiles files, int attempt) {
    AUTO_FREE char *name = earlier_name(files, attempt);
    text_append(&name, ".origins");
    return path_absolute(files.folder, name);
}

static void drop_host(json_t **files_left, const char *host) {
    json_object_del(*files_left, host);
    if (json_object_size(*files_left) > 0)
        return;
    json_decref(*files_left);
    *files_left = NULL;
}

void attempts_drop_left(Run *run, const char *host) {
    FOR_EACH (attempt, run->earlier_attempts)
        drop_host(&attempt->files_left, host);
    drop_host(&run->files_left, host);
}

/* Removes the folders that lead to FOLDER/NAME, and that one, as far as they are empty. */
static void remove_if_empty(const char *folder, const char *name) {
    AUTO_FREE char *inside = text_format("%s/", name);
    tree_remove_empty_parents(folder, inside);
}

static void name_folder(RunFiles files, int attempt, const char **member) {
    AUTO_FREE char *name = name_of(files, attempt), *path = attempts_folder(files, attempt);
    remove_if_empty(files.folder, name);
    text_set(member, path_exists(path) ? name : NULL);
}

void attempts_name_home(RunFiles files) {
    AUTO_FREE char *name = name_of(files, attempts_present(files.run));
    text_set(&files.run->files, name);
}

void attempts_name_files(RunFiles files) {
    Run *run = files.run;
    for (int attempt = 0; attempt < attempts_present(run); attempt++)
        name_folder(files, attempt, &run->earlier_attempts.items[attempt].files);
    name_folder(files, attempts_present(run), &run->files);
    for (size_t i = json_array_size(run->warnings); i-- > 0;)
        if (text_starts_with(json_string_value(json_array_get(run->warnings, i)), LEFT_WARNING))
            json_array_remove(run->warnings, i);
    if (run->files_left)
        run_warn(run, LEFT_WARNING ", and stay where files_left in result.json says until "
                                   "'clusterrun fetch' brings them");
}

bool attempts_tidy(RunFiles files, Error *error) {
    AUTO_FREE char *home = attempts_folder(files, attempts_present(files.run));
    AUTO_FREE char *unready = manifest_unready_folder(home);
    if (!manifest_drop_inputs(home, ENDING_SECONDS, error))
        return false;
    folder_remove(unready);
    manifest_remove(home);
    return true;
}

static json_t *hosts_of(const Run *run) {
    json_t *hosts = json_array();
    FOR_EACH (seat, run->ranks)
        if (seat == run->ranks.items || !text_equal(seat->host, seat[-1].host))
            json_append_text(hosts, seat->host);
    return hosts;
}

/* Where the name is taken, by a folder that the result does not know, this goes inside it. */
static bool set_aside(const char *home, const char *aside, Error *error) {
    AUTO_FREE char *parent = path_folder(aside), *to = text_copy(aside);
    while (path_exists(to))
        text_append(&to, "/fetched");
    return folder_make(parent, error) &&
           (rename(home, to) == 0 ||
            fail(error, "cannot move %s to %s: %s", home, to, strerror(errno)));
}

bool attempts_close(RunFiles files, Error *error) {
    Run *run = files.run;
    int present = attempts_present(run);
    AUTO_FREE char *home = attempts_folder(files, present), *name = earlier_name(files, present);
    AUTO_FREE char *aside = path_absolute(files.folder, name);
    if (run_is_external(run)) {
        if (!attempts_tidy(files, error))
            return false;
        rmdir(home);
        if (path_exists(home) && !set_aside(home, aside, error))
            return false;
    }
    json_auto_t *own = json_object();
    const char *host;
    json_t *folder;
    json_object_foreach (run->files_left, host, folder)
        if (attempts_owner(run, host) == present)
            json_object_set(own, host, folder);
    if (json_object_size(own) > 0 || path_exists(aside))
        LIST_ADD(run->earlier_attempts,
                 (EarlierAttempt){.hosts = hosts_of(run),
                                  .partial = run->partial,
                                  .files_left = json_object_size(own) ? json_incref(own) : NULL});
    if (run->earlier_attempts.count > 0 || run->files)
        attempts_name_files(files);
    return true;
}

void attempts_reopen(RunFiles files) {
    if (!run_is_external(files.run) || run_is_finished(files.run))
        return;
    int present = attempts_present(files.run);
    AUTO_FREE char *home = attempts_folder(files, present), *name = earlier_name(files, present);
    AUTO_FREE char *aside = path_absolute(files.folder, name), *runs = path_folder(home);
    Error unused;
    if (path_exists(aside) && folder_make(runs, &unused) && rename(aside, home) == 0)
        remove_if_empty(files.folder, name);
}

const char *attempts_name_on_node(const char *name, const char *host) {
    AUTO_FREE char *start = text_format("on-%s/", host);
    return text_starts_with(name, start) ? name + strlen(start) : NULL;
}

/* Which node's file keeps a shared name depends on whose came first. */
static bool is_replaced(const char *name, const json_t *hosts, const char *home) {
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *own = attempts_name_on_node(name, json_string_value(json_array_get(hosts, i)));
        AUTO_FREE char *path = own ? text_format("%s/%s", home, own) : NULL;
        if (path && path_exists(path))
            return true;
    }
    AUTO_FREE char *path = text_format("%s/%s", home, name);
    return path_exists(path);
}

static void remove_replaced(const char *earlier, const json_t *hosts, const char *home) {
    Error unused;
    json_auto_t *names = tree_list(earlier, SIZE_MAX, &unused);
    for (size_t i = 0; i < json_array_size(names); i++) /* read-only folders become writable */
        tree_make_way(earlier, json_string_value(json_array_get(names, i)), &unused);
    for (size_t i = json_array_size(names); i-- > 0;) {
        const char *name = json_string_value(json_array_get(names, i));
        AUTO_FREE char *old = text_format("%s/%s", earlier, name);
        if (text_ends_with(name, "/") || is_replaced(name, hosts, home))
            remove(old);
    }
}

/* A program on this machine may have left its files in memory only. */
static void sync_disk(const char *folder) {
    int any = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (any < 0)
        return;
    syncfs(any);
    close(any);
}

/* Files that a later attempt started with are replaced, even those that it chose to remove. So is
 * all that a built-in workload wrote. */
void attempts_prune(RunFiles files) {
    Run *run = files.run;
    int present = attempts_present(run);
    if (run->status != STATUS_OK || (present == 0 && !run->files))
        return;
    AUTO_FREE char *home = attempts_folder(files, present);
    if (present > 0)
        sync_disk(files.folder);
    bool was_taken_over = run->partial == YES;
    for (int i = present; i >= 0; i--) {
        AUTO_FREE char *origins = attempts_origins(files, i), *name = earlier_name(files, i);
        AUTO_FREE char *folder = path_absolute(files.folder, name);
        const EarlierAttempt *attempt = i < present ? &run->earlier_attempts.items[i] : NULL;
        if (attempt && (was_taken_over || attempt->partial == NO || !run_is_external(run)))
            folder_remove(folder);
        else if (attempt)
            remove_replaced(folder, attempt->hosts, home);
        was_taken_over = was_taken_over && (!attempt || attempt->partial != UNKNOWN);
        unlink(origins);
        remove_if_empty(files.folder, name);
    }
    attempts_name_files(files);
}
