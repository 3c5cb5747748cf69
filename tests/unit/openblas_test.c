#include "unit.h"

#include "base/memory.h"
#include "workloads/openblas/openblas.h"
#include "workloads/precision.h"

#include <math.h>

static int open_library(void **state) {
    (void)state;
    Error error;
    Task task = {.warnings = json_array()};
    if (!openblas_open(&task, 2, &error))
        fail_msg("%s", error.text);
    json_decref(task.warnings);
    return 0;
}

static void *reals(const double *values, int count, bool single) {
    void *array = memory_zeroed((size_t)count, real_size(single));
    for (int i = 0; i < count; i++)
        real_set(array, i, single, values[i]);
    return array;
}

TEST(gemm_is_in_c_order) {
    for (int single = 0; single < 2; single++) {
        AUTO_FREE void *a = reals((double[]){1, 2, 3, 4, 5, 6}, 6, single);
        AUTO_FREE void *b = reals((double[]){1, 10, 100, 1000}, 4, single);
        AUTO_FREE void *c = reals((double[]){NAN, NAN, NAN, NAN, NAN, NAN}, 6, single);
        openblas_gemm(single, 3, 2, 2, a, b, c);
        const double expected[] = {201, 2010, 403, 4030, 605, 6050};
        for (int i = 0; i < 6; i++)
            assert_true(real_get(c, i, single) == expected[i]);
    }
}

TEST(syevd_reads_the_lower_triangle_and_gives_vectors_as_rows) {
    for (int single = 0; single < 2; single++) {
        AUTO_FREE void *matrix = reals((double[]){3, 99, 99, 0, 1, 99, 0, 0, 2}, 9, single);
        AUTO_FREE void *workspace = memory_zeroed(1, openblas_syevd_bytes(single, 3));
        AUTO_FREE void *values = memory_zeroed(3, real_size(single));
        assert_true(openblas_syevd(single, 3, matrix, values, workspace));
        for (int i = 0; i < 3; i++) {
            assert_true(real_get(values, i, single) == i + 1);
            assert_true(fabs(real_get(matrix, 3 * i + (i + 1) % 3, single)) == 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gemm_is_in_c_order),
        cmocka_unit_test(syevd_reads_the_lower_triangle_and_gives_vectors_as_rows),
    };
    return cmocka_run_group_tests_name("openblas", tests, open_library, NULL);
}
