#include "launch/merge.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TRIES = 10 };

typedef struct {
    const char *host, *from, *home;
    FILE *origins; /* NULL where there is one node */
} Merge;

static void note_origin(const Merge *merge, const char *name) {
    if (!merge->origins)
        return;
    fprintf(merge->origins, "%s/%s%c", merge->host, name, '\0');
    fflush(merge->origins);
}

/* NAME, then on-HOST/NAME and, should a program have taken that too, on-HOST-2/NAME and so on. */
static char *candidate(const char *host, const char *name, int try) {
    return try == 0   ? text_copy(name)
           : try == 1 ? text_format("on-%s/%s", host, name)
                      : text_format("on-%s-%d/%s", host, try, name);
}

static bool move_file(const Merge *merge, const char *name, Error *error) {
    AUTO_FREE char *from = text_format("%s/%s", merge->from, name);
    for (int try = 0; try < MOST_TRIES; try++) {
        AUTO_FREE char *inside = candidate(merge->host, name, try);
        AUTO_FREE char *to = text_format("%s/%s", merge->home, inside);
        if (!tree_make_way(merge->home, inside, error) ||
            (path_exists(to) && !fail(error, "%s is taken", to)))
            continue;
        if (try == 0)
            note_origin(merge, name);
        return rename(from, to) == 0 || fail(error, "cannot write %s: %s", to, strerror(errno));
    }
    return false;
}

/* Once it is empty. Where a file has its name, its contents are elsewhere and it is not needed. */
static void move_folder(const Merge *merge, const char *name, const struct stat *status) {
    AUTO_FREE char *from = text_format("%s/%s", merge->from, name);
    AUTO_FREE char *to = text_format("%s/%s", merge->home, name);
    Error unused;
    note_origin(merge, name);
    if (tree_make_way(merge->home, name, &unused)) {
        chmod(to, status->st_mode & 0777);
        utimensat(AT_FDCWD, to, (struct timespec[]){status->st_atim, status->st_mtim}, 0);
    }
    rmdir(from);
}

static bool move_all(const Merge *merge, const json_t *names, Error *error) {
    size_t count = json_array_size(names);
    AUTO_FREE struct stat *folders = memory_zeroed(count + 1, sizeof *folders);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        AUTO_FREE char *path = text_format("%s/%s", merge->from, name);
        if (!text_ends_with(name, "/")) {
            if (!move_file(merge, name, error))
                return false;
        } else if (stat(path, &folders[i]) == 0) {
            chmod(path, S_IRWXU);
        }
    }
    for (size_t i = count; i-- > 0;)
        if (folders[i].st_mode)
            move_folder(merge, json_string_value(json_array_get(names, i)), &folders[i]);
    return true;
}

static bool had_several_nodes(const Run *run, int attempt) {
    return attempt < attempts_present(run)
               ? json_array_size(run->earlier_attempts.items[attempt].hosts) > 1
               : run->settings.nodes > 1;
}

bool merge_files(RunFiles files, int attempt, const char *host, const char *from, Error *error) {
    AUTO_FREE char *home = attempts_folder(files, attempt);
    AUTO_FREE char *origins = attempts_origins(files, attempt), *parent = path_folder(origins);
    Merge merge = {host, from, home, NULL};
    json_auto_t *names = tree_list(from, SIZE_MAX, error);
    if (json_array_size(names) == 0)
        return names != NULL;
    if (had_several_nodes(files.run, attempt) &&
        !(folder_make(parent, error) &&
          ((merge.origins = fopen(origins, "ae")) ||
           fail(error, "cannot write %s: %s", origins, strerror(errno)))))
        return false;
    bool ok = move_all(&merge, names, error);
    if (merge.origins)
        fclose(merge.origins);
    return ok;
}

/* name -> the hosts that sent it, as an object's keys. */
static json_t *load_origins(RunFiles files, int attempt) {
    AUTO_FREE char *path = attempts_origins(files, attempt);
    size_t size = 0;
    Error unused; /* one node needs no list, and release 0.1.0 made none */
    AUTO_FREE char *list = file_read(path, 1 << 30, &size, &unused);
    json_t *origins = json_object();
    for (char *host = list, *next; list && host < list + size; host = next) {
        next = host + strlen(host) + 1;
        char *name = strchr(host, '/');
        if (!name)
            continue;
        *name++ = '\0';
        if (!json_has(origins, name))
            json_object_set_new_nocheck(origins, name, json_object());
        json_object_set_new_nocheck(json_object_get(origins, name), host, json_true());
    }
    return origins;
}

static void give(json_t *given, const char *name_there, json_t *name) {
    if (name_there && *name_there)
        json_object_set_nocheck(given, name_there, name);
}

json_t *merge_undo(RunFiles files, int attempt, const char *head, Error *error) {
    const json_t *hosts = files.run->earlier_attempts.items[attempt].hosts;
    AUTO_FREE char *home = attempts_folder(files, attempt);
    json_auto_t *names = tree_list(home, SIZE_MAX, error), *origins = load_origins(files, attempt);
    if (!names)
        return NULL;
    json_t *by_node = json_array(), *name, *host;
    size_t i, node, unlisted_node = 0;
    json_array_foreach (hosts, node, host) {
        json_array_append_new(by_node, json_object());
        unlisted_node = text_equal(json_string_value(host), head) ? node : unlisted_node;
    }
    json_array_foreach (names, i, name) {
        const char *text = json_string_value(name);
        const json_t *senders = json_object_get(origins, text);
        bool is_given = false;
        json_array_foreach (hosts, node, host) {
            const char *there = !senders ? attempts_name_on_node(text, json_string_value(host))
                                : json_has(senders, json_string_value(host)) ? text
                                                                             : NULL;
            give(json_array_get(by_node, node), there, name);
            is_given = is_given || there;
        }
        if (!is_given)
            give(json_array_get(by_node, unlisted_node), text, name);
    }
    return by_node;
}
