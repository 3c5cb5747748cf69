/* Reading the elements of a .npy file. Every CPU that we run on is little-endian. */
#include "workloads/npy/npy.h"

#include "base/memory.h"
#include "workloads/precision.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>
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

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static bool fill_window(Reader *reader, Range wanted, Error *error) {
    const NpyFile *file = reader->file;
    int64_t count = smaller(wanted.end - wanted.begin, WINDOW_ELEMENTS);
    int64_t width = (int64_t)real_size(file->single);
    for (int64_t done = 0, got; done < count * width; done += got) {
        got = pread(file->descriptor, (char *)reader->window + done, (size_t)(count * width - done),
                    file->data_start + wanted.begin * width + done);
        if (got <= 0)
            return fail(error, "%s: cannot read it: %s", file->path,
                        got ? strerror(errno) : "the file was truncated while in use");
    }
    for (int64_t i = 0; file->big_endian && i < count; i++)
        for (char *low = real_at(reader->window, i, file->single), *high = low + width - 1;
             low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    reader->held = (Range){wanted.begin, wanted.begin + count};
    return true;
}

static bool refuse(const NpyFile *file, int64_t element, double value, Error *error) {
    Label position = npy_label_position(file, element);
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
    const bool from_single = reader->file->single, to_single = reader->single;
    const double most = to_single ? FLT_MAX : DBL_MAX;
    for (int64_t at = run.begin; at < run.end;) {
        if ((at < reader->held.begin || at >= reader->held.end) &&
            !fill_window(reader, (Range){at, read_to}, error))
            return false;
        for (int64_t end = smaller(run.end, reader->held.end); at < end; at++, element += stride) {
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
        int64_t height = smaller(rows.end - rows.begin, file->rows - row);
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
