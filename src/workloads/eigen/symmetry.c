#include "workloads/eigen/symmetry.h"

#include "base/memory.h"
#include "base/signals.h"
#include "workloads/precision.h"

#include <math.h>

/* Some rows of the stack. */
typedef struct {
    Range rows;
    void *data;
} Strip;

/* The mirrored pair of elements that differs most in one matrix. */
typedef struct {
    double largest, difference;
    double upper, lower;
    int64_t row, column; /* of `lower` */
} Asymmetry;

/* Compares the rows of `high` with their mirror images in the rows of `low`. Both lie in the
 * matrix that starts at row `top`. */
static void compare(Strip high, Strip low, int64_t top, int64_t size, bool single,
                    Asymmetry *worst) {
    for (int64_t i = low.rows.begin; i < low.rows.end; i++)
        for (int64_t j = high.rows.begin; j < high.rows.end && j <= i; j++) {
            double lower = real_get(low.data, (i - low.rows.begin) * size + j - top, single);
            double upper = real_get(high.data, (j - high.rows.begin) * size + i - top, single);
            if (fabs(lower) > worst->largest)
                worst->largest = fabs(lower);
            if (fabs(lower - upper) > worst->difference)
                *worst = (Asymmetry){worst->largest, fabs(lower - upper), upper, lower, i, j - top};
        }
}

/* A product such as q @ d @ q.T is symmetric only to rounding, and users expect it to pass. */
static double tolerance(const NpyFile *file, bool single) {
    if (file->kind != NPY_FLOAT)
        return 0;
    return file->width == 2 ? 2e-3 : file->width == 4 || single ? 1e-5 : 1e-12;
}

static bool accept(const NpyFile *file, bool single, Asymmetry worst, Error *error) {
    if (worst.difference <= tolerance(file, single) * worst.largest)
        return true;
    int64_t size = file->rows, row = worst.row % size, top = worst.row - row;
    int digits = npy_is_single(file) || single ? 8 : 15;
    return fail(error,
                "%s: the matrix is not symmetric: element %s is %.*g, but %s is %.*g; if it should "
                "be, save (a + a.swapaxes(-1, -2)) / 2",
                file->path, npy_label_position(file, (top + worst.column) * size + row).text,
                digits, worst.upper, npy_label_position(file, worst.row * size + worst.column).text,
                digits, worst.lower);
}

static bool read_strip(const NpyFile *file, bool single, Strip *strip, int64_t begin,
                       int64_t height, int64_t end, Error *error) {
    strip->rows = range_start((Range){begin, end}, height);
    return signals_none_caught(error) &&
           npy_read_rows(file, strip->rows, single, strip->data, error);
}

static bool scan_small(const NpyFile *file, bool single, int64_t height, Strip strip,
                       Error *error) {
    int64_t size = file->rows, all = file->batch * size;
    for (int64_t begin = 0; begin < all; begin += height) {
        if (!read_strip(file, single, &strip, begin, height, all, error))
            return false;
        for (int64_t top = begin; top < strip.rows.end; top += size) {
            Strip matrix = {{top, top + size}, real_at(strip.data, (top - begin) * size, single)};
            Asymmetry worst = {0};
            compare(matrix, matrix, top, size, single, &worst);
            if (!accept(file, single, worst, error))
                return false;
        }
    }
    return true;
}

static bool scan_large(const NpyFile *file, bool single, int64_t height, Strip high, Strip low,
                       Error *error) {
    int64_t size = file->rows;
    for (int64_t top = 0; top < file->batch * size; top += size) {
        Asymmetry worst = {0};
        for (int64_t j = top; j < top + size; j += height) {
            if (!read_strip(file, single, &high, j, height, top + size, error))
                return false;
            compare(high, high, top, size, single, &worst);
            for (int64_t i = j + height; i < top + size; i += height) {
                if (!read_strip(file, single, &low, i, height, top + size, error))
                    return false;
                compare(high, low, top, size, single, &worst);
            }
        }
        if (!accept(file, single, worst, error))
            return false;
    }
    return true;
}

bool eigen_file_is_symmetric(const NpyFile *file, bool single, size_t bytes, Error *error) {
    int64_t size = file->rows;
    size_t row_bytes = (size_t)size * real_size(single);
    int64_t height = (int64_t)(bytes / row_bytes);
    bool small = height >= size;
    height = small ? height - height % size : height > size / 8 ? height : size / 8 + 1;
    AUTO_FREE void *high = memory_for_data((size_t)height, row_bytes, error);
    AUTO_FREE void *low = memory_for_data(small ? 0 : (size_t)height, row_bytes, error);
    return high && low &&
           (small ? scan_small(file, single, height, (Strip){.data = high}, error)
                  : scan_large(file, single, height, (Strip){.data = high}, (Strip){.data = low},
                               error));
}
