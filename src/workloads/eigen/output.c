#include "workloads/eigen/output.h"

#include "base/memory.h"

static bool fetch_values(void *context, Range matrices, void *into, Error *error) {
    const EigenSolver *solver = context;
    return solver->backend->get_values(solver->state, matrices, into, error);
}

/* NumPy's eigenvectors are columns and the solvers' are rows, so a row of the file is a column of
 * the storage. */
static bool fetch_vector_rows(void *context, Range rows, void *into, Error *error) {
    const EigenSolver *solver = context;
    const int64_t size = solver->problem.size;
    const bool single = solver->problem.single;
    AUTO_FREE void *stored =
        memory_for_data((size_t)range_length(rows), eigen_row_bytes(&solver->problem), error);
    if (!stored)
        return false;
    for (int64_t out = 0; rows.begin < rows.end;) {
        int64_t row = rows.begin % size, top = rows.begin - row, left = range_length(rows);
        int64_t height = left < size - row ? left : size - row;
        int64_t matrices = height == size ? left / size : 1;
        EigenBlock block = {{top, top + matrices * size}, {row, row + height}};
        if (!solver->backend->get_vectors(solver->state, block, stored, error))
            return false;
        for (int64_t matrix = 0; matrix < matrices; matrix++)
            for (int64_t i = 0; i < height; i++)
                for (int64_t j = 0; j < size; j++)
                    real_set(into, out++, single,
                             real_get(stored, (matrix * size + j) * height + i, single));
        rows.begin += matrices * height;
    }
    return true;
}

bool eigen_write_outputs(const EigenSolver *solver, Task *task, Error *error) {
    const EigenProblem *problem = &solver->problem;
    const EigenSettings *own = task->settings->own;
    int64_t size = problem->size, batch = own->batch;
    bool stacked = problem->file ? problem->file->stacked : batch > 1;
    const struct {
        const char *path;
        NpyShape shape;
        NpyPart part;
    } outputs[] = {
        {own->output, stacked ? (NpyShape){2, {batch, size}} : (NpyShape){1, {size}},
         (NpyPart){problem->count, size, fetch_values, (void *)solver}},
        {own->vectors, stacked ? (NpyShape){3, {batch, size, size}} : (NpyShape){2, {size, size}},
         (NpyPart){problem->count * size, size, fetch_vector_rows, (void *)solver}},
    };
    for (size_t i = 0; i < LENGTH(outputs); i++) {
        const char *path = outputs[i].path;
        if (path &&
            !npy_write_parts(task, path, outputs[i].shape, problem->single, outputs[i].part, error))
            return false;
    }
    return true;
}
