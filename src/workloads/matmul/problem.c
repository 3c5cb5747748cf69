#include "workloads/matmul/problem.h"

#include "base/memory.h"
#include "workloads/matmul/cpu_kernels.h"
#include "workloads/random.h"
#include "workloads/task.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* With a shorter side, `fp64: auto` does not try emulation, whose conversions would hardly pay. */
enum { LEAST_TIMED_SIDE = 128 };

/* The caches of so many cores hold a GPU's streamed chunk, and uploads are faster from there. */
enum { THREADS_THAT_HOLD_A_CHUNK = 8 };

/* A batch may use this much of its larger allowance, which spares mid-sized matrices the panels. */
#define BATCH_WORKSPACE_BYTES (128 * 0x1p20)

Problem problem_from_settings(const Settings *settings) {
    const MatmulSettings *own = settings->own;
    bool square = own->rows == NONE;
    Problem problem = {.shape = {.rows = (int)(square ? own->size : own->rows),
                                 .inner = (int)(square ? own->size : own->inner),
                                 .columns = (int)(square ? own->size : own->columns),
                                 .single = own->precision == PRECISION_SINGLE,
                                 .count = own->batch},
                       .streamed = own->data == DATA_STREAMED,
                       .seed = (uint64_t)own->seed};
    const Product *shape = &problem.shape;
    const bool is_thin = fmin(shape->inner, fmin(shape->rows, shape->columns)) < LEAST_TIMED_SIDE;
    problem.fp64 = shape->single || product_is_small(shape) || (own->fp64 == FP64_AUTO && is_thin)
                       ? FP64_NATIVE
                       : own->fp64;
    return problem;
}

bool problem_open_files(Problem *problem, const Settings *settings, Error *error) {
    const MatmulSettings *own = settings->own;
    const Product *shape = &problem->shape;
    for (Operand operand = OPERAND_A; operand <= OPERAND_B && own->a; operand++) {
        const char *path = operand == OPERAND_A ? own->a : own->b;
        const NpyFile *file = problem->files[operand] = npy_open(path, error);
        if (!file)
            return false;
        if (file->rows != (operand == OPERAND_A ? shape->rows : shape->inner) ||
            file->columns != product_row_length(shape, operand) ||
            (file->batch != shape->count && file->batch != 1))
            return task_input_changed(path, error);
    }
    return true;
}

void problem_close_files(Problem *problem) {
    npy_close(problem->files[OPERAND_A]);
    npy_close(problem->files[OPERAND_B]);
}

int problem_grain(const Problem *problem, int ranks) {
    const Product *shape = &problem->shape;
    return product_is_small(shape) && shape->count >= ranks ? shape->rows : 1;
}

EmulationRoom problem_emulation_room(const Problem *problem, double rows, const GpuInfo *gpu) {
    const Product *shape = &problem->shape;
    if (!fp64_may_emulate(problem->fp64, gpu) || rows == 0)
        return (EmulationRoom){0};
    const double height = fmin(rows, shape->rows), half = product_data_bytes(shape, height, 1) / 2;
    const double matrices = problem->streamed ? 1 : floor(rows / height);
    return (EmulationRoom){shape->columns, (int)height, shape->inner,
                           fmax(half, fmin(matrices * half, BATCH_WORKSPACE_BYTES))};
}

uint64_t problem_sequence(const Problem *problem, Operand operand) {
    return random_sequence(problem->seed, operand);
}

/* As in NumPy, a lone matrix stands for every matrix of the batch. */
static bool read_repeated(const NpyFile *file, Range rows, bool single, void *into, Error *error) {
    size_t row_bytes = (size_t)file->columns * real_size(single);
    AUTO_FREE char *matrix = NULL;
    if (range_length(rows) > 2 * file->rows &&
        !((matrix = memory_for_data((size_t)file->rows, row_bytes, error)) &&
          npy_read_matrices(file, (Range){0, 1}, single, matrix, error)))
        return false;
    for (char *to = into; rows.begin < rows.end;) {
        Range part = range_start((Range){rows.begin % file->rows, file->rows}, range_length(rows));
        if (matrix)
            memcpy(to, matrix + part.begin * row_bytes, range_length(part) * row_bytes);
        else if (!npy_read_rows(file, part, single, to, error))
            return false;
        to += range_length(part) * row_bytes;
        rows.begin += range_length(part);
    }
    return true;
}

static bool read_part(const Problem *problem, Operand operand, Range rows, bool bypass_cache,
                      void *into, Error *error) {
    const NpyFile *file = problem->files[operand];
    bool single = problem->shape.single;
    if (file && file->batch < problem->shape.count)
        return read_repeated(file, rows, single, into, error);
    if (file)
        return npy_read_rows(file, rows, single, into, error);
    int64_t length = product_row_length(&problem->shape, operand);
    uint64_t sequence = problem_sequence(problem, operand);
    ISA_PICK(matmul_generate)
    (sequence, rows.begin * length, range_length(rows) * length, single, bypass_cache, into);
    return true;
}

static bool read_on_all_threads(const Problem *problem, Operand operand, Range rows,
                                bool bypass_cache, void *into, Error *error) {
    int64_t length = product_row_length(&problem->shape, operand);
    bool ok = true;
#pragma omp parallel
    {
        Range part = range_part(rows, omp_get_thread_num(), omp_get_num_threads());
        void *to = real_at(into, (part.begin - rows.begin) * length, problem->shape.single);
        Error mine;
        if (part.begin < part.end && !read_part(problem, operand, part, bypass_cache, to, &mine)) {
#pragma omp critical
            ok = false, *error = mine;
        }
    }
    return ok;
}

bool problem_read(const Problem *problem, Operand operand, Range rows, void *into, Error *error) {
    return read_on_all_threads(problem, operand, rows, false, into, error);
}

bool problem_read_for_gpu(const Problem *problem, Operand operand, Range rows, void *into,
                          Error *error) {
    const bool bypass_cache = omp_get_max_threads() < THREADS_THAT_HOLD_A_CHUNK;
    return read_on_all_threads(problem, operand, rows, bypass_cache, into, error);
}
