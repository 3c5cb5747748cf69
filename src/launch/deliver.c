#include "launch/deliver.h"

#include "base/file.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Run *run;
    Destination to;
    const char *home; /* where the files have come to */
    char *replaced;   /* this run's folder below REPLACED_FOLDER, once it is needed */
} Delivery;

static bool may_replace(const char *path, struct timespec began) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    bool is_newer = status.st_ctim.tv_sec != began.tv_sec ? status.st_ctim.tv_sec > began.tv_sec
                                                          : status.st_ctim.tv_nsec > began.tv_nsec;
    return !is_newer &&
           (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && access(path, W_OK) == 0));
}

static bool is_plain(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool have_same_content(const char *a, const char *b) {
    if (!is_plain(a) || !is_plain(b))
        return false;
    Error unused;
    AUTO_FREE char *first = fingerprint_read(a, &unused), *second = fingerprint_read(b, &unused);
    return text_equal(first, second);
}

static bool copy_link(const char *from, const char *to) {
    char target[PATH_MAX] = "";
    return readlink(from, target, sizeof target - 1) > 0 && (unlink(to) == 0 || errno == ENOENT) &&
           symlink(target, to) == 0;
}

static bool move(const char *from, const char *to, Error *error) {
    struct stat status;
    if (rename(from, to) == 0)
        return true;
    if (errno != EXDEV || lstat(from, &status) != 0 ||
        (S_ISLNK(status.st_mode) && !copy_link(from, to)))
        return fail(error, "cannot write %s: %s", to, strerror(errno));
    if (!S_ISLNK(status.st_mode) && !file_copy(from, to, error))
        return false;
    utimensat(AT_FDCWD, to, (struct timespec[]){status.st_atim, status.st_mtim},
              AT_SYMLINK_NOFOLLOW);
    unlink(from);
    return true;
}

static bool was_copied(const Delivery *delivery, const char *name, const char *real) {
    const char *original = json_get_text(delivery->to.originals, name);
    AUTO_FREE char *real_original = original ? realpath(original, NULL) : NULL;
    return real_original && text_equal(real_original, real);
}

static bool make_replaced_folder(Delivery *delivery, Error *error) {
    AUTO_FREE char *parent = path_absolute(delivery->to.folder, REPLACED_FOLDER);
    if (!folder_make(parent, error))
        return false;
    for (int number = 1;; number++) {
        AUTO_FREE char *folder = text_format("%s/%d", parent, number);
        if (mkdir(folder, 0777) == 0) {
            delivery->replaced = text_copy(folder);
            run_note(delivery->run, DELIVERY_NOTE REPLACED_FOLDER "/%d", number);
            return true;
        }
        if (errno != EEXIST)
            return fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
    }
}

/* A program that had no copy of the file may have meant to add to it, or to leave it alone. */
static bool keep_if_unseen(Delivery *delivery, const char *name, const char *from, const char *real,
                           Error *error) {
    if (!is_plain(real) || was_copied(delivery, name, real) || have_same_content(from, real))
        return true;
    if (!delivery->replaced && !make_replaced_folder(delivery, error))
        return false;
    AUTO_FREE char *kept = text_format("%s/%s", delivery->replaced, name),
                   *parent = path_folder(kept);
    return folder_make(parent, error) && (link(real, kept) == 0 || file_copy(real, kept, error));
}

static bool deliver_file(Delivery *delivery, const char *name, const char *from, const char *to,
                         Error *error) {
    /* A program writes through a link, and so do we. */
    AUTO_FREE char *real = is_plain(from) ? realpath(to, NULL) : NULL;
    const char *target = real ? real : to;
    const char *original = json_get_text(delivery->to.originals, name);
    if (original && path_exists(original) && is_plain(from) && !was_copied(delivery, name, real))
        run_warn(delivery->run,
                 DELIVERY_WARNING "%s, which is outside this folder; the node's version is %s",
                 original, name);
    if (may_replace(target, delivery->to.began))
        return keep_if_unseen(delivery, name, from, target, error) && move(from, target, error);
    if (have_same_content(from, target)) {
        unlink(from);
        return true;
    }
    for (int number = 1;; number++) {
        AUTO_FREE char *beside = text_format("%s.%d", to, number);
        if (path_exists(beside))
            continue;
        run_warn(delivery->run,
                 DELIVERY_WARNING
                 "%s, which was changed meanwhile or is not writable; the node's version is %s",
                 to, path_name(beside));
        return move(from, beside, error);
    }
}

/* The name that a file of a later node had there, if an earlier node took that name; else NULL. */
static const char *name_if_second(const Run *run, const char *name) {
    FOR_EACH (seat, run->ranks)
        if (attempts_name_on_node(name, seat->host))
            return attempts_name_on_node(name, seat->host);
    return NULL;
}

static bool deliver_entry(Delivery *delivery, const char *name, Error *error) {
    Run *run = delivery->run;
    const char *home = delivery->home, *folder = delivery->to.folder;
    AUTO_FREE char *from = path_absolute(home, name), *to = path_absolute(folder, name);
    const char *own_name = name_if_second(run, name);
    if (text_ends_with(name, "/")) {
        chmod(from, S_IRWXU); /* so that its files can leave it */
        return own_name || folder_make(to, error);
    }
    if (own_name) { /* the first may have been moved already */
        AUTO_FREE char *waiting = path_absolute(home, own_name),
                       *moved = path_absolute(folder, own_name);
        if (have_same_content(from, path_exists(waiting) ? waiting : moved))
            return true;
        run_warn(run, DELIVERY_WARNING "another node's files with those of the same name in %.*s",
                 (int)(own_name - name), name);
    }
    AUTO_FREE char *parent = path_folder(to);
    return folder_make(parent, error) && deliver_file(delivery, name, from, to, error);
}

bool deliver_files(RunFiles files, Destination to, Error *error) {
    AUTO_FREE char *home = attempts_folder(files, attempts_present(files.run));
    Delivery delivery = {files.run, to, home, NULL};
    json_auto_t *names = path_exists(home) ? tree_list(home, SIZE_MAX, error) : json_array();
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = deliver_entry(&delivery, json_string_value(json_array_get(names, i)), error);
    free(delivery.replaced);
    if (ok)
        folder_remove(home);
    attempts_name_files(files);
    return ok || fail(error, "%s; the files that came back are in %s", error->text, home);
}
