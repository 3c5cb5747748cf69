/* Tables of bodies in files: text, CSV or .npy. Errors name the file, and the line or row. */
#pragma once

#include "base/error.h"
#include "base/number.h"
#include "workloads/nbody/body.h"

typedef struct {
    Body *bodies;
    int64_t *lines; /* where each body stands in a text file; NULL for .npy */
    int count;
} BodyTable;

/* At least one body. The table starts empty, and is the caller's to free even after a failure. */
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
