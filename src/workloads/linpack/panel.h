/* Factors a panel on the host, among the ranks of one column of the grid.
 *
 * No row ever leaves its rank. A rank that holds a pivot swaps it with its own first row that is
 * still active, and that row then retires. */
#pragma once

#include "gpu/matrix.h"
#include "workloads/linpack/broadcast.h"

/* Where a panel's pivots were, laid out so that LAPACK's getrf can fill in the first two. */
typedef struct {
    int *zero;   /* the first column, from 1, whose pivot was 0; otherwise 0 */
    int *rows;   /* for each column: among its rank's rows that were active at first, from 1 */
    int *owners; /* that rank's row of the grid */
} Pivots;

typedef struct {
    Matrix columns; /* a row of it holds this rank's active part of one column */
    Matrix factors; /* gets the pivots' rows, by columns: the same on all these ranks */
    Pivots pivots;
    const GridLine *line;
    /* Called often, so that other work can go on. */
    void (*meanwhile)(void *context);
    void *context;
} PanelWork;

enum { PANEL_TAG = 0 };

/* Collective. Returns the seconds that it waited for the others. */
double panel_factor(const PanelWork *work);
