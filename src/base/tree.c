#include "base/tree.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static json_t *list(const char *folder, int links, bool (*is_left_out)(const char *path),
                    size_t most, Error *error) {
    AUTO_FREE char *root = text_format("%s/.", folder);
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_NOCHDIR | links, by_name);
    json_auto_t *names = json_array();
    bool ok = walk || fail(error, "cannot read %s: %s", folder, strerror(errno));
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
            ok = fail(error, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        } else if (entry->fts_level > 0 && kind == FTS_D && is_left_out &&
                   is_left_out(entry->fts_path)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_level > 0 && (kind == FTS_F || kind == FTS_D || kind == FTS_SL)) {
            AUTO_FREE char *name =
                text_format("%s%s", entry->fts_path + strlen(root) + 1, kind == FTS_D ? "/" : "");
            json_array_append_new(names, json_string_nocheck(name));
            ok = json_array_size(names) <= most ||
                 fail(error, "%s holds more than the limit of %zu files", folder, most);
        }
    }
    if (walk)
        fts_close(walk);
    return ok ? json_incref(names) : NULL;
}

json_t *tree_list(const char *folder, size_t most, Error *error) {
    return list(folder, FTS_PHYSICAL, NULL, most, error);
}

json_t *tree_list_except(const char *folder, bool (*is_left_out)(const char *path), size_t most,
                         Error *error) {
    return list(folder, FTS_LOGICAL, is_left_out, most, error);
}

bool tree_name_is_below(const char *name) {
    do {
        size_t length = strcspn(name, "/");
        if (length <= 2 && strspn(name, ".") == length)
            return false;
        name += length + (name[length] == '/');
    } while (*name);
    return true;
}

bool tree_leads_inside(const char *root, const char *name) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *path = text_format("%s/%.*s", root, (int)(slash - name), name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
            return false;
    }
    return tree_name_is_below(name);
}

void tree_let_owner_read(const char *folder) {
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_NOCHDIR | FTS_PHYSICAL, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        mode_t needed = entry->fts_info == FTS_D   ? S_IRUSR | S_IXUSR
                        : entry->fts_info == FTS_F ? S_IRUSR
                                                   : 0;
        if (needed && (entry->fts_statp->st_mode & needed) != needed)
            chmod(entry->fts_path, entry->fts_statp->st_mode | needed);
    }
    if (walk)
        fts_close(walk);
}

bool tree_make_way(const char *root, const char *name, Error *error) {
    if (!tree_name_is_below(name))
        return fail(error, "the name '%s' leads outside %s", name, root);
    if (!folder_make(root, error))
        return false;
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *path = text_format("%s/%.*s", root, (int)(slash - name), name);
        struct stat status;
        if (lstat(path, &status) != 0) {
            if (mkdir(path, 0777) != 0)
                return fail(error, "cannot make the folder %s: %s", path, strerror(errno));
        } else if (!S_ISDIR(status.st_mode)) {
            return fail(error, "cannot write %s/%s: %s is a link or a file", root, name, path);
        } else if ((status.st_mode & S_IRWXU) != S_IRWXU) {
            chmod(path, status.st_mode | S_IRWXU);
        }
    }
    return true;
}

void tree_remove_empty_parents(const char *root, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", root, name);
    for (char *slash; (slash = strrchr(path + strlen(root) + 1, '/'));) {
        *slash = '\0';
        rmdir(path);
    }
}
