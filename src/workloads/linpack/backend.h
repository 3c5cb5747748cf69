/* The arithmetic that the CPU or a GPU's driver supplies. processor.h says what each call does, and
 * passes on no empty matrix. Calls that name no lane use the urgent one. */
#pragma once

#include "gpu/cuda/emulation_plan.h"
#include "gpu/matrix.h"
#include "workloads/linpack/layout.h"
#include "workloads/mpi/poller.h"

/* A GPU's streams. The next panel's work goes ahead of the rest. */
typedef enum { LANE_URGENT, LANE_BULK, LANE_COPY, LANES } Lane;

typedef struct {
    int to, from;
} RowMove;

typedef struct {
    Gpu *gpu; /* NULL on the CPU */
    GpuStream streams[LANES];
    const struct LinpackBackend *backend;
    void *state;         /* the backend's */
    bool factors_panels; /* otherwise the host does; see panel.h */
    Poller *poller;      /* may be NULL; it polls during the CPU's long calls */
    Fp64Choice fp64;
    double product_work; /* multiply-adds, since it was last taken */
    bool ok;
    Error error;
} Processor;

typedef struct LinpackBackend {
    /* Both are optional. */
    bool (*open)(Processor *on, const Layout *layout, bool single, Error *error);
    void (*close)(Processor *on);

    bool (*copy_rows)(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer moves, int count,
                      Error *error);
    bool (*transpose)(Processor *on, Lane lane, Matrix to, Matrix from, Error *error);
    bool (*narrow)(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer scales,
                   Error *error);
    /* Optional. It can serve only a grid of one row, where a rank holds all of a panel. */
    bool (*factor)(Processor *on, Matrix columns, GpuPointer pivots, GpuPointer info, Error *error);
    bool (*solve_lower)(Processor *on, Lane lane, Matrix factors, Matrix b, Error *error);
    bool (*subtract_product)(Processor *on, Lane lane, Matrix c, Matrix a, Matrix b, Error *error);
    bool (*solve_vector)(Processor *on, Matrix factors, bool is_lower, GpuPointer x, Error *error);
    bool (*multiply_vector)(Processor *on, Matrix a, GpuPointer x, GpuPointer y, Error *error);
    /* Optional: adds the multiply-adds that were emulated since it was last called. */
    bool (*take_emulated_work)(Processor *on, double *work, Error *error);
} LinpackBackend;

extern const LinpackBackend linpack_cpu, linpack_cuda, linpack_opencl;

static inline int linpack_widest_strip(const Layout *layout, Lane lane) {
    const int most = lane == LANE_URGENT ? layout->block : layout->strip,
              columns = layout_count(layout, layout->columns);
    return most < columns ? most : columns;
}

/* The workspace is small beside the matrix, which should be as large as can be. */
static inline EmulationRoom linpack_emulation_room(const Layout *layout, Lane lane) {
    const int rows = layout_count(layout, layout->rows), width = linpack_widest_strip(layout, lane);
    const double matrix = sizeof(double) * (double)rows * layout_count(layout, layout->columns);
    return (EmulationRoom){width, rows, layout->block,
                           fmin(matrix / 20, sizeof(double) * (double)rows * width / 2)};
}
