/* A .npy file: any range of its rows must be what a plain walk through its bytes gives. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/nbody/body_table.h"
#include "workloads/npy/npy.h"
#include "workloads/precision.h"

#include <float.h>
#include <string.h>

static double half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023) / 1024;
    double size = exponent ? ldexp(1 + fraction, exponent - 15) : ldexp(fraction, -14);
    return exponent == 31 ? NAN : bits >> 15 ? -size : size;
}

static double element(const NpyFile *file, const char *bytes, int64_t row, int64_t column) {
    int64_t width = file->width;
    int64_t at = file->fortran_order
                     ? (column * file->rows + row % file->rows) * file->batch + row / file->rows
                     : row * file->columns + column;
    union {
        char bytes[8];
        float narrow;
        double wide;
        uint64_t whole;
        int64_t with_sign;
    } value = {{0}};
    for (int64_t i = 0; i < width; i++)
        value.bytes[file->big_endian ? width - 1 - i : i] =
            bytes[file->data_start + at * width + i];
    if (file->kind == NPY_FLOAT)
        return width == 2 ? half(value.whole) : width == 4 ? value.narrow : value.wide;
    if (file->kind == NPY_SIGNED && value.bytes[width - 1] & 0x80)
        memset(value.bytes + width, 0xff, (size_t)(8 - width));
    long double exact = file->kind == NPY_SIGNED ? (long double)value.with_sign : value.whole;
    return (double)exact == exact ? (double)exact : NAN;
}

static void read_rows(const NpyFile *file, const char *bytes, Range rows, bool single) {
    int64_t count = (rows.end - rows.begin) * file->columns;
    AUTO_FREE void *into = memory_zeroed((size_t)count, real_size(single));
    Error error = {""};
    bool read = npy_read_rows(file, rows, single, into, &error), all_fit = true;
    for (int64_t i = 0; i < count; i++) {
        double right = element(file, bytes, rows.begin + i / file->columns, i % file->columns);
        all_fit = all_fit && fabs(right) <= (single ? FLT_MAX : DBL_MAX);
        REQUIRE(!read || (all_fit && real_get(into, i, single) == (single ? (float)right : right)));
    }
    REQUIRE(read || (!all_fit && text_starts_with(error.text, "a.npy: element [")));
}

bool fuzz_npy(const char *bytes, size_t size) {
    Error error = {""};
    fuzz_write("a.npy", bytes, size);
    AUTO_BODY_TABLE BodyTable table = {0};
    REQUIRE(body_table_read("a.npy", &table, &error) || text_starts_with(error.text, "a.npy: "));
    AUTO_NPY NpyFile *matrix = npy_open("a.npy", &error);
    AUTO_NPY NpyFile *file = npy_open_vector("a.npy", &error);
    REQUIRE(!matrix == (!file || file->is_vector));
    if (!file)
        return false;
    int64_t rows = file->batch * file->rows;
    REQUIRE(rows >= 1 && file->columns >= 1);
    REQUIRE(file->data_start + rows * file->columns * file->width <= (int64_t)size);
    read_rows(file, bytes, (Range){0, rows}, false);
    read_rows(file, bytes, (Range){rows / 5, rows - rows / 3}, true);
    return true;
}
