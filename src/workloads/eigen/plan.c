#include "workloads/eigen/plan.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/eigen/backend.h"
#include "workloads/eigen/symmetry.h"
#include "workloads/npy/npy_plan.h"
#include "workloads/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>

/* Measured with CUDA 13, as is the formula for the workspace, which cuSOLVER counts in an int. */
enum {
    CUSOLVER_HOST_BYTES = 200 << 20,
    CUSOLVER_HANDLE_BYTES = 100 << 20,
    CUSOLVER_MOST_SIZE = 23000,
};

const Key eigen_keys[] = {
    {KEY(EigenSettings, size), .type = KEY_COUNT, .least = 1, .most = OPENBLAS_SYEVD_MOST_SIZE,
     .fallback = "2000", .help = "the rows, and columns, of each matrix"},
    {KEY(EigenSettings, batch), .type = KEY_COUNT, .least = 1, .most = 1e9, .fallback = "1",
     .help = "how many matrices"},
    PRECISION_KEY(EigenSettings),
    SEED_KEY(EigenSettings),
    {KEY(EigenSettings, solver), .type = KEY_CHOICE, .words = "auto syevd jacobi",
     .fallback = "auto", .gpu_only = true,
     .help = "cuSOLVER's method: one matrix at a time, batched, or whichever proves faster"},
    {KEY(EigenSettings, input), .type = KEY_INPUT,
     .help = "a .npy file with a symmetric matrix, or a stack of them"},
    {KEY(EigenSettings, output), .type = KEY_OUTPUT,
     .help = "a .npy file for the eigenvalues, ascending"},
    {KEY(EigenSettings, vectors), .type = KEY_OUTPUT,
     .help = "a .npy file for the eigenvectors, as columns"},
    {0},
};

static bool is_symmetric(const NpyFile *file, bool single, Error *error) {
    return eigen_file_is_symmetric(file, single, 16 * NPY_CHUNK_BYTES, error);
}

static bool resolve_input(EigenSettings *own, const Planning *planning, Error *error) {
    const json_t *given = planning->given;
    NpyFile header, *file = &header;
    if (!npy_plan_header(planning, own->input, file, error))
        return false;
    if (file->rows != file->columns)
        return fail(error,
                    "%s: shape %s is not square; eigen takes (size, size) or (batch, size, size)",
                    file->path, npy_label_shape(file).text);
    if (file->rows > OPENBLAS_SYEVD_MOST_SIZE)
        return fail(error, "%s: shape %s is past the largest size that LAPACK can solve, %d",
                    file->path, npy_label_shape(file).text, OPENBLAS_SYEVD_MOST_SIZE);
    if (!KEY_PLACE(given, EigenSettings, precision))
        own->precision = npy_is_single(file) ? PRECISION_SINGLE : PRECISION_DOUBLE;
    own->seed = NONE;
    AUTO_FREE char *because =
        text_format("%s has shape %s, which makes it", file->path, npy_label_shape(file).text);
    return npy_plan_count(planning, NAME_OF(EigenSettings, size), &own->size, file->rows, because,
                          error) &&
           npy_plan_count(planning, NAME_OF(EigenSettings, batch), &own->batch, file->batch,
                          because, error) &&
           npy_plan_keep_input(planning, NAME_OF(EigenSettings, output), own->output, own->input,
                               error) &&
           npy_plan_keep_input(planning, NAME_OF(EigenSettings, vectors), own->vectors, own->input,
                               error) &&
           npy_plan_contents(planning, own->input, own->precision == PRECISION_SINGLE, "symmetric",
                             is_symmetric, error);
}

bool eigen_resolve(Settings *settings, const Planning *planning, Error *error) {
    EigenSettings *own = settings->own;
    const json_t *given = planning->given;
    if (!npy_check_output_name(own->output, given, NAME_OF(EigenSettings, output), error) ||
        !npy_check_output_name(own->vectors, given, NAME_OF(EigenSettings, vectors), error))
        return false;
    if (own->input && !resolve_input(own, planning, error))
        return false;
    if (settings->device != DEVICE_CPU && own->size > CUSOLVER_MOST_SIZE)
        return fail(error, "%s: cuSOLVER takes sizes up to %d; use device=cpu",
                    own->input ? KEY_PLACE(given, EigenSettings, input)
                               : KEY_PLACE(given, EigenSettings, size),
                    CUSOLVER_MOST_SIZE);
    if (own->solver == EIGEN_JACOBI && own->size > EIGEN_JACOBI_MOST_SIZE)
        return fail(error, "%s: solver=jacobi is for sizes up to %d; use solver=auto",
                    KEY_PLACE(given, EigenSettings, solver), EIGEN_JACOBI_MOST_SIZE);
    return true;
}

MemoryNeed eigen_memory(const Settings *settings, double share, const GpuInfo *gpu) {
    const EigenSettings *own = settings->own;
    EigenProblem problem = {
        .single = own->precision == PRECISION_SINGLE,
        .size = own->size,
        .count = (int64_t)ceil(share * (double)own->batch - 1e-6),
    };
    double count = (double)problem.count, size = (double)problem.size;
    double row = (double)eigen_row_bytes(&problem), data = count * (size + 1) * row;
    double chunks =
        3 * (double)eigen_chunk_rows(&problem, own->input) * row + 2.0 * NPY_CHUNK_BYTES;
    if (problem.count == 0)
        return (MemoryNeed){0};
    if (!gpu) {
        int threads = (int)fmax(1, settings->threads);
        double workspace = (double)openblas_syevd_bytes(problem.single, (int)problem.size);
        return (MemoryNeed){.host = data + chunks +
                                    eigen_cpu_workers(&problem, threads) * workspace +
                                    threads * fmin(OPENBLAS_BYTES_PER_THREAD, 2 * size * row)};
    }
    double streams = fmin(count, fmax(1, settings->streams));
    double workspace = (4 * size + 128) * row + (1 << 20);
    if (problem.size <= EIGEN_JACOBI_MOST_SIZE)
        workspace = fmax(workspace, EIGEN_JACOBI_BYTES);
    return (MemoryNeed){.host = chunks + CUSOLVER_HOST_BYTES,
                        .device = data + streams * (workspace + CUSOLVER_HANDLE_BYTES),
                        .loads_blas = true};
}
