#include "base/memory.h"
#include "gpu/cuda/emulation.h"
#include "gpu/cuda/solver.h"
#include "workloads/linpack/backend.h"
#include "workloads/linpack/kernels.h"
#include "workloads/random.h"

#include <stdlib.h>

/* L's elements are at most 1, and their low halves should stay clear of the subnormal ones. */
#define LOWER_SCALE 1024.0f

enum { TRIAL_SIDE = 4096 };

/* Each lane has its own, since the two run at the same time. */
typedef struct {
    Blas *blas;
    GpuArray lower_halves, upper_halves; /* only for tensor cores */
    Emulation *emulation;                /* NULL for native FP64 */
} LaneState;

typedef struct {
    LaneState lanes[LANE_COPY];
    Solver *solver;
    GpuArray workspace;
    size_t workspace_bytes;
} State;

static LaneState *lane_of(const Processor *on, Lane lane) {
    return &((State *)on->state)->lanes[lane];
}

static CudaStream stream_of(const Processor *on, Lane lane) {
    return cuda_stream(on->streams[lane]);
}

static int halves_stride(int columns) {
    return (columns + 63) / 64 * 64;
}

/* cuBLAS also loads the padding of the rows. */
static bool create_halves(const Processor *on, Lane lane, GpuArray *array, int rows, int columns,
                          Error *error) {
    const size_t bytes = 3 * sizeof(uint16_t) * (size_t)rows * (size_t)halves_stride(columns);
    return gpu_array_create(on->gpu, array, bytes, GPU_ON_DEVICE, error) &&
           gpu_array_fill(on->gpu, array, 0, bytes, on->streams[lane], error);
}

/* c -= a' b, as cuBLAS sees matrices. */
static DoubleProduct by_columns(Matrix c, Matrix a, Matrix b) {
    return (DoubleProduct){
        c.columns, c.rows,   a.rows,   matrix_address(b),   matrix_address(a), matrix_address(c),
        b.stride,  a.stride, c.stride, .transpose_b = true, .subtract = true};
}

/* It borrows memory that the matrix has yet to take. */
static bool time_emulation(const Processor *on, EmulationRoom room, bool *is_faster, Error *error) {
    const int rows = room.n < TRIAL_SIDE ? room.n : TRIAL_SIDE,
              columns = room.m < TRIAL_SIDE ? room.m : TRIAL_SIDE;
    const size_t count = (size_t)room.k * (size_t)(rows > columns ? rows : columns),
                 bytes = count * sizeof(double);
    const size_t all_bytes = bytes + (size_t)rows * (size_t)columns * sizeof(double);
    AUTO_FREE double *elements = memory_zeroed(count, sizeof *elements);
    for (size_t i = 0; i < count; i++)
        elements[i] = random_unit(0, i) - 0.5;
    GpuStream stream = on->streams[LANE_BULK];
    GpuArray array;
    bool ok = gpu_array_create(on->gpu, &array, all_bytes, GPU_ON_DEVICE, error) &&
              gpu_array_fill(on->gpu, &array, 0, all_bytes, stream, error) &&
              gpu_write(on->gpu, array.device, elements, bytes, stream, error);
    const DoubleProduct trial =
        by_columns((Matrix){gpu_advance(array.device, bytes), rows, columns, .stride = columns},
                   (Matrix){array.device, room.k, rows, .stride = rows},
                   (Matrix){array.device, room.k, columns, .stride = columns});
    ok = ok &&
         emulation_is_faster(lane_of(on, LANE_BULK)->emulation, &trial, stream, is_faster, error);
    gpu_array_destroy(on->gpu, &array);
    return ok;
}

static bool choose_fp64(const Processor *on, const Layout *layout, Error *error) {
    LaneState *urgent = lane_of(on, LANE_URGENT), *bulk = lane_of(on, LANE_BULK);
    const EmulationRoom room = linpack_emulation_room(layout, LANE_BULK);
    bool emulates = true;
    if (!fp64_may_emulate(on->fp64, &on->gpu->info) || emulation_bytes(room) == 0)
        return true;
    if (!(bulk->emulation = emulation_open(on->gpu, bulk->blas, room, error)) ||
        (on->fp64 == FP64_AUTO && !time_emulation(on, room, &emulates, error)))
        return false;
    if (emulates)
        return (urgent->emulation = emulation_open(
                    on->gpu, urgent->blas, linpack_emulation_room(layout, LANE_URGENT), error));
    emulation_close(bulk->emulation);
    bulk->emulation = NULL;
    return true;
}

static bool open_lane(Processor *on, Lane lane, const Layout *layout, bool single, Error *error) {
    LaneState *own = lane_of(on, lane);
    return (own->blas = blas_open(error)) &&
           (!single || !linpack_has_tensor_cores(&on->gpu->info) ||
            (create_halves(on, lane, &own->lower_halves, layout->block,
                           layout_count(layout, layout->rows), error) &&
             create_halves(on, lane, &own->upper_halves, layout->block,
                           linpack_widest_strip(layout, lane), error)));
}

/* It can only grow before anything is queued, or by waiting for what is. */
static bool make_workspace(Processor *on, Matrix columns, Error *error) {
    State *state = on->state;
    size_t bytes;
    if (!solver_factor_workspace(state->solver, columns, &bytes, error))
        return false;
    if (state->workspace.device.buffer && bytes <= state->workspace_bytes)
        return true;
    gpu_array_destroy(on->gpu, &state->workspace);
    state->workspace_bytes = bytes;
    return gpu_array_create(on->gpu, &state->workspace, bytes, GPU_ON_DEVICE, error);
}

static bool open_cuda(Processor *on, const Layout *layout, bool single, Error *error) {
    State *state = on->state = memory_zeroed(1, sizeof *state);
    const Matrix first_panel = {.rows = layout->block,
                                .columns = layout->size,
                                .stride = layout_stride(layout->size),
                                .single = single};
    return open_lane(on, LANE_URGENT, layout, single, error) &&
           open_lane(on, LANE_BULK, layout, single, error) && choose_fp64(on, layout, error) &&
           blas_use_stream(state->lanes[LANE_URGENT].blas, on->streams[LANE_URGENT], error) &&
           blas_use_stream(state->lanes[LANE_BULK].blas, on->streams[LANE_BULK], error) &&
           (!on->factors_panels ||
            ((state->solver = solver_open(on->gpu, on->streams[LANE_URGENT], error)) &&
             make_workspace(on, first_panel, error)));
}

static void close_cuda(Processor *on) {
    State *state = on->state;
    for (LaneState *lane = state->lanes; lane < state->lanes + LENGTH(state->lanes); lane++) {
        emulation_close(lane->emulation);
        blas_close(lane->blas);
        gpu_array_destroy(on->gpu, &lane->lower_halves);
        gpu_array_destroy(on->gpu, &lane->upper_halves);
    }
    solver_close(state->solver);
    gpu_array_destroy(on->gpu, &state->workspace);
    free(state);
}

static bool copy_rows(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer moves, int count,
                      Error *error) {
    linpack_copy_rows(to, from, cuda_address(moves), count, stream_of(on, lane));
    return cuda_launched("copying rows", error);
}

static bool transpose(Processor *on, Lane lane, Matrix to, Matrix from, Error *error) {
    linpack_transpose(to, from, stream_of(on, lane));
    return cuda_launched("transposing a panel", error);
}

static bool narrow(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer scales,
                   Error *error) {
    linpack_narrow(to, from, cuda_address(scales), stream_of(on, lane));
    return cuda_launched("rounding to single precision", error);
}

static bool factor(Processor *on, Matrix columns, GpuPointer pivots, GpuPointer info,
                   Error *error) {
    State *state = on->state;
    return make_workspace(on, columns, error) &&
           solver_factor(state->solver, columns, cuda_address(state->workspace.device),
                         cuda_address(pivots), cuda_address(info), error);
}

static bool solve_lower(Processor *on, Lane lane, Matrix factors, Matrix b, Error *error) {
    return blas_solve_lower(lane_of(on, lane)->blas, factors, b, error);
}

static Matrix halves_of(const GpuArray *array, Matrix matrix) {
    return (Matrix){array->device, 3 * matrix.rows, matrix.columns,
                    .stride = halves_stride(matrix.columns)};
}

/* Half precision alone is too coarse for a large matrix without special structure: no refinement
 * converges. So one product, three times as deep, adds low by high, high by low and high by high.
 */
static bool subtract_product(Processor *on, Lane lane, Matrix c, Matrix a, Matrix b, Error *error) {
    const LaneState *own = lane_of(on, lane);
    if (own->emulation) {
        const DoubleProduct product = by_columns(c, a, b);
        return emulation_multiply(own->emulation, &product, on->streams[lane], error) &&
               blas_use_stream(own->blas, on->streams[lane], error);
    }
    if (!own->lower_halves.device.buffer)
        return blas_subtract_product(own->blas, c, a, b, error);
    const Matrix lower = halves_of(&own->lower_halves, a), upper = halves_of(&own->upper_halves, b);
    linpack_split(lower, a, LOWER_SCALE, 0, stream_of(on, lane));
    linpack_split(upper, b, 1, 1, stream_of(on, lane));
    return cuda_launched("splitting into halves", error) &&
           blas_subtract_half_product(own->blas, c, lower, upper, 1 / LOWER_SCALE, error);
}

static bool solve_vector(Processor *on, Matrix factors, bool is_lower, GpuPointer x, Error *error) {
    return blas_solve_vector(lane_of(on, LANE_URGENT)->blas, factors, is_lower, x, error);
}

static bool multiply_vector(Processor *on, Matrix a, GpuPointer x, GpuPointer y, Error *error) {
    return blas_multiply_vector(lane_of(on, LANE_URGENT)->blas, a, x, y, error);
}

static bool take_emulated_work(Processor *on, double *work, Error *error) {
    for (Lane lane = 0; lane < LANE_COPY && lane_of(on, lane)->emulation; lane++) {
        EmulationWork done;
        if (!emulation_take_work(lane_of(on, lane)->emulation, &done, error))
            return false;
        *work += done.emulated;
    }
    return true;
}

const LinpackBackend linpack_cuda = {
    .open = open_cuda,
    .close = close_cuda,
    .copy_rows = copy_rows,
    .transpose = transpose,
    .narrow = narrow,
    .factor = factor,
    .solve_lower = solve_lower,
    .subtract_product = subtract_product,
    .solve_vector = solve_vector,
    .multiply_vector = multiply_vector,
    .take_emulated_work = take_emulated_work,
};
