/* Halving the columns over and over puts most of the work into products. */
#include "workloads/linpack/panel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "workloads/openblas/lu.h"
#include "workloads/precision.h"

#include <float.h>
#include <math.h>

enum { LEAF_COLUMNS = 8 };

/* After so long, the others may well be waiting for this very core. */
#define SPIN_SECONDS 0.5e-3

/* A rank's best row for one column. */
typedef struct {
    double size; /* negative if it has no row left */
    int64_t row;
    double elements[]; /* as many as the panel is wide, and floats in single precision */
} Candidate;

typedef struct {
    PanelWork work;
    int retired; /* of this rank's rows */
    char *candidates;
    size_t candidate_bytes;
    MPI_Request *requests;
    double waited;
} Panel;

static Candidate *candidate_of(const Panel *panel, int place) {
    return (Candidate *)(void *)(panel->candidates + (size_t)place * panel->candidate_bytes);
}

static double get(Matrix matrix, int row, int column) {
    return real_get(matrix_address(matrix), (int64_t)row * matrix.stride + column, matrix.single);
}

static void set(Matrix matrix, int row, int column, double value) {
    real_set(matrix_address(matrix), (int64_t)row * matrix.stride + column, matrix.single, value);
}

/* The rows that are still active, of some columns. */
static Matrix active(const Panel *panel, int first, int count) {
    const Matrix columns = panel->work.columns;
    return matrix_part(columns, first, panel->retired, count, columns.columns - panel->retired);
}

static void propose(const Panel *panel, int column, Candidate *candidate) {
    const Matrix columns = panel->work.columns, choices = active(panel, column, 1);
    candidate->size = -1;
    if (matrix_is_empty(choices))
        return;
    const int row = panel->retired + openblas_find_largest(choices);
    const double size = fabs(get(columns, column, row));
    *candidate = (Candidate){isnan(size) ? INFINITY : size, row};
    for (int i = 0; i < columns.rows; i++)
        real_set(candidate->elements, i, columns.single, get(columns, i, row));
}

/* Each sends to all, which takes one trip over the network where a tree would take several. */
static void exchange_candidates(Panel *panel) {
    const GridLine *line = panel->work.line;
    const int bytes = (int)panel->candidate_bytes;
    int count = 0;
    for (int hop = 1; hop < line->axis.ranks; hop++) {
        const int peer = (line->axis.own + hop) % line->axis.ranks;
        MPI_Irecv(candidate_of(panel, peer), bytes, MPI_BYTE, peer, PANEL_TAG, line->ranks,
                  &panel->requests[count++]);
        MPI_Isend(candidate_of(panel, line->axis.own), bytes, MPI_BYTE, peer, PANEL_TAG,
                  line->ranks, &panel->requests[count++]);
    }
    if (count == 0)
        return;
    const double start = clock_now();
    for (int done, tries = 1;
         MPI_Testall(count, panel->requests, &done, MPI_STATUSES_IGNORE), !done; tries++)
        if (tries % 32 == 0) {
            panel->work.meanwhile(panel->work.context);
            if (clock_now() - start > SPIN_SECONDS)
                clock_sleep(20e-6);
        }
    panel->waited += clock_now() - start;
}

static void take_pivot(Panel *panel, int column) {
    const PanelWork *work = &panel->work;
    const Axis axis = work->line->axis;
    propose(panel, column, candidate_of(panel, axis.own));
    exchange_candidates(panel);
    int owner = 0;
    for (int place = 1; place < axis.ranks; place++)
        owner = candidate_of(panel, place)->size > candidate_of(panel, owner)->size ? place : owner;
    const Candidate *pivot = candidate_of(panel, owner);
    work->pivots.rows[column] = (int)pivot->row + 1;
    work->pivots.owners[column] = owner;
    for (int i = 0; i < work->columns.rows; i++)
        set(work->factors, i, column, real_get(pivot->elements, i, work->factors.single));
    if (owner != axis.own)
        return;
    /* The pivot's row lives on in `factors`, so half of the swap is enough. */
    for (int i = 0; i < work->columns.rows; i++)
        set(work->columns, i, (int)pivot->row, get(work->columns, i, panel->retired));
    panel->retired++;
}

static void divide(Matrix row, double pivot) {
    if (fabs(pivot) >= (row.single ? FLT_MIN : DBL_MIN)) {
        openblas_scale(row, 1 / pivot);
        return;
    }
    for (int i = 0; i < row.columns; i++) /* the reciprocal would overflow */
        set(row, 0, i, get(row, 0, i) / pivot);
}

/* Crout's order: each column is brought up to date only when its turn comes. */
static void factor_leaf(Panel *panel, int first, int end) {
    const Matrix factors = panel->work.factors;
    for (int column = first; column < end; column++) {
        const Matrix earlier = active(panel, first, column - first);
        if (!matrix_is_empty(earlier))
            openblas_subtract_rows(
                earlier, matrix_address(matrix_part(factors, column, first, 1, earlier.rows)),
                matrix_address(active(panel, column, 1)));
        take_pivot(panel, column);
        for (int later = column + 1; later < end; later++) {
            double element = get(factors, later, column);
            for (int i = first; i < column; i++)
                element -= get(factors, i, column) * get(factors, later, i);
            set(factors, later, column, element);
        }
        const double pivot = get(factors, column, column);
        if (pivot != 0)
            divide(active(panel, column, 1), pivot);
        else if (!*panel->work.pivots.zero)
            *panel->work.pivots.zero = column + 1;
    }
    panel->work.meanwhile(panel->work.context);
}

static void factor_columns(Panel *panel, int first, int end) {
    if (end - first <= LEAF_COLUMNS) {
        factor_leaf(panel, first, end);
        return;
    }
    const int left = ((end - first) / 2 + LEAF_COLUMNS - 1) / LEAF_COLUMNS * LEAF_COLUMNS;
    const int middle = first + left, right = end - middle;
    const Matrix factors = panel->work.factors,
                 upper = matrix_part(factors, middle, first, right, left);
    factor_columns(panel, first, middle);
    openblas_solve_lower(matrix_part(factors, first, first, left, left), upper, true);
    if (!matrix_is_empty(active(panel, middle, right)))
        openblas_subtract_product(active(panel, middle, right), upper, false,
                                  active(panel, first, left));
    factor_columns(panel, middle, end);
}

double panel_factor(const PanelWork *work) {
    const size_t ranks = (size_t)work->line->axis.ranks;
    const size_t row_bytes = (size_t)work->columns.rows * matrix_element_size(work->columns);
    const size_t candidate_bytes = sizeof(Candidate) + (row_bytes + 7) / 8 * 8;
    AUTO_FREE char *candidates = memory_zeroed(ranks, candidate_bytes);
    AUTO_FREE MPI_Request *requests = memory_zeroed(2 * ranks, sizeof(MPI_Request));
    Panel panel = {*work, .candidates = candidates, .candidate_bytes = candidate_bytes,
                   .requests = requests};
    *work->pivots.zero = 0;
    factor_columns(&panel, 0, work->columns.rows);
    return panel.waited;
}
