/* An N-body snapshot, as --resume reads it. */
#include "fuzz.h"

#include "workloads/nbody/snapshot.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    NbodySystem system;
    NbodyHistory history;
} Resumed;

static bool resume(Resumed *resumed, Error *error) {
    *resumed = (Resumed){.system = {.count = 2, .total = 2, .dt = 0.5, .gravity = 1}};
    return snapshot_read_state("snapshot", &resumed->system, &resumed->history, error) &&
           snapshot_read_bodies("snapshot", &resumed->system, error);
}

static void free_resumed(Resumed *resumed) {
    free(resumed->system.bodies);
    json_decref(resumed->history.layout);
    json_decref(resumed->history.shares);
}

/* The kernels divide by the scales, and the shares say which blocks each rank computes. */
static void check_usable(const Resumed *resumed) {
    const NbodySystem *system = &resumed->system;
    REQUIRE(system->step >= 1 && system->frame.per_length > 0 && system->frame.per_mass > 0);
    double sum = 0;
    size_t rank;
    json_t *share;
    json_array_foreach (resumed->history.shares, rank, share) {
        REQUIRE(json_number_value(share) >= 0);
        sum += json_number_value(share);
    }
    REQUIRE(fabs(sum - 1) < 1e-3);
}

bool fuzz_snapshot(const char *bytes, size_t size) {
    Resumed first, second = {.system = {0}};
    Error error = {""};
    fuzz_write("snapshot", bytes, size);
    bool ok = resume(&first, &error);
    if (ok) {
        check_usable(&first);
        REQUIRE(snapshot_write(&(Task){.ranks = 1}, "snapshot", &first.system, &first.history.start,
                               &first.history, &error));
        REQUIRE(resume(&second, &error) && second.system.step == first.system.step);
        REQUIRE(memcmp((void *)first.system.bodies, (void *)second.system.bodies,
                       2 * sizeof(Body)) == 0);
    } else {
        REQUIRE(strstr(error.text, "snapshot"));
    }
    free_resumed(&first);
    free_resumed(&second);
    return ok;
}
