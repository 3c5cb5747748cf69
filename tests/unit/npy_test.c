#include "unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/npy/npy.h"
#include "workloads/precision.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/npy_test.XXXXXX", path[64];

static FILE *start_file(const char *type, bool fortran_order, const char *shape) {
    AUTO_FREE char *header = text_format("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n",
                                         type, fortran_order ? "True" : "False", shape);
    FILE *stream = fopen(path, "wb");
    fprintf(stream, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    return stream;
}

static void save(const char *type, bool fortran_order, const char *shape, const double *data,
                 size_t count) {
    FILE *stream = start_file(type, fortran_order, shape);
    fwrite(data, sizeof *data, count, stream);
    fclose(stream);
}

/* Each element holds its own index in C order. */
static void save_counting(int batch, int rows, int columns, bool single, bool fortran, bool big) {
    AUTO_FREE char *type = text_format("'%cf%zu'", big ? '>' : '<', real_size(single));
    AUTO_FREE char *shape = text_format("(%d, %d, %d)", batch, rows, columns);
    FILE *stream = start_file(type, fortran, shape);
    for (int at = 0; at < batch * rows * columns; at++) {
        int turned = (at % batch * rows + at / batch % rows) * columns + at / batch / rows;
        union {
            double wide;
            float narrow;
            char bytes[8];
        } element;
        if (single)
            element.narrow = (float)(fortran ? turned : at);
        else
            element.wide = fortran ? turned : at;
        for (size_t i = 0; i < real_size(single); i++)
            fputc(element.bytes[big ? real_size(single) - 1 - i : i], stream);
    }
    fclose(stream);
}

TEST(reads_any_rows_of_any_layout) {
    const int shapes[][3] = {{1, 1, 1}, {7, 3, 5}, {1, 900, 50}, {3, 400, 40}, {40000, 2, 2}};
    uint64_t seed = 1;
    Error error;
    for (size_t i = 0; i < 8 * LENGTH(shapes); i++) {
        const int *shape = shapes[i / 8];
        save_counting(shape[0], shape[1], shape[2], i & 1, i & 2, i & 4);
        AUTO_NPY NpyFile *file = npy_open(path, &error);
        assert_non_null(file);
        for (int round = 0; round < 12; round++) {
            Range rows = {0, shape[0] * shape[1]};
            if (round > 0) {
                rows.begin = random_between(&seed, 0, rows.end);
                rows.end =
                    rows.begin + (random_between(&seed, 0, rows.end - rows.begin) >> round % 4);
            }
            bool single = round % 2;
            int64_t count = (rows.end - rows.begin) * shape[2];
            AUTO_FREE void *data = memory_zeroed((size_t)count, real_size(single));
            assert_true(npy_read_rows(file, rows, single, data, &error));
            for (int64_t k = 0; k < count; k++)
                if (real_get(data, k, single) != (double)(rows.begin * shape[2] + k))
                    fail_msg("layout %zu, round %d, element %lld", i, round, (long long)k);
        }
    }
}

static void assert_refused(const char *words) {
    Error error;
    float data[8];
    AUTO_NPY NpyFile *file = npy_open(path, &error);
    assert_false(file && npy_read_matrices(file, (Range){0, file->batch}, true, data, &error));
    if (!strstr(error.text, words) || !text_starts_with(error.text, path))
        fail_msg("'%s' lacks '%s'", error.text, words);
}

TEST(refuses_other_arrays_by_cause) {
    const char *cases[][3] = {
        {"'|b1'", "(2, 2)", "booleans (dtype |b1)"},
        {"'<c8'", "(2, 2)", "complex"},
        {"'<f16'", "(2, 2)", "dtype <f16"},
        {"'|O'", "(2, 2)", "Python objects"},
        {"[('x', '<f8')]", "(2, 2)", "records"},
        {"'<f8'", "()", "0 dimensions"},
        {"'<f8'", "(4,)", "1 dimension;"},
        {"'<f8'", "(1, 1, 2, 2)", "4 dimensions"},
        {"'<f8'", "(0, 2, 2)", "empty"},
        {"'<f8'", "(-2, 2)", "damaged"},
        {"'<f8'", "(2, 2", "damaged"},
        {"'<f8'", "(3, 2)", "needs 48 bytes of data, but it has 32"},
        {"'<f8'", "(4294967296, 4294967296, 99999999999999999999)", "truncated"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        save(cases[i][0], false, cases[i][1], (double[4]){0}, 4);
        assert_refused(cases[i][2]);
    }
}

TEST(refuses_a_file_cut_anywhere) {
    save("'<f8'", false, "(2, 2)", (double[4]){0}, 4);
    for (off_t size = 10 + 60 + 31; size >= 0; size--) {
        assert_int_equal(truncate(path, size), 0);
        assert_refused(size ? "truncated" : "empty file");
    }
}

TEST(names_the_position_of_a_bad_element) {
    save("'<f8'", false, "(2, 2, 2)", (double[8]){[6] = NAN}, 8);
    assert_refused("element [1, 1, 0] is NaN");
    save("'<f8'", true, "(2, 2, 2)", (double[8]){[6] = -INFINITY}, 8);
    assert_refused("element [0, 1, 1] is infinite");
    save("'<f8'", false, "(2, 3)", (double[6]){[5] = 1e39}, 6);
    assert_refused("element [1, 2] is 1e+39, too large for single");
}

/* After a zero, so that the element is [0, 1]. */
static void save_bits(const char *type, uint64_t bits) {
    AUTO_FREE char *quoted = text_format("'%s'", type);
    FILE *stream = start_file(quoted, false, "(1, 2)");
    const int width = type[2] - '0';
    fwrite(&(uint64_t){0}, (size_t)width, 1, stream);
    for (int i = 0; i < width; i++)
        fputc((int)(bits >> 8 * (type[0] == '>' ? width - 1 - i : i) & 255), stream);
    fclose(stream);
}

TEST(integers_and_halves_are_read_exactly_or_refused) {
    static const struct {
        const char *type;
        uint64_t bits;
        double value;
    } cases[] = {
        {"|i1", 0x80, -128},
        {"|u1", 0xff, 255},
        {">i2", 0xfffe, -2},
        {"<u2", 0xfffe, 65534},
        {"<i4", 0x80000000, -0x1p31},
        {">u4", 0xffffffff, 0x1p32 - 1},
        {"<i8", UINT64_MAX, -1},
        {">i8", 1ull << 63, -0x1p63},
        {"<i8", (1ull << 53) - 1, 0x1p53 - 1},
        {"<u8", UINT64_MAX << 11, 0x1p64 - 0x1p11},
        {"<f2", 0x7bff, 65504},
        {">f2", 0xc100, -2.5},
        {"<f2", 0x0001, 0x1p-24},
        {"<f2", 0x0400, 0x1p-14},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        Error error;
        double data[2];
        save_bits(cases[i].type, cases[i].bits);
        AUTO_NPY NpyFile *file = npy_open(path, &error);
        if (!file || !npy_read_rows(file, (Range){0, 1}, false, data, &error) || data[0] != 0 ||
            data[1] != cases[i].value)
            fail_msg("case %zu", i);
    }
    save_bits("<i8", -(1ull << 53) - 1);
    assert_refused("element [0, 1] is an integer past 2^53");
    save_bits(">u8", UINT64_MAX);
    assert_refused("element [0, 1] is an integer past 2^53");
    save_bits("<f2", 0xfc00);
    assert_refused("element [0, 1] is infinite");
    save_bits("<f2", 0x7e00);
    assert_refused("element [0, 1] is NaN");
}

static bool fetch_counting(void *stop, Range rows, void *into, Error *error) {
    for (int64_t i = 0; i < (rows.end - rows.begin) * 1000; i++)
        real_set(into, i, true, (double)(rows.begin * 1000 + i));
    return rows.end <= *(int *)stop || fail(error, "stopped");
}

TEST(writes_a_whole_file_or_leaves_the_old_one) {
    Task task = {.ranks = 1};
    NpyShape shape = {3, {3, 500, 1000}};
    Error error;
    NpyPart whole = {1500, 1000, fetch_counting, &(int){1500}};
    NpyPart failing = {1500, 1000, fetch_counting, &(int){1400}};
    NpyPart too_short = {1499, 1000, fetch_counting, &(int){1500}};
    assert_true(npy_write_parts(&task, path, shape, true, whole, &error));
    assert_false(npy_write_parts(&task, path, shape, true, failing, &error));
    assert_false(npy_write_parts(&task, path, shape, true, too_short, &error));
    AUTO_NPY NpyFile *file = npy_open(path, &error);
    AUTO_FREE double *data = memory_zeroed(1500000, sizeof *data);
    assert_string_equal(npy_label_shape(file).text, "(3, 500, 1000)");
    assert_true(npy_read_matrices(file, (Range){0, 3}, false, data, &error));
    for (int i = 0; i < 1500000; i++)
        assert_true(data[i] == i);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_any_rows_of_any_layout),
        cmocka_unit_test(refuses_other_arrays_by_cause),
        cmocka_unit_test(refuses_a_file_cut_anywhere),
        cmocka_unit_test(names_the_position_of_a_bad_element),
        cmocka_unit_test(integers_and_halves_are_read_exactly_or_refused),
        cmocka_unit_test(writes_a_whole_file_or_leaves_the_old_one),
    };
    if (!mkdtemp(folder))
        return 1;
    snprintf(path, sizeof path, "%s/array.npy", folder);
    int failures = cmocka_run_group_tests_name("npy", tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}
