/* The panels of the few steps that are under way: each is factored here or received, and then made
 * ready for the updates. */
#pragma once

#include "workloads/linpack/factors.h"

/* With three, the next panel can be factored and sent while two steps' updates are unfinished. */
enum { STEPS_UNDER_WAY = 3 };

/* A step's lists of RowMove. Its pivots' rows are gathered in the order of their owners, rows that
 * they displace fill their places, all ranks' are put in the order of the pivots, and when they
 * have become U, this rank's own are stored. */
typedef enum { MOVES_GATHER, MOVES_FILL, MOVES_ORDER, MOVES_STORE, MOVE_LISTS } MoveList;

typedef struct {
    int number, width;
    int top, retired, fills; /* of this rank's rows: the first active one, and counts */
    int *firsts;             /* for each row of the grid, and one more: its first gathered row */

    GpuArray head;  /* the diagonal block and the pivots */
    GpuArray lower; /* L, transposed: for every row that was active */
    GpuArray moves;
    size_t shift, uploaded; /* in bytes: L lies further on in the GPU's copy, to be aligned */
    Broadcast head_message, lower_message;
    GpuEvent fetched, has_head, has_lower, first_strip_done, done;
} Step;

/* Each count is of the steps that have come so far. */
typedef struct {
    Factors *factors;
    Step slots[STEPS_UNDER_WAY];
    int opened, with_head, with_lower;
    int fetching;  /* the step whose panel is on its way to be factored, or NONE */
    int *origins;  /* for each row, where it was before a panel's swaps */
    void *scratch; /* for a panel, where the CPU does not cache pinned memory */
} Steps;

static inline Step *steps_at(Steps *steps, int number) {
    return &steps->slots[number % STEPS_UNDER_WAY];
}

void steps_create(Steps *steps, Factors *factors);
void steps_destroy(Steps *steps);
void steps_restart(Steps *steps);

/* Those that return a bool never wait, and say whether they did anything. */

/* `finished` steps have had all their work queued. */
bool steps_open_next(Steps *steps, int finished);
bool steps_poll(Steps *steps);
bool steps_take_arrivals(Steps *steps);

/* For an open step whose panel is this rank's, once its last update is queued on the urgent lane.
 */
void steps_fetch_panel(Steps *steps, int number);
/* Then this factors it, unless the GPU has, and sends it. See PanelWork for the rest. */
bool steps_send_panel(Steps *steps, void (*meanwhile)(void *), void *context, double *waited);

/* After a step's last update, on the bulk lane. */
void steps_finish(Steps *steps, Step *step);

bool steps_are_sending(const Steps *steps);

Matrix step_diagonal(const Steps *steps, const Step *step);
Matrix step_lower(const Steps *steps, const Step *step); /* for the rows that stay active */
GpuPointer step_moves(const Step *step, MoveList list);
