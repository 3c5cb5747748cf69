#include "workloads/linpack/problem.h"

#include "base/memory.h"
#include "workloads/random.h"

#include <stdlib.h>

static bool read_b(Problem *problem, const char *path, Error *error) {
    AUTO_NPY NpyFile *file = npy_open_vector(path, error);
    problem->b_axes = file && !file->is_vector ? 2 : 1;
    return file &&
           (file->batch * file->rows * file->columns == problem->size ||
            task_input_changed(file->path, error)) &&
           npy_read_matrices(file, (Range){0, 1}, false, problem->b, error);
}

bool problem_open(Problem *problem, const Settings *settings, Error *error) {
    const LinpackSettings *own = linpack_settings(settings);
    *problem = (Problem){(int)own->size, own->a ? 0 : (uint64_t)own->seed, .b_axes = 1,
                         .b = memory_zeroed((size_t)own->size, sizeof(double))};
    if (!own->a) {
        problem_generate(problem, SEQUENCE_B, (Range){0, own->size}, problem->b);
        return true;
    }
    const NpyFile *file = problem->file = npy_open(own->a, error);
    return file &&
           ((file->rows == own->size && file->columns == own->size) ||
            task_input_changed(file->path, error)) &&
           read_b(problem, own->b, error);
}

void problem_close(Problem *problem) {
    npy_close(problem->file);
    free(problem->b);
}

int problem_chunk_rows(const Problem *problem) {
    return 1 + 2 * NPY_CHUNK_BYTES / (int)sizeof(double) / problem->size;
}

bool problem_rows(const Problem *problem, Range rows, double *into, Error *error) {
    if (problem->file)
        return npy_read_rows(problem->file, rows, false, into, error);
#pragma omp parallel for schedule(static)
    for (int64_t row = rows.begin; row < rows.end; row++)
        problem_generate(problem, SEQUENCE_A,
                         (Range){row * problem->size, (row + 1) * problem->size},
                         into + (row - rows.begin) * problem->size);
    return true;
}

void problem_generate(const Problem *problem, Sequence which, Range elements, double *into) {
    const uint64_t sequence = random_sequence(problem->seed, which);
    for (int64_t i = elements.begin; i < elements.end; i++)
        into[i - elements.begin] = random_unit(sequence, (uint64_t)i) - 0.5;
}

double problem_scaled_residual(const Problem *problem, double residual, double a, double x,
                               double b) {
    const double scale = a * x + b;
    if (!isfinite(scale) || !isfinite(residual))
        return INFINITY;
    return residual == 0 ? 0 : residual / scale / (0x1p-53 * problem->size);
}

double vector_largest(const double *vector, int count) {
    double largest = 0;
    for (int i = 0; i < count; i++)
        if (!(fabs(vector[i]) <= largest))
            largest = isnan(vector[i]) ? INFINITY : fabs(vector[i]);
    return largest;
}
