/* Another job's claim, which any user of the machine may have written. */
#include "fuzz.h"

#include "base/text.h"
#include "node/claims.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* It goes to the launcher, which marks its nodes by it. */
static void pass_on(const Claim *claim) {
    json_auto_t *json = schema_save(&claim_schema, claim);
    Claim again = {0};
    Error error;
    REQUIRE(schema_load(&claim_schema, &again, json, &error));
    REQUIRE(again.user && again.name && text_equal(again.cpus, claim->cpus));
    hwloc_bitmap_t cpus = cpus_from_text(again.cpus);
    /* Each is a bit in memory. The last is -1 for an empty or endless set. */
    REQUIRE(hwloc_bitmap_first(cpus) >= 0 || hwloc_bitmap_iszero(cpus));
    REQUIRE(hwloc_bitmap_last(cpus) >= -1 && hwloc_bitmap_last(cpus) < 1000000);
    hwloc_bitmap_free(cpus);
    AUTO_RESULT Result plan = fuzz_plan_text("{workload: pi, device: cpu, ranks: 2}");
    claims_mark((Claims){.items = &again, .count = 1}, plan.nodes.items);
    schema_free(&claim_schema, &again);
}

bool fuzz_claim(const char *bytes, size_t size) {
    setenv("CLUSTERRUN_LOCKS", "locks", true);
    mkdir("locks", 0700);
    fuzz_write("locks/job-other", bytes, size);
    const int lock = open("locks/job-other", O_RDONLY | O_CLOEXEC);
    REQUIRE(flock(lock, LOCK_EX) == 0);
    json_auto_t *gpus = json_pack("[s]", "n1");
    const Claim wanted = {.name = "ours", .job = "1", .cpus = "0-1", .gpus = gpus};
    ClaimFile own = {0};
    Claims others = {0};
    const bool is_taken = claims_take(&own, &wanted, false, &others), counts = others.count == 1;
    REQUIRE(is_taken == !(counts && claims_overlap(&wanted, others.items)));
    REQUIRE(is_taken == (own.path != NULL));
    FOR_EACH (other, others)
        pass_on(other);
    LIST_FREE(claim_schema, others);
    claims_release(&own);
    close(lock);
    return counts;
}
