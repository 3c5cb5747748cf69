#include "workloads/linpack/strips.h"

#include "base/memory.h"
#include "workloads/linpack/panel.h"

#include <stdlib.h>

static Axis grid_rows(const Strips *strips) {
    return strips->steps->factors->layout.rows;
}

static Processor *processor_of(const Strips *strips) {
    return &strips->steps->factors->processor;
}

static int aligned(int width) {
    return (width + 15) / 16 * 16;
}

/* As many rows as the strip's panel is wide. */
static Matrix rows_in(const Strips *strips, const Strip *strip, const GpuArray *array) {
    const Columns *columns = &strip->columns;
    return (Matrix){array->device, columns->step->width, columns->width, aligned(columns->width),
                    strips->steps->factors->matrix.single};
}

static Matrix upper_of(const Strips *strips, const Strip *strip) {
    return rows_in(strips, strip, grid_rows(strips).ranks > 1 ? &strips->upper : &strip->gathered);
}

static Matrix in_matrix(const Strips *strips, const Strip *strip) {
    const Matrix matrix = strips->steps->factors->matrix;
    return matrix_part(matrix, 0, strip->columns.first, matrix.rows, strip->columns.width);
}

/* The bytes of the gathered rows that come from one row of the grid. */
static Range part_from(const Strips *strips, const Strip *strip, int place) {
    const Matrix rows = rows_in(strips, strip, &strip->gathered);
    const int64_t row_bytes = rows.stride * (int64_t)matrix_element_size(rows);
    const int *firsts = strip->columns.step->firsts;
    return (Range){firsts[place] * row_bytes, firsts[place + 1] * row_bytes};
}

void strips_create(Strips *strips, Steps *steps, Lane lane, int depth) {
    const Factors *factors = steps->factors;
    const bool is_shared = factors->layout.rows.ranks > 1;
    const int width = linpack_widest_strip(&factors->layout, lane);
    const size_t bytes = (size_t)factors->layout.block * (size_t)aligned(width) *
                         matrix_element_size(factors->matrix);
    *strips = (Strips){steps, lane, .depth = is_shared ? depth : 1};
    for (Strip *strip = strips->strips; strip < strips->strips + strips->depth; strip++) {
        processor_allocate(processor_of(strips), &strip->gathered, bytes,
                           is_shared ? GPU_MIRRORED : GPU_ON_DEVICE);
        strip->is_gathered = processor_create_event(processor_of(strips));
        strip->messages = memory_zeroed((size_t)grid_rows(strips).ranks, sizeof(Broadcast));
    }
    if (is_shared)
        processor_allocate(processor_of(strips), &strips->upper, bytes, GPU_ON_DEVICE);
}

void strips_destroy(Strips *strips) {
    for (Strip *strip = strips->strips; strip < strips->strips + strips->depth; strip++) {
        processor_release(processor_of(strips), &strip->gathered);
        processor_destroy_event(processor_of(strips), strip->is_gathered);
        for (int place = 0; place < grid_rows(strips).ranks; place++)
            broadcast_free(&strip->messages[place]);
        free(strip->messages);
    }
    processor_release(processor_of(strips), &strips->upper);
}

void strips_restart(Strips *strips) {
    strips->started = strips->sent = strips->solved = strips->updated = strips->rows_updated = 0;
}

static bool all_messages(const Strips *strips, int number, bool (*holds)(const Broadcast *)) {
    for (int place = 0; place < grid_rows(strips).ranks; place++)
        if (!holds(&strips->strips[number % strips->depth].messages[place]))
            return false;
    return true;
}

bool strips_have_room(const Strips *strips) {
    return strips->started - strips->updated < strips->depth &&
           all_messages(strips, strips->started, broadcast_is_complete);
}

void strips_start(Strips *strips, Columns columns) {
    Processor *processor = processor_of(strips);
    Strip *strip = &strips->strips[strips->started++ % strips->depth];
    const Step *step = columns.step;
    strip->columns = columns;
    const Matrix matrix = in_matrix(strips, strip);
    processor_follow(processor, strips->lane, step->has_head);
    processor_copy_rows(processor, strips->lane, rows_in(strips, strip, &strip->gathered), matrix,
                        step_moves(step, MOVES_GATHER), step->retired);
    if (grid_rows(strips).ranks > 1) {
        const Range own = part_from(strips, strip, grid_rows(strips).own);
        processor_download(processor, strips->lane, strip->gathered.host + own.begin,
                           gpu_advance(strip->gathered.device, (size_t)own.begin),
                           (size_t)range_length(own));
        processor_record(processor, strips->lane, strip->is_gathered);
    } else {
        strips->sent++;
    }
    processor_copy_rows(processor, strips->lane, matrix, matrix, step_moves(step, MOVES_FILL),
                        step->fills);
}

static bool send_next(Strips *strips) {
    Strip *strip = &strips->strips[strips->sent % strips->depth];
    if (strips->sent == strips->started ||
        !processor_has_reached(processor_of(strips), strip->is_gathered))
        return false;
    const int places = grid_rows(strips).ranks,
              slot = (int)strips->lane * MOST_STRIPS + strips->sent++ % strips->depth;
    for (int place = 0; place < places; place++) {
        const Range part = part_from(strips, strip, place);
        broadcast_start(&strip->messages[place], &strips->steps->factors->column, place,
                        PANEL_TAG + 1 + slot * places + place, strip->gathered.host + part.begin,
                        (size_t)range_length(part));
    }
    return true;
}

bool strips_poll(Strips *strips) {
    bool moved = send_next(strips);
    for (Strip *strip = strips->strips; strip < strips->strips + strips->depth; strip++)
        for (int place = 0; place < grid_rows(strips).ranks; place++)
            moved |= broadcast_poll(&strip->messages[place]);
    return moved;
}

bool strips_are_sending(const Strips *strips) {
    for (const Strip *strip = strips->strips; strip < strips->strips + strips->depth; strip++)
        for (int place = 0; place < grid_rows(strips).ranks; place++)
            if (broadcast_is_sending(&strip->messages[place]))
                return true;
    return false;
}

static void solve_for_upper(Strips *strips, const Strip *strip) {
    Processor *processor = processor_of(strips);
    const Step *step = strip->columns.step;
    const Axis axis = grid_rows(strips);
    const Matrix upper = upper_of(strips, strip);
    for (int place = 0; place < axis.ranks; place++) {
        const Range part = part_from(strips, strip, place);
        if (place != axis.own)
            processor_upload(processor, strips->lane,
                             gpu_advance(strip->gathered.device, (size_t)part.begin),
                             strip->gathered.host + part.begin, (size_t)range_length(part));
    }
    if (axis.ranks > 1)
        processor_copy_rows(processor, strips->lane, upper,
                            rows_in(strips, strip, &strip->gathered), step_moves(step, MOVES_ORDER),
                            step->width);
    processor_solve_lower(processor, strips->lane, step_diagonal(strips->steps, step), upper);
    processor_copy_rows(processor, strips->lane, in_matrix(strips, strip), upper,
                        step_moves(step, MOVES_STORE), step->retired);
    strips->solved++;
}

static void update(Strips *strips, const Strip *strip, int most_rows) {
    const Step *step = strip->columns.step;
    const Matrix lower = step_lower(strips->steps, step);
    const int first = strips->rows_updated, left = lower.columns - first;
    const int rows = left - left / 4 > most_rows ? most_rows : left;
    processor_follow(processor_of(strips), strips->lane, step->has_lower);
    processor_subtract_product(
        processor_of(strips), strips->lane,
        matrix_part(in_matrix(strips, strip), step->top + step->retired + first, 0, rows,
                    strip->columns.width),
        matrix_part(lower, 0, first, step->width, rows), upper_of(strips, strip));
    strips->rows_updated = rows < left ? first + rows : 0;
    if (rows < left)
        return;
    strips->updated++;
    strips->last_updated = strip->columns;
}

bool strips_advance(Strips *strips, int most_rows) {
    const Strip *strip = &strips->strips[strips->updated % strips->depth];
    if (strips->updated == strips->sent ||
        !all_messages(strips, strips->updated, broadcast_has_arrived))
        return false;
    if (strips->solved == strips->updated)
        solve_for_upper(strips, strip);
    else if (strip->columns.step->number < strips->steps->with_lower)
        update(strips, strip, most_rows);
    else
        return false;
    return true;
}
