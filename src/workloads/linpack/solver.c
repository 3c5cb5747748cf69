#include "workloads/linpack/solver.h"

#include "base/memory.h"
#include "node/traffic.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/precision.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Ranks may differ, so the choice is that of the first, with strips that are brief on all. */
static Layout agree_on_layout(Task *task) {
    const double own_link = task->settings->nodes > 1 ? traffic_link_rate() : NAN;
    const double link = (double)team_least(
        task, (uint64_t)(own_link > 0 && isfinite(own_link) ? own_link : GIGABIT));
    Layout layout = layout_choose(task->settings, task->gpu ? &task->gpu->info : NULL, link);
    const int strip = (int)team_least(task, (uint64_t)layout.strip);
    MPI_Bcast(&layout, sizeof layout, MPI_BYTE, 0, team_ranks());
    layout.strip = strip > layout.block ? strip - strip % layout.block : layout.block;
    layout.rows.own = task->rank % layout.rows.ranks;
    layout.columns.own = task->rank / layout.rows.ranks;
    return layout;
}

static Matrix create_matrix(Processor *processor, GpuArray *array, int rows, int columns,
                            bool single) {
    Matrix matrix = {
        .rows = rows, .columns = columns, .stride = layout_stride(columns), .single = single};
    processor_allocate(processor, array,
                       (size_t)rows * (size_t)matrix.stride * matrix_element_size(matrix),
                       GPU_ON_DEVICE);
    matrix.at = array->device;
    return matrix;
}

void linpack_solver_create(LinpackSolver *solver, Task *task, const Problem *problem) {
    const Layout layout = agree_on_layout(task);
    const int rows = layout_count(&layout, layout.rows),
              columns = layout_count(&layout, layout.columns);
    const bool mixed = linpack_is_mixed(task->settings);
    *solver = (LinpackSolver){problem, mixed, .factors.layout = layout};
    Factors *factors = &solver->factors;
    Processor *processor = &factors->processor;
    grid_lines_create(task, &layout, &factors->row, &factors->column);
    processor_open(processor, task, &layout, mixed);
    factors->matrix = create_matrix(processor, &solver->matrix, rows, columns, mixed);
    factors->diagonal = create_matrix(processor, &solver->diagonal, columns, layout.block, mixed);
    factors->tops = memory_zeroed((size_t)layout_steps(&layout) + 1, sizeof(int));
    factors->pivot_owners = memory_zeroed((size_t)layout.size, sizeof(int));
    factors->pivot_rows = memory_zeroed((size_t)layout.size, sizeof(int));
    solver->elimination = elimination_create(factors);
    substitution_create(&solver->substitution, factors);
    solver->refinement =
        (Refinement){problem, &solver->substitution,
                     .scales = memory_zeroed((size_t)layout.size, sizeof(double)),
                     .row_sums = memory_zeroed((size_t)layout.size, sizeof(double)),
                     .a = mixed ? create_matrix(processor, &solver->original, rows, columns, false)
                                : factors->matrix};
    processor_allocate(processor, &solver->scales, (size_t)rows * sizeof(double), GPU_MIRRORED);
    task->idle = rows == 0 || columns == 0;
}

void linpack_solver_destroy(LinpackSolver *solver) {
    Factors *factors = &solver->factors;
    Processor *processor = &factors->processor;
    substitution_destroy(&solver->substitution);
    elimination_destroy(solver->elimination);
    processor_release(processor, &solver->matrix);
    processor_release(processor, &solver->diagonal);
    processor_release(processor, &solver->original);
    processor_release(processor, &solver->scales);
    processor_close(processor);
    grid_line_destroy(&factors->row);
    grid_line_destroy(&factors->column);
    free(solver->refinement.row_sums);
    free(solver->refinement.scales);
    free(factors->tops);
    free(factors->pivot_owners);
    free(factors->pivot_rows);
}

/* This rank's columns of one row. A file's `whole` row has been read. */
static void pick_columns(const LinpackSolver *solver, int row, const double *whole, double *into) {
    const Layout *layout = &solver->factors.layout;
    for (int step = layout->columns.own; step < layout_steps(layout);
         step += layout->columns.ranks) {
        const int64_t first = (int64_t)step * layout->block,
                      width = layout_panel_width(layout, step);
        if (whole)
            memcpy(into, whole + first, (size_t)width * sizeof *into);
        else
            problem_generate(
                solver->problem, SEQUENCE_A,
                range_shift((Range){first, first + width}, (int64_t)row * layout->size), into);
        into += width;
    }
}

/* Rows of one block, from this rank's `first`. For refinement, it notes each one's sum of
 * magnitudes, and its largest in place of its scale. */
static void load_rows(LinpackSolver *solver, int first, int count, double *read, double *staged) {
    const Layout *layout = &solver->factors.layout;
    Processor *processor = &solver->factors.processor;
    const Matrix a =
        matrix_part(solver->refinement.a, first, 0, count, solver->refinement.a.columns);
    const int global = layout_global(layout, layout->rows, first);
    double *rows = staged ? staged : matrix_address(a);
    if (read && !(processor->ok = problem_rows(solver->problem, (Range){global, global + count},
                                               read, &processor->error)))
        return;
#pragma omp parallel for schedule(static)
    for (int i = 0; i < count; i++) {
        double *row = rows + (int64_t)i * a.stride, sum = 0, most = 0;
        pick_columns(solver, global + i, read ? read + (int64_t)i * layout->size : NULL, row);
        for (int column = 0; solver->is_mixed && column < a.columns; column++) {
            sum += fabs(row[column]);
            most = fabs(row[column]) > most ? fabs(row[column]) : most;
        }
        solver->refinement.row_sums[global + i] = sum;
        solver->refinement.scales[global + i] = most;
    }
    processor_upload(processor, LANE_URGENT, a.at, rows,
                     (size_t)count * (size_t)a.stride * sizeof(double));
    processor_wait(processor, LANE_URGENT);
}

/* Powers of two, which round nothing. Half precision has a range of only twelve decimal places. */
static void choose_scales(LinpackSolver *solver, Task *task) {
    const Layout *layout = &solver->factors.layout;
    const int rows = solver->refinement.a.rows;
    double *scales = solver->refinement.scales;
    team_sum(task, solver->refinement.row_sums, layout->size);
    team_max(task, scales, layout->size);
    for (int row = 0; row < layout->size; row++)
        scales[row] = scales[row] >= DBL_MIN ? ldexp(1, -1 - ilogb(scales[row])) : 1;
    for (int row = 0; row < rows; row++)
        real_set(solver->scales.host, row, false, scales[layout_global(layout, layout->rows, row)]);
    processor_upload(&solver->factors.processor, LANE_URGENT, solver->scales.device,
                     solver->scales.host, (size_t)rows * sizeof(double));
    processor_wait(&solver->factors.processor, LANE_URGENT);
}

void linpack_solver_load(LinpackSolver *solver, Task *task) {
    const Layout *layout = &solver->factors.layout;
    Processor *processor = &solver->factors.processor;
    const Matrix a = solver->refinement.a;
    const int each = problem_chunk_rows(solver->problem);
    AUTO_FREE double *read =
        solver->problem->file ? memory_zeroed((size_t)each * (size_t)layout->size, sizeof(double))
                              : NULL;
    AUTO_FREE double *staged =
        task->gpu ? memory_zeroed((size_t)each * (size_t)a.stride, sizeof(double)) : NULL;
    memset(solver->refinement.row_sums, 0, (size_t)layout->size * sizeof(double));
    memset(solver->refinement.scales, 0, (size_t)layout->size * sizeof(double));
    for (int row = 0, count; row < a.rows && processor->ok; row += count) {
        count = (int)fmin(fmin(each, a.rows - row), layout->block - row % layout->block);
        load_rows(solver, row, count, read, staged);
        task->progress(task, 0);
    }
    if (solver->is_mixed && processor->ok)
        choose_scales(solver, task);
}

void linpack_solver_factor(LinpackSolver *solver, Task *task) {
    Processor *processor = &solver->factors.processor;
    if (solver->is_mixed) {
        processor_narrow(processor, LANE_URGENT, solver->factors.matrix, solver->refinement.a,
                         solver->scales.device);
        processor_wait(processor, LANE_URGENT);
    }
    elimination_run(solver->elimination, task, solver->is_mixed ? 0.9 : 0.99);
}

int linpack_solver_solve(LinpackSolver *solver, Task *task, const double *b, double *x) {
    if (solver->is_mixed)
        return refinement_solve(&solver->refinement, task, b, x);
    substitution_solve(&solver->substitution, task, b, x);
    return 0;
}

/* Within the memory that it was created with. */
static void set_problem(LinpackSolver *solver, const Problem *problem) {
    Layout *layout = &solver->factors.layout;
    solver->problem = solver->refinement.problem = problem;
    layout->size = problem->size;
    solver->factors.matrix.rows = solver->refinement.a.rows = layout_count(layout, layout->rows);
    solver->factors.matrix.columns = solver->refinement.a.columns =
        layout_count(layout, layout->columns);
}

void linpack_solver_warm_up(LinpackSolver *solver, Task *task) {
    const Problem *problem = solver->problem;
    const Layout *layout = &solver->factors.layout;
    if (task->settings->device == DEVICE_CPU)
        return;
    const int blocks = 3 + (int)fmax(layout->rows.ranks, layout->columns.ranks);
    const Problem small = {(int)fmin(problem->size, blocks * layout->block), .b = problem->b};
    AUTO_FREE double *x = memory_zeroed((size_t)small.size, sizeof *x);
    set_problem(solver, &small);
    linpack_solver_load(solver, task);
    linpack_solver_factor(solver, task);
    linpack_solver_solve(solver, task, small.b, x);
    processor_take_work(&solver->factors.processor);
    set_problem(solver, problem);
}
