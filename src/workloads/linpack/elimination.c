/* An event loop: it polls the messages, and then takes the most urgent action that is ready. */
#include "workloads/linpack/elimination.h"

#include "base/clock.h"
#include "base/memory.h"
#include "workloads/linpack/strips.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* A CPU makes its products in parts, so that the next panel need not wait long for its turn. */
#define PART_SECONDS 0.02
/* After so long with nothing to do, the rank sleeps between looks. */
#define SPIN_SECONDS 1e-3

enum { NARROWEST_STRIP = 384 };

/* Steps before this one are complete, and so are this one's columns before `column`. */
typedef struct {
    int step, column;
} Cursor;

struct Elimination {
    Factors *factors;
    Steps steps;
    Strips urgent, bulk;
    int next_panel;          /* of this rank's own, to be fetched */
    int urgent_strips;       /* the count that the urgent lane must have updated before that */
    Cursor started, updated; /* on the bulk lane */
    int part_rows;           /* of a CPU's products */
    GpuEvent last_queued[LANE_COPY];
};

Elimination *elimination_create(Factors *factors) {
    Elimination *all = memory_zeroed(1, sizeof *all);
    all->factors = factors;
    steps_create(&all->steps, factors);
    strips_create(&all->urgent, &all->steps, LANE_URGENT, 1);
    strips_create(&all->bulk, &all->steps, LANE_BULK, MOST_STRIPS);
    for (size_t lane = 0; lane < LENGTH(all->last_queued); lane++)
        all->last_queued[lane] = processor_create_event(&factors->processor);
    return all;
}

void elimination_destroy(Elimination *elimination) {
    if (!elimination)
        return;
    for (size_t lane = 0; lane < LENGTH(elimination->last_queued); lane++)
        processor_destroy_event(&elimination->factors->processor, elimination->last_queued[lane]);
    strips_destroy(&elimination->urgent);
    strips_destroy(&elimination->bulk);
    steps_destroy(&elimination->steps);
    free(elimination);
}

static int column_of(const Elimination *all, int block) {
    const Layout *layout = &all->factors->layout;
    return layout_before(layout, layout->columns, block);
}

/* The bulk lane leaves the next panel to the urgent one. */
static Cursor start_of_step(const Elimination *all, int step) {
    return (Cursor){step, column_of(all, step + 2)};
}

static bool is_past(Cursor cursor, int step, int column) {
    return cursor.step > step || (cursor.step == step && cursor.column >= column);
}

static bool poll_messages(void *context) {
    Elimination *all = context;
    bool moved = steps_poll(&all->steps);
    moved |= strips_poll(&all->urgent);
    return strips_poll(&all->bulk) || moved;
}

static bool is_sending(const Elimination *all) {
    return steps_are_sending(&all->steps) || strips_are_sending(&all->urgent) ||
           strips_are_sending(&all->bulk);
}

/* Where rows of U travel, even the last steps get three strips, so that one can be on its way. */
static int strip_width(const Elimination *all, int step) {
    const Layout *layout = &all->factors->layout;
    const int third =
        (int)fmax((all->factors->matrix.columns - column_of(all, step + 2)) / 3.0, NARROWEST_STRIP);
    return layout->rows.ranks == 1 || third >= layout->strip
               ? layout->strip
               : (third + layout->block - 1) / layout->block * layout->block;
}

static bool start_bulk_strip(Elimination *all) {
    const Cursor next = all->started;
    const int left = all->factors->matrix.columns - next.column;
    const int most = strip_width(all, next.step), width = left < most ? left : most;
    if (next.step >= all->steps.with_head || !strips_have_room(&all->bulk) ||
        !is_past(all->updated, next.step - 1, next.column + width))
        return false;
    strips_start(&all->bulk, (Columns){steps_at(&all->steps, next.step), next.column, width,
                                       .is_first = next.column == column_of(all, next.step + 2),
                                       .is_last = width == left});
    all->started = width == left ? start_of_step(all, next.step + 1)
                                 : (Cursor){next.step, next.column + width};
    return true;
}

static bool advance_bulk(Elimination *all) {
    const int before = all->bulk.updated;
    if (!strips_advance(&all->bulk, all->part_rows))
        return false;
    if (all->bulk.updated == before)
        return true;
    const Columns columns = all->bulk.last_updated;
    if (columns.is_first)
        processor_record(&all->factors->processor, LANE_BULK, columns.step->first_strip_done);
    if (columns.is_last)
        steps_finish(&all->steps, columns.step);
    all->updated = columns.is_last ? start_of_step(all, columns.step->number + 1)
                                   : (Cursor){columns.step->number, columns.first + columns.width};
    return true;
}

/* While the host factors a panel, a GPU is kept fed. */
static void meanwhile(void *context) {
    Elimination *all = context;
    poll_messages(all);
    if (all->factors->processor.gpu && !start_bulk_strip(all))
        advance_bulk(all);
}

/* The panel lacks only the last step's update; the one before was the first strip of its step. */
static bool start_urgent_strip(Elimination *all) {
    const int panel = all->next_panel, first = column_of(all, panel),
              end = column_of(all, panel + 1);
    if (all->urgent.started == all->urgent_strips || panel > all->steps.with_head ||
        !strips_have_room(&all->urgent) || !is_past(all->updated, panel - 2, end))
        return false;
    if (panel >= 2)
        processor_follow(&all->factors->processor, LANE_URGENT,
                         steps_at(&all->steps, panel - 2)->first_strip_done);
    strips_start(&all->urgent,
                 (Columns){steps_at(&all->steps, panel - 1), first, .width = end - first});
    return true;
}

static bool advance_urgent(Elimination *all) {
    if (all->next_panel >= layout_steps(&all->factors->layout))
        return false;
    if (all->urgent.updated < all->urgent_strips)
        return start_urgent_strip(all) || strips_advance(&all->urgent, INT_MAX);
    if (all->next_panel >= all->steps.opened)
        return false;
    steps_fetch_panel(&all->steps, all->next_panel);
    all->next_panel += all->factors->layout.columns.ranks;
    all->urgent_strips++;
    return true;
}

/* A CPU's parts are sized by how long the last took. */
static bool advance_bulk_on_cpu(Elimination *all, Task *task) {
    const double start = clock_now();
    if (!advance_bulk(all))
        return false;
    if (task->ranks > 1 && all->bulk.rows_updated > 0) {
        const double rows = all->part_rows * fmin(PART_SECONDS / (clock_now() - start), 2);
        all->part_rows = 96 * (int)fmin(fmax(rows / 96 + 0.5, 4), 64);
    }
    return true;
}

static bool has_gpu_work(Elimination *all) {
    Processor *processor = &all->factors->processor;
    return !processor_has_reached(processor, all->last_queued[LANE_URGENT]) ||
           !processor_has_reached(processor, all->last_queued[LANE_BULK]);
}

static void mark_queued(Elimination *all) {
    for (Lane lane = 0; lane < LENGTH(all->last_queued); lane++)
        processor_record(&all->factors->processor, lane, all->last_queued[lane]);
}

static bool compute(Elimination *all, Task *task) {
    double waited = 0;
    const bool advanced =
        steps_open_next(&all->steps, all->updated.step) || steps_take_arrivals(&all->steps) ||
        steps_send_panel(&all->steps, meanwhile, all, &waited) || advance_urgent(all) ||
        start_bulk_strip(all) || (task->gpu ? advance_bulk(all) : advance_bulk_on_cpu(all, task));
    if (advanced && task->ranks > 1)
        mark_queued(all);
    if (waited > 0 && !has_gpu_work(all))
        task->seconds.mpi += waited;
    return advanced;
}

static void restart(Elimination *all, const Task *task) {
    steps_restart(&all->steps);
    strips_restart(&all->urgent);
    strips_restart(&all->bulk);
    all->next_panel = all->factors->layout.columns.own;
    all->urgent_strips = all->next_panel > 0;
    all->started = all->updated = start_of_step(all, 0);
    all->part_rows = task->gpu || task->ranks == 1 ? INT_MAX : 384;
    mark_queued(all);
}

void elimination_run(Elimination *elimination, Task *task, double part) {
    Elimination *all = elimination;
    Processor *processor = &all->factors->processor;
    const int steps = layout_steps(&all->factors->layout);
    restart(all, task);
    if (!task->gpu && task->ranks > 1)
        processor->poller = poller_start(poll_messages, all);
    for (double active = clock_now();
         processor->ok && (all->updated.step < steps || is_sending(all));) {
        const double start = clock_now(), counted = task->seconds.mpi;
        const bool moved = poll_messages(all);
        const double polled = clock_now();
        const bool advanced = compute(all, task);
        if (moved || advanced)
            active = clock_now();
        else if (start - active > SPIN_SECONDS)
            clock_sleep(20e-6);
        if (task->ranks > 1 && !has_gpu_work(all))
            task->seconds.mpi =
                advanced ? task->seconds.mpi + polled - start : counted + clock_now() - start;
        task->progress(task, part * (1 - pow(1 - (double)all->updated.step / steps, 3)));
    }
    poller_stop(processor->poller);
    processor->poller = NULL;
    processor_wait(processor, LANE_BULK);
}
