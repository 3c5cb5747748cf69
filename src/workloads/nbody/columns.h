/* Which field of a text table's rows holds what: by its header, a comment, or its first row. */
#pragma once

#include "base/error.h"
#include "workloads/nbody/body.h"
#include "workloads/nbody/fields.h"

extern const char *const column_names[];

typedef struct {
    int fields;              /* in a row */
    int field[BODY_COLUMNS]; /* that holds each of m x y z vx vy vz */
    int name, date;          /* the fields that hold these, or -1 */
    int64_t line;            /* that showed this; 0 until one has */
} Columns;

/* Fills in all but `line`. False unless the fields name each column once. */
bool columns_from_names(const Fields *fields, Columns *columns, Error *error);

/* How many of the fields name a column. */
int columns_count_names(const Fields *fields);

/* Whether a row has the right number of fields. */
bool columns_fit(const Columns *columns, const Fields *fields);

/* What the lines so far have said about the columns. It starts as zeros. */
typedef struct {
    Columns columns, in_comment;
    bool has_names;           /* `columns` come from a header, and were not guessed */
    int64_t doubtful_comment; /* the line of one that seems to list the columns in another order */
} Header;

/* True if the comment lists the columns, which is how NumPy's savetxt writes a header. */
bool header_read_comment(Header *header, char *comment, int64_t line);

/* Sets `columns` at the first row, where no header came before it. */
bool header_infer_columns(Header *header, const Fields *fields, int64_t line, Error *error);
