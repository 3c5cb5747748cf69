/* cmocka, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() of its own, so include this header before the product's. */
#include <cmocka.h>
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), assert_true(0))
/* Its skip() gives no reason, and jumps out of the test, which the static analyser cannot see.
 * CI takes only the reasons in .ci/expected-skips. */
#define skip_because(reason)                                                                       \
    (print_message("# skipped: %s\n", reason), _skip(__FILE__, __LINE__), __builtin_unreachable())
#undef skip

#define TEST(name) static void name(void **unused_state __attribute__((unused)))

/* From `least` to `most`, both included. */
static inline int64_t random_between(uint64_t *seed, int64_t least, int64_t most) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    uint64_t mixed = (*seed ^ *seed >> 32) * 0x9e3779b97f4a7c15u;
    return least + (int64_t)((mixed >> 4) % (uint64_t)(most - least + 1));
}
