#include "base/file.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_read(const char *path, size_t limit, size_t *size, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    size_t used = 0;
    for (size_t room = 4096; used <= limit && !feof(file) && !ferror(file); room *= 2) {
        bytes = memory_resize(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, file);
        bytes[used] = '\0';
    }
    bool ok = ferror(file)   ? fail(error, "cannot read %s: %s", path, strerror(errno))
              : used > limit ? fail(error, "%s is larger than the limit of %s", path,
                                    label_bytes((double)limit).text)
                             : true;
    fclose(file);
    if (size)
        *size = used;
    if (ok)
        return bytes;
    free(bytes);
    return NULL;
}

double file_read_number(const char *path) {
    Error unused;
    AUTO_FREE char *text = file_read(path, 4096, NULL, &unused);
    char *end = text;
    const double number = text ? strtod(text, &end) : NAN;
    return end == text ? NAN : number;
}

bool atomic_file_open(AtomicFile *file, const char *path, Error *error) {
    AUTO_FREE char *folder = path_folder(path);
    file->path = text_copy(path);
    file->temporary = text_format("%s/.%.100s.%d.part", folder, path_name(path), (int)getpid());
    file->stream = fopen(file->temporary, "w+be");
    if (file->stream) {
        flock(fileno(file->stream), LOCK_EX | LOCK_NB); /* tells it from a dead writer's */
        return true;
    }
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    atomic_file_discard(file);
    return false;
}

bool atomic_file_commit(AtomicFile *file, Error *error) {
    /* Boards often lose power, and a rename can reach the disk before the data. */
    bool ok = fflush(file->stream) == 0 && !ferror(file->stream) &&
              fdatasync(fileno(file->stream)) == 0 && rename(file->temporary, file->path) == 0;
    if (!ok)
        error_set(error, "cannot write %s: %s", file->path, strerror(errno));
    atomic_file_discard(file);
    return ok;
}

void atomic_file_discard(AtomicFile *file) {
    if (file->stream) {
        fclose(file->stream);
        unlink(file->temporary);
    }
    free(file->path);
    free(file->temporary);
    *file = (AtomicFile){0};
}

void atomic_file_remove_if_abandoned(const char *path) {
    if (fnmatch(".*.+([0-9]).part", path_name(path), FNM_EXTMATCH) != 0)
        return;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_SH | LOCK_NB) == 0)
        unlink(path);
    close(fd);
}

void atomic_file_remove_abandoned(const char *folder, const char *start) {
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_FREE char *path = text_format("%s/%s", folder, entry->d_name);
        if (text_starts_with(entry->d_name + 1, start))
            atomic_file_remove_if_abandoned(path);
    }
    if (entries)
        closedir(entries);
}

bool file_write(const char *path, const void *bytes, size_t size, Error *error) {
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    fwrite(bytes, 1, size, file.stream);
    return atomic_file_commit(&file, error);
}

bool file_copy_into(const char *from, int out) {
    int in = open(from, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return false;
    ssize_t sent = 1;
    while (sent > 0 || (sent < 0 && errno == EINTR))
        sent = sendfile(out, in, NULL, 1 << 30);
    close(in);
    return sent == 0;
}

bool file_copy(const char *from, const char *to, Error *error) {
    AtomicFile copy;
    struct stat status;
    if (stat(from, &status) != 0)
        return fail(error, "cannot read %s: %s", from, strerror(errno));
    if (!atomic_file_open(&copy, to, error))
        return false;
    fchmod(fileno(copy.stream), (status.st_mode & 0777) | 0600);
    if (file_copy_into(from, fileno(copy.stream)))
        return atomic_file_commit(&copy, error);
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    error_set(error, "cannot %s %s: %s", full ? "write" : "read", full ? to : from,
              strerror(errno));
    atomic_file_discard(&copy);
    return false;
}

bool folder_make(const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || fail(error, "%s is a file, not a folder", path);
    AUTO_FREE char *parent = path_folder(path);
    if (!text_equal(parent, path) && !folder_make(parent, error))
        return false;
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           fail(error, "cannot make the folder %s: %s", path, strerror(errno));
}

void folder_remove(const char *path) {
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_NOCHDIR | FTS_PHYSICAL | FTS_XDEV, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
        else if ((entry->fts_statp->st_mode & S_IRWXU) != S_IRWXU)
            chmod(entry->fts_path, S_IRWXU);
    }
    if (walk)
        fts_close(walk);
}

void folder_sync(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

bool path_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool path_is_our_stream(const char *path) {
    struct stat file, stream;
    if (stat(path, &file) != 0)
        return false;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && file.st_dev == stream.st_dev && file.st_ino == stream.st_ino)
            return true;
    return false;
}

mode_t file_umask(void) {
    mode_t mask = umask(077);
    umask(mask);
    return mask;
}

char *path_absolute(const char *folder, const char *path) {
    if (path[0] == '/')
        return text_copy(path);
    AUTO_FREE char *start = folder ? path_absolute(NULL, folder) : getcwd(NULL, 0);
    while (text_starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    if (!start || text_equal(path, "."))
        return text_copy(start ? start : path);
    return text_format("%s%s%s", start, text_ends_with(start, "/") ? "" : "/", path);
}

char *path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? text_format("%.*s", slash == path ? 1 : (int)(slash - path), path)
                 : text_copy(".");
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_of_self(void) {
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : text_copy(program_invocation_name);
}

char *path_for_shell(const char *path) {
    AUTO_FREE char *argument = text_format("%s%s", *path == '-' ? "./" : "", path);
    return text_for_shell(argument);
}

char *path_search(const char *name) {
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = text_copy(search ? search : "/usr/bin:/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *path = path_absolute(*folder ? folder : ".", name);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
    }
    return NULL;
}

/* No program can set the time of the last change, or give another file this inode. */
char *path_stamp(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return NULL;
    return text_format("%llu %lld %lld.%09ld %lld.%09ld", (unsigned long long)status.st_ino,
                       (long long)status.st_size, (long long)status.st_mtime,
                       status.st_mtim.tv_nsec, (long long)status.st_ctime, status.st_ctim.tv_nsec);
}

char *folder_in_cache(const char *name, Error *error) {
    const char *home = getenv("HOME");
    AUTO_FREE char *path = text_format("%s/.cache/clusterrun/.%s", home ? home : "", name);
    bool ok =
        (text_starts_with(home, "/") || fail(error, "HOME is not set")) && folder_make(path, error);
    return ok ? text_copy(path) : NULL;
}
