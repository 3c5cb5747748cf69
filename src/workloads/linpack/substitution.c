/* Each rank keeps its own part of the sums, and only a block's are added up, when its turn comes.
 */
#include "workloads/linpack/substitution.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"
#include "workloads/precision.h"

#include <stdlib.h>
#include <string.h>

static size_t aligned_bytes(int count, bool single) {
    return ((size_t)count * real_size(single) + 127) / 128 * 128;
}

void substitution_create(Substitution *substitution, Factors *factors) {
    const Matrix matrix = factors->matrix;
    *substitution = (Substitution){
        .factors = factors,
        .partial = memory_zeroed((size_t)matrix.rows + 1, sizeof(double)),
        .block = memory_zeroed((size_t)factors->layout.block, sizeof(double)),
    };
    processor_allocate(&factors->processor, &substitution->vector,
                       aligned_bytes(matrix.columns, false) + aligned_bytes(matrix.rows, false),
                       GPU_MIRRORED);
}

void substitution_destroy(Substitution *substitution) {
    processor_release(&substitution->factors->processor, &substitution->vector);
    free(substitution->partial);
    free(substitution->block);
}

/* Multiplies by the start of `vector`, which is on the processor. Returns the product, on the host.
 */
static const void *multiply(Substitution *substitution, Matrix a) {
    Processor *processor = &substitution->factors->processor;
    const GpuArray *vector = &substitution->vector;
    const size_t before = aligned_bytes(a.columns, a.single);
    processor_multiply_vector(processor, a, vector->device, gpu_advance(vector->device, before));
    processor_download(processor, LANE_URGENT, vector->host, vector->device,
                       before + (size_t)a.rows * real_size(a.single));
    processor_wait(processor, LANE_URGENT);
    return vector->host + before;
}

static void upload(Substitution *substitution, int count, bool single) {
    const GpuArray *vector = &substitution->vector;
    processor_upload(&substitution->factors->processor, LANE_URGENT, vector->device, vector->host,
                     (size_t)count * real_size(single));
}

/* On the panel's ranks: solves for `block`, and takes it out of the rows that are still to come. */
static void solve_block(Substitution *substitution, int step, bool is_lower, double *solution) {
    Factors *factors = substitution->factors;
    const int first = is_lower ? factors->tops[step + 1] : 0;
    const Matrix rest = factors_in_panel(factors, step, first,
                                         is_lower ? factors->matrix.rows : factors->tops[step]);
    void *vector = substitution->vector.host;
    for (int i = 0; i < rest.columns; i++)
        real_set(vector, i, rest.single, substitution->block[i]);
    upload(substitution, rest.columns, rest.single);
    processor_solve_vector(&factors->processor, factors_diagonal(factors, step), is_lower,
                           substitution->vector.device);
    const void *product = multiply(substitution, rest);
    double *partial = substitution->partial + first;
    for (int row = 0; row < rest.rows; row++)
        partial[row] -= real_get(product, row, rest.single);
    for (int i = 0; i < rest.columns && factors->layout.rows.own == 0; i++)
        solution[i] = real_get(vector, i, rest.single);
}

/* Only one rank has each block of `solution`, and the others have zeros there. */
static void take_step(Substitution *substitution, Task *task, int step, bool is_lower,
                      double *solution) {
    const Factors *factors = substitution->factors;
    const Layout *layout = &factors->layout;
    const int first = step * layout->block, width = layout_panel_width(layout, step);
    double *partial = substitution->partial;
    for (int i = 0, next = factors->tops[step]; i < width; i++) {
        substitution->block[i] = solution[first + i];
        if (factors->pivot_owners[first + i] != layout->rows.own)
            continue;
        const int row = is_lower ? factors->pivot_rows[first + i] : next;
        substitution->block[i] += partial[row];
        partial[row] = partial[next];
        partial[next++] = 0;
    }
    team_sum(task, substitution->block, width);
    if (layout_owns_panel(layout, step))
        solve_block(substitution, step, is_lower, solution + first);
}

void substitution_solve(Substitution *substitution, Task *task, const double *b, double *x) {
    const Factors *factors = substitution->factors;
    const Layout *layout = &factors->layout;
    for (int row = 0; row < factors->matrix.rows; row++)
        substitution->partial[row] =
            layout->columns.own == 0 ? b[layout_global(layout, layout->rows, row)] : 0;
    memset(x, 0, (size_t)layout->size * sizeof *x);
    for (int step = 0; step < layout_steps(layout) && factors->processor.ok; step++)
        take_step(substitution, task, step, true, x);
    for (int step = layout_steps(layout) - 1; step >= 0 && factors->processor.ok; step--)
        take_step(substitution, task, step, false, x);
    if (factors->processor.ok)
        team_sum(task, x, layout->size);
}

void substitution_multiply(Substitution *substitution, Task *task, Matrix a, const double *x,
                           double *y) {
    const Factors *factors = substitution->factors;
    const Layout *layout = &factors->layout;
    for (int column = 0; column < a.columns; column++)
        real_set(substitution->vector.host, column, false,
                 x[layout_global(layout, layout->columns, column)]);
    upload(substitution, a.columns, false);
    const double *product = multiply(substitution, a);
    memset(y, 0, (size_t)layout->size * sizeof *y);
    for (int row = 0; row < a.rows && a.columns > 0; row++)
        y[layout_global(layout, layout->rows, row)] = product[row];
    if (factors->processor.ok)
        team_sum(task, y, layout->size);
}
