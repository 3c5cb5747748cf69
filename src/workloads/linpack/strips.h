/* Brings columns up to date with a step, a strip at a time. The pivots' rows are gathered, shared
 * along the grid's column and solved for U, whose product with L is then subtracted. Several strips
 * are under way, so that one's rows travel during another's product. */
#pragma once

#include "workloads/linpack/steps.h"

enum { MOST_STRIPS = 4 };

typedef struct {
    Step *step;
    int first, width;       /* of this rank's columns */
    bool is_first, is_last; /* of its step */
} Columns;

typedef struct {
    Columns columns;
    GpuArray gathered;
    GpuEvent is_gathered;
    Broadcast *messages; /* one from each row of the grid */
} Strip;

/* Each count is of the strips that have come so far. */
typedef struct {
    Steps *steps;
    Lane lane;
    int depth;
    Strip strips[MOST_STRIPS];
    GpuArray upper; /* on a grid of one row, the gathered rows are in order already */
    int started, sent, solved, updated;
    int rows_updated; /* of the next strip */
    Columns last_updated;
} Strips;

void strips_create(Strips *strips, Steps *steps, Lane lane, int depth);
void strips_destroy(Strips *strips);
void strips_restart(Strips *strips);

/* Those that return a bool, but for the first, never wait, and say whether they did anything. */
bool strips_have_room(const Strips *strips);
/* For a step that has its head, and columns whose earlier updates are queued before it. */
void strips_start(Strips *strips, Columns columns);
bool strips_poll(Strips *strips);
/* Takes the oldest strip a stage further. The product is made for at most so many rows. */
bool strips_advance(Strips *strips, int most_rows);

bool strips_are_sending(const Strips *strips);
