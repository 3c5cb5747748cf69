#include "workloads/nbody/body_table.h"

#include "base/memory.h"
#include "base/signals.h"
#include "workloads/nbody/columns.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

_Static_assert(sizeof(Body) == BODY_COLUMNS * sizeof(double), "a Body is a row of a .npy file");

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool read_npy(const char *path, BodyTable *table, Error *error) {
    AUTO_NPY NpyFile *file = npy_open(path, error);
    if (!file)
        return false;
    if (file->stacked || file->columns != BODY_COLUMNS || file->rows < 1)
        return fail(error, "%s: the shape is %s, but nbody takes (N, 7): m x y z vx vy vz", path,
                    npy_label_shape(file).text);
    if (file->rows > NBODY_MOST_BODIES)
        return fail(error, "%s has more than the limit of %s bodies", path,
                    label_number(NBODY_MOST_BODIES).text);
    table->count = (int)file->rows;
    const Range kept = body_table_kept(table, table->count);
    if (!(table->bodies = memory_for_data((size_t)range_length(kept), sizeof(Body), error)))
        return false;
    const int64_t height = NPY_CHUNK_BYTES / sizeof(Body);
    for (Range left = kept; left.begin < left.end; left.begin += height)
        if ((!table->wanted && !signals_none_caught(error)) ||
            !npy_read_rows(file, range_start(left, height), false,
                           table->bodies + (left.begin - kept.begin), error))
            return false;
    return true;
}

bool body_table_read(const char *path, BodyTable *table, Error *error) {
    if (!(has_extension(path, ".npy") ? read_npy : body_table_read_text)(path, table, error))
        return false;
    const Range kept = body_table_kept(table, table->count);
    for (int i = 0; i < range_length(kept); i++)
        if (table->bodies[i].mass < 0) {
            error_set(error,
                      "the mass is %s, but cannot be negative; the columns are m x y z vx vy vz, "
                      "unless a header gives another order",
                      label_number(table->bodies[i].mass).text);
            return table->lines ? fail_within(error, "%s:%lld", path, (long long)table->lines[i])
                                : fail_within(error, "%s: row %d", path, (int)kept.begin + i);
        }
    return true;
}

void body_table_free(BodyTable *table) {
    free(table->bodies);
    free(table->lines);
    free(table->tags);
    *table = (BodyTable){0};
}

Label body_table_label_place(const BodyTable *table, int body) {
    Label label;
    snprintf(label.text, sizeof label.text, "%s %lld", table->lines ? "line" : "row",
             (long long)(table->lines ? table->lines[body] : body));
    return label;
}

bool body_writer_open(BodyWriter *writer, const char *path, int count, const char *comments,
                      Error *error) {
    *writer = (BodyWriter){0};
    if (has_extension(path, ".npy"))
        return npy_create(&writer->npy, path, (NpyShape){2, {count, BODY_COLUMNS}}, false, error);
    if (!atomic_file_open(&writer->text, path, error))
        return false;
    writer->separator = has_extension(path, ".csv") ? ',' : ' ';
    if (writer->separator == ' ')
        fprintf(writer->text.stream, "%s# ", comments ? comments : "");
    for (int column = 0; column < BODY_COLUMNS; column++)
        fprintf(writer->text.stream, "%s%c", column_names[column],
                column + 1 < BODY_COLUMNS ? writer->separator : '\n');
    return true;
}

bool body_writer_append(BodyWriter *writer, const Body *bodies, int count, Error *error) {
    if (!writer->separator)
        return npy_append(&writer->npy, bodies, (int64_t)count * BODY_COLUMNS, error);
    for (int i = 0; i < count; i++) {
        double row[BODY_COLUMNS];
        memcpy(row, &bodies[i], sizeof row);
        for (int column = 0; column < BODY_COLUMNS; column++)
            fprintf(writer->text.stream, "%.17g%c", row[column],
                    column + 1 < BODY_COLUMNS ? writer->separator : '\n');
    }
    return true;
}

bool body_writer_commit(BodyWriter *writer, Error *error) {
    return writer->separator ? atomic_file_commit(&writer->text, error)
                             : npy_commit(&writer->npy, error);
}

void body_writer_discard(BodyWriter *writer) {
    if (writer->separator)
        atomic_file_discard(&writer->text);
    else
        npy_discard(&writer->npy);
}

bool body_table_write(const char *path, const Body *bodies, int count, const char *comments,
                      Error *error) {
    BodyWriter writer;
    if (!body_writer_open(&writer, path, count, comments, error))
        return false;
    if (body_writer_append(&writer, bodies, count, error))
        return body_writer_commit(&writer, error);
    body_writer_discard(&writer);
    return false;
}
