/* Tables of bodies in files: text, CSV or .npy. Errors name the file, and the line or row. */
#pragma once

#include "base/error.h"
#include "base/number.h"
#include "workloads/nbody/body.h"
#include "workloads/npy/npy.h"

/* Hashes of a row's name or id, and of its date; 0 for what it lacks. */
typedef struct {
    uint64_t name, date;
} BodyTag;

typedef struct {
    Body *bodies;
    int64_t *lines;      /* where each body stands in a text file; NULL for .npy */
    int count;           /* in the file */
    const Range *wanted; /* optional, set before reading: only these bodies are kept */
    BodyTag *tags;       /* only of a text file that is kept whole, and has such a column */
} BodyTable;

/* The bodies to keep of a file that has `count`. */
static inline Range body_table_kept(const BodyTable *table, int count) {
    const Range all = {0, count};
    return table->wanted ? range_overlap(all, *table->wanted) : all;
}

/* At least one body. The table starts empty, and is the caller's to free even after a failure.
 * Reading a whole table gives up when a signal is caught; a rank has a thread that ends it. */
bool body_table_read(const char *path, BodyTable *table, Error *error);
bool body_table_read_text(const char *path, BodyTable *table, Error *error);
void body_table_free(BodyTable *table);

#define AUTO_BODY_TABLE __attribute__((cleanup(body_table_free)))

/* "line 12", or "row 11" counting from 0 as NumPy does. */
Label body_table_label_place(const BodyTable *table, int body);

/* Atomically, in the format that the extension names, with every bit. A text file starts with
 * `comments`, which may be NULL. */
bool body_table_write(const char *path, const Body *bodies, int count, const char *comments,
                      Error *error);

/* The same, a few bodies at a time. */
typedef struct {
    char separator; /* 0 for .npy */
    NpyWriter npy;
    AtomicFile text;
} BodyWriter;

bool body_writer_open(BodyWriter *writer, const char *path, int count, const char *comments,
                      Error *error);
bool body_writer_append(BodyWriter *writer, const Body *bodies, int count, Error *error);
/* Either of these ends the writer. */
bool body_writer_commit(BodyWriter *writer, Error *error);
void body_writer_discard(BodyWriter *writer);
