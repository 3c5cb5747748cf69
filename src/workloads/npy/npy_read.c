/* Reading the elements of a .npy file. Every CPU that we run on is little-endian. */
#include "workloads/npy/npy.h"

#include "base/memory.h"
#include "workloads/precision.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Skipping fewer elements than SMALL_GAP saves less than a further system call costs. */
enum { WINDOW_ELEMENTS = 32768, SMALL_GAP = 512 };

typedef struct {
    const NpyFile *file;
    void *window;
    Range held; /* the elements in the window, by their place in the file */
    void *into;
    int64_t first; /* the element at `into`, by its place in C order */
    bool single;
} Reader;

/* IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction. */
static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? fraction * 0x1p-24
                                        : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return bits >> 15 ? -size : size;
}

/* NaN for one that has more significant bits than a double. */
static double from_integer(uint64_t bits, const NpyFile *file) {
    const uint64_t sign = (uint64_t)1 << (8 * file->width - 1);
    const bool negative = file->kind == NPY_SIGNED && bits & sign;
    const uint64_t size = negative ? 2 * sign - bits : bits;
    if (size >> DBL_MANT_DIG && size >> __builtin_ctzll(size) >> DBL_MANT_DIG)
        return NAN;
    return negative ? -(double)size : (double)size;
}

static bool needs_widening(const NpyFile *file) {
    return file->kind != NPY_FLOAT || file->width == 2;
}

/* To doubles, in place: from the end, so that none overwrites an element that is still to come. */
static void widen(const NpyFile *file, void *elements, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--) {
        const unsigned char *bytes = (const unsigned char *)elements + i * file->width;
        uint64_t bits = 0;
        for (int byte = file->width - 1; byte >= 0; byte--)
            bits = bits << 8 | bytes[byte];
        real_set(elements, i, false,
                 file->kind == NPY_FLOAT ? from_half(bits) : from_integer(bits, file));
    }
}

static bool fill_window(Reader *reader, Range wanted, Error *error) {
    const NpyFile *file = reader->file;
    int64_t count = MIN(wanted.end - wanted.begin, WINDOW_ELEMENTS);
    int64_t width = file->width;
    for (int64_t done = 0, got; done < count * width; done += got) {
        got = pread(file->descriptor, (char *)reader->window + done, (size_t)(count * width - done),
                    file->data_start + wanted.begin * width + done);
        if (got <= 0)
            return fail(error, "%s: cannot read it: %s", file->path,
                        got ? strerror(errno) : "the file was truncated while in use");
    }
    for (int64_t i = 0; file->big_endian && i < count; i++)
        for (char *low = (char *)reader->window + i * width, *high = low + width - 1; low < high;
             low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    if (needs_widening(file))
        widen(file, reader->window, count);
    reader->held = (Range){wanted.begin, wanted.begin + count};
    return true;
}

static bool refuse(const NpyFile *file, int64_t element, double value, Error *error) {
    Label position = npy_label_position(file, element);
    if (file->kind != NPY_FLOAT)
        return fail(error,
                    "%s: element %s is an integer past 2^53 that a double cannot hold exactly; if "
                    "it may be rounded, convert the array with array.astype(numpy.float64)",
                    file->path, position.text);
    if (isfinite(value))
        return fail(error,
                    "%s: element %s is %g, too large for single precision; use "
                    "precision=double",
                    file->path, position.text, value);
    return fail(error, "%s: element %s is %s; replace it with a finite number", file->path,
                position.text, isnan(value) ? "NaN" : "infinite");
}

/* Copies neighbours in the file to every `stride`th element from `element` on. What follows them,
 * up to `read_to`, is worth reading in the same call. */
static inline bool copy_run(Reader *reader, Range run, int64_t read_to, int64_t element,
                            int64_t stride, Error *error) {
    const bool from_single = !needs_widening(reader->file) && reader->file->width == 4,
               to_single = reader->single;
    const double most = to_single ? FLT_MAX : DBL_MAX;
    for (int64_t at = run.begin; at < run.end;) {
        if ((at < reader->held.begin || at >= reader->held.end) &&
            !fill_window(reader, (Range){at, read_to}, error))
            return false;
        for (int64_t end = MIN(run.end, reader->held.end); at < end; at++, element += stride) {
            double value = real_get(reader->window, at - reader->held.begin, from_single);
            if (!(fabs(value) <= most))
                return refuse(reader->file, element, value, error);
            real_set(reader->into, element - reader->first, to_single, value);
        }
    }
    return true;
}

/* The same rows of several matrices. In Fortran order the matrix varies fastest, then the row. */
static bool read_fortran_block(Reader *reader, Range matrices, Range rows, Error *error) {
    const NpyFile *file = reader->file;
    int64_t count = matrices.end - matrices.begin, column_length = file->rows * file->batch;
    int64_t span = (rows.end - rows.begin - 1) * file->batch + count;
    bool join_rows = file->batch - count < SMALL_GAP;
    bool join_columns = column_length - span < SMALL_GAP;
    for (int64_t column = 0; column < file->columns; column++) {
        int64_t at = column * column_length + rows.begin * file->batch + matrices.begin;
        int64_t end = at + span + (join_columns ? file->columns - 1 - column : 0) * column_length;
        for (int64_t row = rows.begin; row < rows.end; row++, at += file->batch)
            if (!copy_run(reader, (Range){at, at + count}, join_rows ? end : at + count,
                          (matrices.begin * file->rows + row) * file->columns + column,
                          file->rows * file->columns, error))
                return false;
    }
    return true;
}

bool npy_read_rows(const NpyFile *file, Range rows, bool single, void *into, Error *error) {
    AUTO_FREE void *window = memory_resize(NULL, WINDOW_ELEMENTS, sizeof(double));
    Range all = {rows.begin * file->columns, rows.end * file->columns};
    Reader reader = {
        .file = file, .window = window, .into = into, .first = all.begin, .single = single};
    if (!file->fortran_order)
        return copy_run(&reader, all, all.end, all.begin, 1, error);
    /* At most three blocks: the end of a matrix, whole matrices, and the start of one. */
    while (rows.begin < rows.end) {
        int64_t matrix = rows.begin / file->rows, row = rows.begin % file->rows;
        int64_t height = MIN(rows.end - rows.begin, file->rows - row);
        int64_t count = height == file->rows ? (rows.end - rows.begin) / file->rows : 1;
        if (!read_fortran_block(&reader, (Range){matrix, matrix + count},
                                (Range){row, row + height}, error))
            return false;
        rows.begin += count * height;
    }
    return true;
}

bool npy_read_matrices(const NpyFile *file, Range matrices, bool single, void *into, Error *error) {
    Range rows = {matrices.begin * file->rows, matrices.end * file->rows};
    return npy_read_rows(file, rows, single, into, error);
}
