#include "result/folder.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/document.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PARENT "results"

static bool refuse_taken(const char *path, Error *error) {
    return fail(error, "%s is not empty; choose another --out, or go on there with --resume", path);
}

bool result_folder_is_free(const char *path, Error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return (errno == ENOENT && *path) || fail(error, "--out '%s': %s", path, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(folder));)
        empty = text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..");
    closedir(folder);
    return empty || refuse_taken(path, error);
}

/* A label can hold anything; a folder's name should need no quoting and stay inside results/. */
static char *stem_of(const char *name) {
    size_t length = strnlen(name, 80);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--; /* not in the middle of a UTF-8 character */
    char *stem = text_format("%.*s", (int)length, name);
    for (char *c = stem; *c; c++)
        if (isascii(*c) && !isalnum((unsigned char)*c) && (c == stem || !strchr("-.", *c)))
            *c = '_';
    return stem;
}

static char *create_unique(const char *name, Error *error) {
    char moment[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    AUTO_FREE char *stem = stem_of(name);
    if (!folder_make(PARENT, error))
        return NULL;
    char *path = text_format(PARENT "/%s-%s", stem, moment);
    for (int attempt = 2; mkdir(path, 0777) != 0; attempt++) {
        int cause = errno;
        error_set(error, "cannot make the folder %s: %s; choose one with --out", path,
                  strerror(cause));
        free(path);
        if (cause != EEXIST)
            return NULL;
        path = text_format(PARENT "/%s-%s-%d", stem, moment, attempt);
    }
    /* The link is a convenience: file systems without links still get their result. */
    AUTO_FREE char *link = text_format(PARENT "/%s-latest", stem);
    AUTO_FREE char *fresh = text_format("%s/latest", path);
    struct stat status;
    bool replaceable = lstat(link, &status) != 0 || S_ISLNK(status.st_mode);
    if (replaceable && symlink(path_name(path), fresh) == 0 && rename(fresh, link) != 0)
        unlink(fresh);
    return path;
}

/* Made exclusively, so that of two jobs given one --out, only one gets it. */
static bool write_job(const char *folder, const json_t *job_as_run, Error *error) {
    AUTO_FREE char *path = text_format("%s/job.yaml", folder);
    AUTO_FREE char *text = document_text(job_as_run);
    int claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim < 0 && errno == EEXIST)
        return refuse_taken(folder, error);
    if (claim >= 0)
        close(claim);
    return file_write(path, text, strlen(text), error);
}

char *result_folder_create(const char *wanted, const char *name, const json_t *job_as_run,
                           Error *error) {
    if (wanted && !(result_folder_is_free(wanted, error) && folder_make(wanted, error)))
        return NULL;
    char *folder = wanted ? text_copy(wanted) : create_unique(name, error);
    if (folder && write_job(folder, job_as_run, error))
        return folder;
    free(folder);
    return NULL;
}

char *result_folder_create_unsaved(const char *name, const json_t *job_as_run, Error *error) {
    AUTO_FREE char *cache = folder_in_cache("unsaved", error), *stem = stem_of(name);
    const char *const parents[] = {cache, "/var/tmp", "/tmp"};
    for (size_t i = !cache; i < LENGTH(parents); i++) {
        AUTO_FREE char *folder = text_format("%s/%s-XXXXXX", parents[i], stem);
        if (!mkdtemp(folder))
            error_set(error, "cannot make the folder %s: %s", folder, strerror(errno));
        else if (write_job(folder, job_as_run, error))
            return text_copy(folder);
        else
            folder_remove(folder);
    }
    return NULL;
}

/* The extension will write them anew. */
static bool keep_outputs(const char *folder, const char *kept, const Result *earlier, int index,
                         Error *error) {
    const Settings *settings = &earlier->runs.items[index].settings;
    AUTO_FREE char *from = result_folder_of_run(folder, earlier, index);
    AUTO_FREE char *to = result_folder_of_run(kept, earlier, index);
    for (const Key *key = settings_own_keys(settings); key->name; key++) {
        const char *stated = key->type == KEY_OUTPUT ? *settings_path(settings, key) : NULL;
        if (!stated)
            continue;
        AUTO_FREE char *path =
            path_absolute(from, earlier->runs.count > 1 ? path_name(stated) : stated);
        AUTO_FREE char *copy = text_format("%s/%s", to, path_name(stated));
        if (access(path, F_OK) == 0 && !(folder_make(to, error) && file_copy(path, copy, error)))
            return false;
    }
    return true;
}

/* The first of earlier/N that holds no result yet. */
static char *next_earlier(const char *folder) {
    for (int number = 1;; number++) {
        AUTO_FREE char *result = text_format("%s/earlier/%d/result.json", folder, number);
        if (access(result, F_OK) != 0)
            return path_folder(result);
    }
}

bool result_folder_keep_outputs(const char *folder, const Result *result, Error *error) {
    AUTO_FREE char *kept = next_earlier(folder);
    return result->runs.count != 1 || result->runs.items[0].status != STATUS_OK ||
           keep_outputs(folder, kept, result, 0, error);
}

bool result_folder_extend(const char *folder, const Result *result, Result *earlier,
                          const json_t *job_as_run, Error *error) {
    AUTO_FREE char *kept = next_earlier(folder);
    AUTO_FREE char *job = text_format("%s/job.yaml", folder);
    AUTO_FREE char *kept_job = text_format("%s/job.yaml", kept);
    AUTO_FREE char *text = document_text(job_as_run);
    for (int i = 0; i < earlier->runs.count; i++)
        if (earlier->runs.items[i].status == STATUS_OK &&
            result->runs.items[i].status != STATUS_OK &&
            !keep_outputs(folder, kept, earlier, i, error))
            return false;
    if (earlier->status == STATUS_QUEUED) /* submitting the extension has marked it so */
        result_conclude(earlier, 0);
    return folder_make(kept, error) && result_save(earlier, kept, error) &&
           (access(job, F_OK) != 0 || file_copy(job, kept_job, error)) &&
           file_write(job, text, strlen(text), error);
}

char *result_folder_of_run(const char *folder, const Result *result, int index) {
    char *path = path_absolute(NULL, folder);
    if (result->runs.count > 1)
        text_append(&path, "/runs/%03d", index + 1);
    return path;
}
