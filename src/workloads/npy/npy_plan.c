#include "workloads/npy/npy_plan.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "workloads/precision.h"

#include <sys/stat.h>

bool npy_plan_header(const Planning *planning, const char *path, NpyFile *file, Error *error) {
    AUTO_FREE char *name = text_format("npy header %s", path);
    if (!memo_get(planning->memo, name, file, sizeof *file)) {
        AUTO_NPY NpyFile *opened = npy_open(path, error);
        if (!opened)
            return false;
        *file = *opened;
        file->descriptor = -1;
        memo_put(planning->memo, name, file, sizeof *file);
    }
    file->path = (char *)path;
    return true;
}

bool npy_plan_contents(const Planning *planning, const char *path, bool single, const char *what,
                       bool (*examine)(const NpyFile *file, bool single, Error *error),
                       Error *error) {
    AUTO_FREE char *name = text_format("npy %s %d %s", what, single, path);
    bool passed;
    if (memo_get(planning->memo, name, &passed, sizeof passed) && passed)
        return true;
    AUTO_NPY NpyFile *file = npy_open(path, error);
    passed = file && examine(file, single, error);
    memo_put(planning->memo, name, &passed, sizeof passed);
    return passed;
}

bool npy_is_finite(const NpyFile *file, bool single, Error *error) {
    const int64_t height = 1 + 4 * NPY_CHUNK_BYTES / (int64_t)sizeof(double) / file->columns;
    AUTO_FREE void *rows =
        memory_for_data((size_t)height, (size_t)file->columns * real_size(single), error);
    if (!rows)
        return false;
    for (Range left = {0, file->batch * file->rows}; left.begin < left.end; left.begin += height)
        if (!signals_none_caught(error) ||
            !npy_read_rows(file, range_start(left, height), single, rows, error))
            return false;
    return true;
}

bool npy_plan_count(const Planning *planning, const char *key, int64_t *setting, int64_t count,
                    const char *because, Error *error) {
    if (json_has(planning->given, key) && *setting != count)
        return fail(error, "%s: %s is %lld, but %s %lld; leave %s out",
                    json_get_text(planning->given, key), key, (long long)*setting, because,
                    (long long)count, key);
    *setting = count;
    return true;
}

bool npy_plan_keep_input(const Planning *planning, const char *key, const char *output,
                         const char *input, Error *error) {
    struct stat read, written;
    if (output && stat(output, &written) == 0 && stat(input, &read) == 0 &&
        read.st_dev == written.st_dev && read.st_ino == written.st_ino)
        return fail(error, "%s: %s would replace the input, %s; name another file",
                    json_get_text(planning->given, key), key, input);
    return true;
}

bool npy_check_output_name(const char *path, const json_t *given, const char *key, Error *error) {
    return !path || !(text_ends_with(path, ".csv") || text_ends_with(path, ".txt")) ||
           fail(error, "%s: %s is written in NumPy's format, not as text; name it *.npy",
                json_get_text(given, key), key);
}
