/* NumPy's .npy files of floats or integers, in bounded memory. In memory, data is always in C
 * order, as floats if `single` is true and otherwise as doubles. Errors name the file. */
#pragma once

#include "base/file.h"
#include "base/number.h"
#include "workloads/task.h"

/* As a dtype spells them. */
typedef enum { NPY_FLOAT = 'f', NPY_SIGNED = 'i', NPY_UNSIGNED = 'u' } NpyKind;

/* One matrix, or a stack of them. */
typedef struct {
    char *path;
    int descriptor;
    int64_t batch, rows, columns;
    bool stacked;   /* has three axes; otherwise `batch` is 1 */
    bool is_vector; /* has one axis, which counts as its rows */
    NpyKind kind;
    int width; /* of an element, in bytes */
    bool fortran_order, big_endian;
    int64_t data_start;
} NpyFile;

/* float32 and float16. Integers are for double precision, where their sums stay exact longer. */
static inline bool npy_is_single(const NpyFile *file) {
    return file->kind == NPY_FLOAT && file->width <= 4;
}

/* Reads the header, and makes sure that the file is as long as it says. */
NpyFile *npy_open(const char *path, Error *error);
/* The same, but it also takes an array with one axis. */
NpyFile *npy_open_vector(const char *path, Error *error);
void npy_close(NpyFile *file);

#define AUTO_NPY __attribute__((cleanup(npy_release)))
void npy_release(NpyFile **variable);

/* Rows are numbered through the whole stack, and a range may cross matrices. NaN, infinity, what
 * overflows single precision and an integer that no double holds are refused by position. Threads
 * may share a file. A stack in Fortran order is interleaved, so it is read fastest many matrices at
 * a time. */
bool npy_read_rows(const NpyFile *file, Range rows, bool single, void *into, Error *error);
bool npy_read_matrices(const NpyFile *file, Range matrices, bool single, void *into, Error *error);

/* As NumPy prints them: "(8, 5, 5)", and "[7, 0, 4]" for an index into the stack in C order. */
Label npy_label_shape(const NpyFile *file);
Label npy_label_position(const NpyFile *file, int64_t element);

/* Of a file to write, with one to three axes. */
typedef struct {
    int axes;
    int64_t length[3];
} NpyShape;

/* The file appears when it is committed, and only if exactly its shape has been appended. */
typedef struct {
    AtomicFile file;
    bool single;
    int64_t missing;
} NpyWriter;

bool npy_create(NpyWriter *writer, const char *path, NpyShape shape, bool single, Error *error);
bool npy_append(NpyWriter *writer, const void *elements, int64_t count, Error *error);
/* Either of these ends the writer; discard accepts an ended one. */
bool npy_commit(NpyWriter *writer, Error *error);
void npy_discard(NpyWriter *writer);

/* A rank's part of an array, as items of equal size: rows, say, or small matrices. */
typedef struct {
    int64_t items, item_elements;
    /* Is asked for [0, items) in order, about NPY_CHUNK_BYTES (at least one item) at a time. */
    bool (*fetch)(void *context, Range items, void *into, Error *error);
    void *context;
} NpyPart;

enum { NPY_CHUNK_BYTES = 4 << 20 };

/* Collective. Rank 0 writes the ranks' parts, which may be empty, in rank order; only its `path`
 * is used. `item_elements` is the same on every rank. */
bool npy_write_parts(Task *task, const char *path, NpyShape shape, bool single, NpyPart part,
                     Error *error);
