#include "base/fingerprint.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/transfer.h"

#include <math.h>
#include <sys/stat.h>
#include <time.h>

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
        return transfer_fingerprint(path, error);
    AUTO_FREE char *stamp =
        text_format("%llu %llu %lld %lld.%ld %lld.%ld", (unsigned long long)status.st_dev,
                    (unsigned long long)status.st_ino, (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                    (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    if (!known)
        known = json_object();
    if (json_has(known, stamp))
        return text_copy(json_get_text(known, stamp));
    char *fingerprint = transfer_fingerprint(path, error);
    json_set_text(known, stamp, fingerprint);
    return fingerprint;
}
