#include "workloads/eigen/problem.h"

#include "workloads/random.h"

#include <math.h>

int64_t eigen_chunk_rows(const EigenProblem *problem, bool from_file) {
    int64_t all = problem->count * problem->size;
    double row_bytes = (double)eigen_row_bytes(problem), bytes = NPY_CHUNK_BYTES;
    /* Each chunk of a stack in Fortran order can cost a pass over the file. */
    if (from_file)
        bytes = fmin(fmax(bytes, (double)all * row_bytes / 16), 16 * bytes);
    int64_t rows = (int64_t)(bytes / row_bytes);
    rows -= rows > problem->size ? rows % problem->size : 0;
    return rows < all ? rows : all;
}

/* Uniform in [-1, 1). Both triangles are drawn from the indices of the lower one. */
static void generate_rows(const EigenProblem *problem, Range rows, void *into) {
    const int64_t size = problem->size;
    const uint64_t sequence = random_sequence(problem->seed, 0);
#pragma omp parallel for schedule(static)
    for (int64_t at = rows.begin; at < rows.end; at++) {
        int64_t row = at % size, corner = (at - row) * size;
        for (int64_t column = 0; column < size; column++) {
            int64_t index = corner + (column < row ? row * size + column : column * size + row);
            real_set(into, (at - rows.begin) * size + column, problem->single,
                     2 * random_unit(sequence, (uint64_t)index) - 1);
        }
    }
}

bool eigen_input_rows(const EigenProblem *problem, Range rows, void *into, Error *error) {
    rows = range_shift(rows, problem->first * problem->size);
    if (problem->file)
        return npy_read_rows(problem->file, rows, problem->single, into, error);
    generate_rows(problem, rows, into);
    return true;
}

bool eigen_did_not_converge(const EigenProblem *problem, int64_t matrix, Error *error) {
    return fail(error, "the solver did not converge on matrix %lld; try another %s",
                (long long)(problem->first + matrix),
                problem->single ? "device, or precision=double" : "device");
}
