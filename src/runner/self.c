#include "runner/self.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <sys/stat.h>

#define SELF "/proc/self/exe"

/* The ranks on this machine are started from `path`; other nodes have copies. The file of a running
 * program cannot be written, only replaced. */
static bool is_still_us(const char *path, const Agents *agents) {
    bool is_used = false;
    FOR_EACH_AGENT (agent, agents)
        is_used |= text_equal(agent->program, path);
    struct stat there, ours;
    if (!is_used || stat(SELF, &ours) != 0 ||
        (stat(path, &there) == 0 && there.st_dev == ours.st_dev && there.st_ino == ours.st_ino))
        return true;
    Error unused;
    AUTO_FREE char *now = fingerprint_of(path, &unused), *before = fingerprint_of(SELF, &unused);
    return text_equal(now, before) || signals_caught();
}

bool self_is_unchanged(const char *path, const Agents *agents, Run *run, Error *error) {
    if (is_still_us(path, agents))
        return true;
    run_warn(run, "%s changed while this run was under way", path);
    return fail(error,
                "%s has changed since the job began, so the job stops here; --resume goes on with "
                "the new version",
                path);
}
