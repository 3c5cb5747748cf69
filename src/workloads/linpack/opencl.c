#include "gpu/opencl/blas.h"
#include "gpu/opencl/program.h"
#include "workloads/linpack/backend.h"

#include <stdio.h>

enum { THREADS = 64, TILE = 16 };

extern const char linpack_kernels_cl[];

#define MATRIX(matrix) OPENCL_POINTER((matrix).at), OPENCL_FROM((matrix).stride)

static bool launch(const Processor *on, Lane lane, bool single, const char *kernel, int64_t groups,
                   const OpenclArgument *arguments, Error *error) {
    OpenclProgram program = {.source = linpack_kernels_cl};
    snprintf(program.options, sizeof program.options, "-DSINGLE=%d -DTHREADS=%d -DTILE=%d", single,
             THREADS, TILE);
    return opencl_launch(on->gpu, &program, (OpenclLaunch){kernel, groups, THREADS}, arguments,
                         on->streams[lane], error);
}

static bool open_opencl(Processor *on, const Layout *layout, bool single, Error *error) {
    (void)on, (void)layout, (void)single;
    return clblast_open(error);
}

static bool copy_rows(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer moves, int count,
                      Error *error) {
    return launch(on, lane, from.single, "copy_rows", count * opencl_groups(from.columns, THREADS),
                  OPENCL_ARGUMENTS(MATRIX(to), MATRIX(from), OPENCL_POINTER(moves),
                                   OPENCL_FROM(count), OPENCL_FROM(from.columns)),
                  error);
}

static bool transpose(Processor *on, Lane lane, Matrix to, Matrix from, Error *error) {
    return launch(on, lane, from.single, "transpose",
                  opencl_groups(from.rows, TILE) * opencl_groups(from.columns, TILE),
                  OPENCL_ARGUMENTS(MATRIX(to), MATRIX(from), OPENCL_FROM(from.rows),
                                   OPENCL_FROM(from.columns)),
                  error);
}

static bool narrow(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer scales,
                   Error *error) {
    return launch(on, lane, true, "narrow", from.rows,
                  OPENCL_ARGUMENTS(MATRIX(to), MATRIX(from), OPENCL_FROM(from.columns),
                                   OPENCL_POINTER(scales)),
                  error);
}

static bool solve_lower(Processor *on, Lane lane, Matrix factors, Matrix b, Error *error) {
    return launch(
        on, lane, b.single, "solve_lower", opencl_groups(b.columns, TILE),
        OPENCL_ARGUMENTS(MATRIX(factors), MATRIX(b), OPENCL_FROM(b.rows), OPENCL_FROM(b.columns)),
        error);
}

static bool subtract_product(Processor *on, Lane lane, Matrix c, Matrix a, Matrix b, Error *error) {
    return clblast_subtract_product(c, a, b, on->streams[lane], error);
}

static bool solve_vector(Processor *on, Matrix factors, bool is_lower, GpuPointer x, Error *error) {
    return launch(on, LANE_URGENT, factors.single, "solve_vector", 1,
                  OPENCL_ARGUMENTS(MATRIX(factors), OPENCL_POINTER(x), OPENCL_FROM(factors.rows),
                                   OPENCL_VALUE(int, is_lower)),
                  error);
}

static bool multiply_vector(Processor *on, Matrix a, GpuPointer x, GpuPointer y, Error *error) {
    return launch(
        on, LANE_URGENT, a.single, "multiply_vector", a.rows,
        OPENCL_ARGUMENTS(MATRIX(a), OPENCL_POINTER(x), OPENCL_POINTER(y), OPENCL_FROM(a.columns)),
        error);
}

const LinpackBackend linpack_opencl = {
    .open = open_opencl,
    .copy_rows = copy_rows,
    .transpose = transpose,
    .narrow = narrow,
    .solve_lower = solve_lower,
    .subtract_product = subtract_product,
    .solve_vector = solve_vector,
    .multiply_vector = multiply_vector,
};
