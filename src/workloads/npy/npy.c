/* Opening a .npy file: a magic string, a version, a length, and a Python dictionary as text. */
#include "workloads/npy/npy.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NumPy itself refuses a header of more than 10,000 bytes. */
enum { MOST_HEADER_BYTES = 16384 };

#define SAVE_AGAIN "save it again with numpy.save"

static bool damaged(Error *error) {
    return fail(error, "the .npy header is damaged; " SAVE_AGAIN);
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* Where the key's value starts, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at || !(at = strchr(at, ':')))
        return "";
    return skip_spaces(at + 1);
}

static const char *kind_of_type(char code) {
    switch (code) {
    case 'b':
        return "booleans";
    case 'c':
        return "complex numbers";
    case 'f':
        return "floats of another width";
    case 'O':
        return "Python objects";
    default:
        return "something other than numbers";
    }
}

static bool parse_type(NpyFile *file, const char *value, Error *error) {
    char type[16];
    if (*value == '[')
        return fail(error, "the array holds records, not plain numbers; save one field of it");
    if (sscanf(value, "%*1['\"]%15[][<>|=A-Za-z0-9]", type) != 1)
        return damaged(error);
    const char *code = type + strspn(type, "<>|=");
    file->big_endian = type[0] == '>';
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8"};
    for (size_t i = 0; i < LENGTH(known); i++)
        if (text_equal(code, known[i])) {
            file->kind = (NpyKind)code[0];
            file->width = code[1] - '0';
            return true;
        }
    return fail(error,
                "the array holds %s (dtype %s), not integers, float16, float32 or float64; convert "
                "it with array.astype(numpy.float64)",
                kind_of_type(*code), type);
}

static bool parse_order(NpyFile *file, const char *value, Error *error) {
    file->fortran_order = text_starts_with(value, "True");
    return file->fortran_order || text_starts_with(value, "False") || damaged(error);
}

static bool parse_shape(NpyFile *file, const char *value, Error *error) {
    int64_t length[3] = {0};
    int axes = 0;
    if (*value != '(')
        return damaged(error);
    for (value = skip_spaces(value + 1); *value != ')'; axes++) {
        char *end;
        if (*value < '0' || *value > '9')
            return damaged(error);
        length[axes % 3] = strtoll(value, &end, 10);
        value = end + strspn(end, "L, "); /* Python 2 wrote 5L */
    }
    file->is_vector = file->is_vector && axes == 1;
    if (file->is_vector)
        length[axes++] = 1;
    if (axes != 2 && axes != 3)
        return fail(error,
                    "the array has %d dimension%s; reshape it to one matrix (rows, columns) or a "
                    "stack (batch, rows, columns)",
                    axes, text_plural(axes));
    file->stacked = axes == 3;
    file->batch = file->stacked ? length[0] : 1;
    file->rows = length[axes - 2];
    file->columns = length[axes - 1];
    return (file->batch && file->rows && file->columns) ||
           fail(error, "the array is empty, with shape %s; save one that has elements",
                npy_label_shape(file).text);
}

static bool parse_header(NpyFile *file, unsigned char *start, int64_t size, Error *error) {
    if (size >= 2 && memcmp(start, "PK", 2) == 0)
        return fail(error, "this is a .npz or zip archive; save one array with numpy.save");
    if (size == 0 || memcmp(start, "\x93NUMPY", size < 6 ? (size_t)size : 6) != 0)
        return fail(error, "this is %s; save the array with numpy.save",
                    size ? "not a .npy file" : "an empty file");
    int version = start[6], text_start = version == 1 ? 10 : 12;
    if (size > 6 && (version < 1 || version > 3))
        return fail(error, "version %d of the .npy format is unknown; " SAVE_AGAIN, version);
    int64_t length = 0;
    for (int i = text_start - 1; i >= 8; i--)
        length = length << 8 | start[i];
    file->data_start = text_start + length;
    if (file->data_start > MOST_HEADER_BYTES)
        return damaged(error);
    if (file->data_start > size)
        return fail(error, "the file is truncated inside its header; copy or save it again");
    start[file->data_start] = '\0';
    const char *header = (const char *)start + text_start;
    return parse_type(file, value_of(header, "descr"), error) &&
           parse_order(file, value_of(header, "fortran_order"), error) &&
           parse_shape(file, value_of(header, "shape"), error);
}

static bool read_header(NpyFile *file, Error *error) {
    struct stat status;
    unsigned char start[MOST_HEADER_BYTES + 1] = {0};
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail(error, "cannot read it: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "this is a %s; name a .npy file",
                    S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    ssize_t size = pread(file->descriptor, start, MOST_HEADER_BYTES, 0);
    if (size < 0)
        return fail(error, "cannot read it: %s", strerror(errno));
    if (!parse_header(file, start, size, error))
        return false;
    /* In floating point, which no shape can overflow and which is exact for any real file. */
    double needed = (double)file->batch * (double)file->rows * (double)file->columns * file->width;
    int64_t present = status.st_size - file->data_start;
    return needed <= (double)present ||
           fail(error,
                "the file is truncated: shape %s needs %.0f bytes of data, but it has %" PRId64
                "; copy or save it again",
                npy_label_shape(file).text, needed, present);
}

static NpyFile *open_file(const char *path, bool may_be_vector, Error *error) {
    NpyFile *file = memory_zeroed(1, sizeof *file);
    file->is_vector = may_be_vector;
    file->path = text_copy(path);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not block */
    if (read_header(file, error))
        return file;
    error_prefix(error, "%s", path);
    npy_close(file);
    return NULL;
}

NpyFile *npy_open(const char *path, Error *error) {
    return open_file(path, false, error);
}

NpyFile *npy_open_vector(const char *path, Error *error) {
    return open_file(path, true, error);
}

void npy_close(NpyFile *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    free(file);
}

void npy_release(NpyFile **variable) {
    npy_close(*variable);
}

static Label label_axes(const NpyFile *file, const char brackets[2], int64_t matrix, int64_t row,
                        int64_t column) {
    Label label, first = {""};
    if (file->stacked)
        snprintf(first.text, sizeof first.text, "%" PRId64 ", ", matrix);
    if (file->is_vector)
        snprintf(label.text, sizeof label.text, "%c%" PRId64 "%s", brackets[0], row,
                 brackets[0] == '(' ? ",)" : "]");
    else
        snprintf(label.text, sizeof label.text, "%c%s%" PRId64 ", %" PRId64 "%c", brackets[0],
                 first.text, row, column, brackets[1]);
    return label;
}

Label npy_label_shape(const NpyFile *file) {
    return label_axes(file, "()", file->batch, file->rows, file->columns);
}

Label npy_label_position(const NpyFile *file, int64_t element) {
    int64_t row = element / file->columns;
    return label_axes(file, "[]", row / file->rows, row % file->rows, element % file->columns);
}
