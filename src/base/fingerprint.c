#include "base/fingerprint.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { CHUNK = 1 << 18 };

/* Every step is one-to-one in both the state and the word, so no change to one word can go unseen.
 * It guards against accidents only: the copies are in a folder of the user's own. */
char *fingerprint_read(const char *path, Error *error) {
    FILE *file = fopen(path, "rbe");
    AUTO_FREE uint64_t *words = memory_zeroed(CHUNK / 8 + 1, 8);
    uint64_t hash = 0, total = 0;
    for (size_t size; file && !signals_caught() && (size = fread(words, 1, CHUNK, file)) > 0;
         total += size) {
        memset((char *)words + size, 0, 8);
        for (size_t i = 0; i < (size + 7) / 8; i++) {
            hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15u;
            hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9u;
            hash ^= hash >> 29;
        }
    }
    bool ok = (file && !ferror(file)) || fail(error, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return ok && signals_none_caught(error) ? text_format("%016" PRIx64 "-%" PRIu64, hash, total)
                                            : NULL;
}

/* A second write within one tick of the file system's clock would leave the same times. */
static bool has_just_changed(const struct stat *status) {
    struct timespec now, then = status->st_ctim;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - then.tv_sec) + 1e-9 * (double)(now.tv_nsec - then.tv_nsec);
    return fabs(age) < (then.tv_nsec ? 0.02 : 2);
}

char *fingerprint_of(const char *path, Error *error) {
    static json_t *known; /* stamp -> fingerprint */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || has_just_changed(&status))
        return fingerprint_read(path, error);
    AUTO_FREE char *stamp =
        text_format("%llu %llu %lld %lld.%ld %lld.%ld", (unsigned long long)status.st_dev,
                    (unsigned long long)status.st_ino, (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                    (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    if (!known)
        known = json_object();
    if (json_has(known, stamp))
        return text_copy(json_get_text(known, stamp));
    char *fingerprint = fingerprint_read(path, error);
    json_set_text(known, stamp, fingerprint);
    return fingerprint;
}
