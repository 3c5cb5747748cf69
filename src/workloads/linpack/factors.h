/* A rank's part of the matrix, which becomes its part of L and U. */
#pragma once

#include "workloads/linpack/broadcast.h"
#include "workloads/linpack/processor.h"

typedef struct {
    Layout layout;
    Processor processor;
    GridLine row, column;
    Matrix matrix;
    /* Where L and U meet in each of this rank's panels, as getrf leaves it. Row i is column i. */
    Matrix diagonal;

    /* The rows that each step retired on this rank are from tops[step] up to tops[step + 1]. Later
     * swaps leave a panel's part of L as it was. */
    int *tops;
    int *pivot_owners, *pivot_rows; /* for each column: the grid's row, and the local row there */
    int zero_pivot;                 /* the first column that had one, or NONE */
} Factors;

static inline Matrix factors_diagonal(const Factors *factors, int step) {
    const Layout *layout = &factors->layout;
    const int width = layout_panel_width(layout, step);
    return matrix_part(factors->diagonal, layout_before(layout, layout->columns, step), 0, width,
                       width);
}

/* Some rows of one of this rank's panels. */
static inline Matrix factors_in_panel(const Factors *factors, int step, int first, int end) {
    const Layout *layout = &factors->layout;
    return matrix_part(factors->matrix, first, layout_before(layout, layout->columns, step),
                       end - first, layout_panel_width(layout, step));
}
