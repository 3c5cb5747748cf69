#include "workloads/nbody/body_table.h"

#include "base/memory.h"
#include "workloads/nbody/fields.h"
#include "workloads/npy/npy.h"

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
    return (table->bodies = memory_for_data((size_t)file->rows, sizeof(Body), error)) &&
           npy_read_rows(file, (Range){0, file->rows}, false, table->bodies, error);
}

bool body_table_read(const char *path, BodyTable *table, Error *error) {
    if (!(has_extension(path, ".npy") ? read_npy : body_table_read_text)(path, table, error))
        return false;
    for (int i = 0; i < table->count; i++)
        if (table->bodies[i].mass < 0) {
            error_set(error,
                      "the mass is %s, but cannot be negative; the columns are m x y z vx vy vz, "
                      "unless a header gives another order",
                      label_number(table->bodies[i].mass).text);
            return table->lines ? fail_within(error, "%s:%lld", path, (long long)table->lines[i])
                                : fail_within(error, "%s: row %d", path, i);
        }
    return true;
}

void body_table_free(BodyTable *table) {
    free(table->bodies);
    free(table->lines);
    *table = (BodyTable){0};
}

Label body_table_label_place(const BodyTable *table, int body) {
    Label label;
    snprintf(label.text, sizeof label.text, "%s %lld", table->lines ? "line" : "row",
             (long long)(table->lines ? table->lines[body] : body));
    return label;
}

static bool write_npy(const char *path, const Body *bodies, int count, Error *error) {
    NpyWriter writer;
    if (!npy_create(&writer, path, (NpyShape){2, {count, BODY_COLUMNS}}, false, error))
        return false;
    if (npy_append(&writer, bodies, (int64_t)count * BODY_COLUMNS, error))
        return npy_commit(&writer, error);
    npy_discard(&writer);
    return false;
}

bool body_table_write(const char *path, const Body *bodies, int count, const char *comments,
                      Error *error) {
    if (has_extension(path, ".npy"))
        return write_npy(path, bodies, count, error);
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    const char separator = has_extension(path, ".csv") ? ',' : ' ';
    if (separator == ' ')
        fprintf(file.stream, "%s# ", comments ? comments : "");
    for (int column = 0; column < BODY_COLUMNS; column++)
        fprintf(file.stream, "%s%c", column_names[column],
                column + 1 < BODY_COLUMNS ? separator : '\n');
    for (int i = 0; i < count; i++) {
        double row[BODY_COLUMNS];
        memcpy(row, &bodies[i], sizeof row);
        for (int column = 0; column < BODY_COLUMNS; column++)
            fprintf(file.stream, "%.17g%c", row[column],
                    column + 1 < BODY_COLUMNS ? separator : '\n');
    }
    return atomic_file_commit(&file, error);
}
