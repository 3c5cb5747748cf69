#include "workloads/linpack/steps.h"

#include "base/memory.h"
#include "workloads/linpack/panel.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 128, UPLOAD_BYTES = 1 << 20 };

static size_t real_bytes(const Steps *steps, size_t count) {
    return count * matrix_element_size(steps->factors->matrix);
}

static size_t diagonal_bytes(const Steps *steps, int width) {
    return real_bytes(steps, (size_t)width * (size_t)width);
}

static size_t head_bytes(const Steps *steps, int width) {
    return diagonal_bytes(steps, width) + (1 + 2 * (size_t)width) * sizeof(int);
}

static size_t lower_bytes(const Steps *steps, int width, int top) {
    const int rows = steps->factors->matrix.rows - top;
    return rows ? real_bytes(steps, (size_t)width * (size_t)layout_stride(rows)) : 0;
}

static size_t moves_bytes(int width) {
    return (size_t)MOVE_LISTS * (size_t)width * sizeof(RowMove);
}

static Pivots pivots_of(const Steps *steps, const Step *step) {
    int *first = (int *)(void *)(step->head.host + diagonal_bytes(steps, step->width));
    return (Pivots){first, first + 1, first + 1 + step->width};
}

static Matrix diagonal_at(const Steps *steps, const Step *step, GpuPointer at) {
    return (Matrix){at, step->width, step->width, step->width, steps->factors->matrix.single};
}

static Matrix columns_at(const Steps *steps, const Step *step, GpuPointer at) {
    const Matrix matrix = steps->factors->matrix;
    const int rows = matrix.rows - step->top;
    return (Matrix){at, step->width, rows, layout_stride(rows), matrix.single};
}

Matrix step_diagonal(const Steps *steps, const Step *step) {
    return diagonal_at(steps, step, step->head.device);
}

Matrix step_lower(const Steps *steps, const Step *step) {
    const Matrix all = columns_at(steps, step, gpu_advance(step->lower.device, step->shift));
    return matrix_part(all, 0, step->retired, step->width, all.columns - step->retired);
}

GpuPointer step_moves(const Step *step, MoveList list) {
    return gpu_advance(step->moves.device, list * (size_t)step->width * sizeof(RowMove));
}

void steps_create(Steps *steps, Factors *factors) {
    Processor *processor = &factors->processor;
    const Layout *layout = &factors->layout;
    *steps = (Steps){.factors = factors,
                     .origins = memory_zeroed((size_t)factors->matrix.rows + 1, sizeof(int))};
    for (int row = 0; row < factors->matrix.rows; row++)
        steps->origins[row] = row;
    const size_t head = head_bytes(steps, layout->block),
                 lower = lower_bytes(steps, layout->block, 0) + ALIGNMENT;
    const bool host_needs_lower = !processor->factors_panels || layout->columns.ranks > 1;
    for (Step *step = steps->slots; step < steps->slots + STEPS_UNDER_WAY; step++) {
        step->firsts = memory_zeroed((size_t)layout->rows.ranks + 1, sizeof(int));
        processor_allocate(processor, &step->head, head, GPU_MIRRORED);
        processor_allocate(processor, &step->lower, lower,
                           host_needs_lower ? GPU_MIRRORED : GPU_ON_DEVICE);
        processor_allocate(processor, &step->moves, moves_bytes(layout->block), GPU_MIRRORED);
        GpuEvent *events[] = {&step->fetched, &step->has_head, &step->has_lower,
                              &step->first_strip_done, &step->done};
        for (size_t i = 0; i < LENGTH(events); i++)
            *events[i] = processor_create_event(processor);
    }
    const GpuInfo *gpu = processor->gpu ? &processor->gpu->info : NULL;
    if (processor->ok && !processor->factors_panels && gpu && gpu->api == GPU_CUDA &&
        gpu->integrated && gpu->capability < 72)
        processor->ok = (steps->scratch = memory_for_data(lower, 1, &processor->error));
}

void steps_destroy(Steps *steps) {
    Processor *processor = &steps->factors->processor;
    for (Step *step = steps->slots; step < steps->slots + STEPS_UNDER_WAY; step++) {
        free(step->firsts);
        processor_release(processor, &step->head);
        processor_release(processor, &step->lower);
        processor_release(processor, &step->moves);
        broadcast_free(&step->head_message);
        broadcast_free(&step->lower_message);
        GpuEvent events[] = {step->fetched, step->has_head, step->has_lower, step->first_strip_done,
                             step->done};
        for (size_t i = 0; i < LENGTH(events); i++)
            processor_destroy_event(processor, events[i]);
    }
    free(steps->origins);
    free(steps->scratch);
}

void steps_restart(Steps *steps) {
    steps->opened = steps->with_head = steps->with_lower = 0;
    steps->fetching = steps->factors->zero_pivot = NONE;
}

static void start_messages(Steps *steps, Step *step) {
    const GridLine *row = &steps->factors->row;
    const int root = step->number % row->axis.ranks, tag = 2 * (step->number % 1024);
    broadcast_start(&step->head_message, row, root, tag, step->head.host,
                    head_bytes(steps, step->width));
    broadcast_start(&step->lower_message, row, root, tag + 1, step->lower.host,
                    lower_bytes(steps, step->width, step->top));
}

static bool is_free(Steps *steps, const Step *step, int finished) {
    return steps->opened < STEPS_UNDER_WAY ||
           (step->number < finished && broadcast_is_complete(&step->head_message) &&
            broadcast_is_complete(&step->lower_message) &&
            processor_has_reached(&steps->factors->processor, step->done));
}

/* It takes the last step's pivots to know how many rows are active. */
bool steps_open_next(Steps *steps, int finished) {
    const Layout *layout = &steps->factors->layout;
    Step *step = steps_at(steps, steps->opened);
    if (steps->opened == layout_steps(layout) || steps->with_head < steps->opened ||
        !is_free(steps, step, finished))
        return false;
    step->number = steps->opened++;
    step->width = layout_panel_width(layout, step->number);
    step->top = steps->factors->tops[step->number];
    step->shift = step->uploaded = 0;
    if (!layout_owns_panel(layout, step->number))
        start_messages(steps, step);
    return true;
}

bool steps_poll(Steps *steps) {
    bool moved = false;
    for (Step *step = steps->slots; step < steps->slots + STEPS_UNDER_WAY; step++) {
        moved |= broadcast_poll(&step->head_message);
        moved |= broadcast_poll(&step->lower_message);
    }
    return moved;
}

bool steps_are_sending(const Steps *steps) {
    for (const Step *step = steps->slots; step < steps->slots + STEPS_UNDER_WAY; step++)
        if (broadcast_is_sending(&step->head_message) || broadcast_is_sending(&step->lower_message))
            return true;
    return false;
}

static void record_pivots(const Steps *steps, Step *step) {
    Factors *factors = steps->factors;
    const Pivots pivots = pivots_of(steps, step);
    const Axis axis = factors->layout.rows;
    const int first = step->number * factors->layout.block;
    if (*pivots.zero > 0 && factors->zero_pivot == NONE)
        factors->zero_pivot = first + *pivots.zero - 1;
    memset(step->firsts, 0, ((size_t)axis.ranks + 1) * sizeof(int));
    step->retired = 0;
    for (int i = 0; i < step->width; i++) {
        const int owner = axis.ranks > 1 ? pivots.owners[i] : 0;
        factors->pivot_owners[first + i] = owner;
        step->firsts[owner + 1]++;
        if (owner != axis.own)
            continue;
        /* cuSOLVER promises nothing about a matrix that has overflowed. */
        const int next = step->top + step->retired++, row = step->top + pivots.rows[i] - 1;
        factors->pivot_rows[first + i] = row >= next && row < factors->matrix.rows ? row : next;
    }
    for (int place = 0; place < axis.ranks; place++)
        step->firsts[place + 1] += step->firsts[place];
    factors->tops[step->number + 1] = step->top + step->retired;
}

/* Swaps must be made one after another, but their result can be reached by independent copies. */
static void list_moves(const Steps *steps, Step *step) {
    const Factors *factors = steps->factors;
    const Axis axis = factors->layout.rows;
    const int first = step->number * factors->layout.block, end = step->top + step->retired;
    const int *owners = factors->pivot_owners + first, *rows = factors->pivot_rows + first;
    RowMove *lists[MOVE_LISTS];
    for (MoveList list = 0; list < MOVE_LISTS; list++)
        lists[list] = (RowMove *)(void *)step->moves.host + list * (size_t)step->width;
    AUTO_FREE int *counts = memory_zeroed((size_t)axis.ranks, sizeof *counts);
    int *origins = steps->origins;
    for (int i = 0; i < step->width; i++) {
        const int count = counts[owners[i]]++, gathered = step->firsts[owners[i]] + count;
        lists[MOVES_ORDER][i] = (RowMove){i, gathered};
        if (owners[i] != axis.own)
            continue;
        lists[MOVES_GATHER][count] = (RowMove){gathered, origins[rows[i]]};
        lists[MOVES_STORE][count] = (RowMove){step->top + count, i};
        origins[rows[i]] = origins[step->top + count];
    }
    step->fills = 0;
    for (int i = 0; i < step->width; i++) {
        if (owners[i] != axis.own)
            continue;
        if (rows[i] >= end && origins[rows[i]] != rows[i])
            lists[MOVES_FILL][step->fills++] = (RowMove){rows[i], origins[rows[i]]};
        origins[rows[i]] = rows[i];
    }
}

static void take_head(Steps *steps, Step *step, bool is_on_gpu) {
    Processor *processor = &steps->factors->processor;
    record_pivots(steps, step);
    list_moves(steps, step);
    if (!is_on_gpu) {
        processor_upload(processor, LANE_COPY, step->head.device, step->head.host,
                         diagonal_bytes(steps, step->width));
        if (processor->gpu)
            step->shift =
                (ALIGNMENT - real_bytes(steps, (size_t)step->retired) % ALIGNMENT) % ALIGNMENT;
    }
    processor_upload(processor, LANE_COPY, step->moves.device, step->moves.host,
                     moves_bytes(step->width));
    processor_record(processor, LANE_COPY, step->has_head);
    steps->with_head++;
}

/* L goes to the GPU while the rest of it is still on its way. */
static bool take_lower(Steps *steps, Step *step) {
    Processor *processor = &steps->factors->processor;
    const Broadcast *message = &step->lower_message;
    const size_t bytes = message->arrived - step->uploaded;
    if (!broadcast_has_arrived(message) && bytes < UPLOAD_BYTES)
        return false;
    if (bytes > 0)
        processor_upload(processor, LANE_COPY,
                         gpu_advance(step->lower.device, step->shift + step->uploaded),
                         step->lower.host + step->uploaded, bytes);
    step->uploaded = message->arrived;
    if (broadcast_has_arrived(message)) {
        processor_record(processor, LANE_COPY, step->has_lower);
        steps->with_lower++;
    }
    return true;
}

bool steps_take_arrivals(Steps *steps) {
    Step *step = steps_at(steps, steps->with_head);
    const bool has_head = steps->with_head < steps->opened &&
                          !layout_owns_panel(&steps->factors->layout, step->number) &&
                          broadcast_has_arrived(&step->head_message);
    if (has_head)
        take_head(steps, step, false);
    return (steps->with_lower < steps->with_head &&
            take_lower(steps, steps_at(steps, steps->with_lower))) ||
           has_head;
}

void steps_fetch_panel(Steps *steps, int number) {
    Factors *factors = steps->factors;
    Processor *processor = &factors->processor;
    Step *step = steps_at(steps, number);
    const Matrix columns = columns_at(steps, step, step->lower.device);
    processor_transpose(processor, LANE_URGENT, columns,
                        factors_in_panel(factors, number, step->top, factors->matrix.rows));
    if (processor->factors_panels) {
        const size_t diagonal = diagonal_bytes(steps, step->width);
        const size_t skipped = factors->layout.columns.ranks > 1 ? 0 : diagonal;
        const GpuPointer zero = gpu_advance(step->head.device, diagonal);
        processor_factor(processor, columns, gpu_advance(zero, sizeof(int)), zero);
        processor_copy_rows(processor, LANE_URGENT, step_diagonal(steps, step),
                            matrix_part(columns, 0, 0, step->width, step->width), (GpuPointer){0},
                            step->width);
        processor_download(processor, LANE_URGENT, step->head.host + skipped,
                           gpu_advance(step->head.device, skipped),
                           head_bytes(steps, step->width) - skipped);
    }
    if (step->lower.host)
        processor_download(processor, LANE_URGENT, step->lower.host, step->lower.device,
                           lower_bytes(steps, step->width, step->top));
    processor_record(processor, LANE_URGENT, step->fetched);
    steps->fetching = number;
}

static double factor_on_host(Steps *steps, Step *step, void (*meanwhile)(void *), void *context) {
    const size_t bytes = lower_bytes(steps, step->width, step->top);
    if (steps->scratch)
        memcpy(steps->scratch, step->lower.host, bytes);
    const double waited = panel_factor(&(PanelWork){
        .columns = columns_at(steps, step,
                              (GpuPointer){steps->scratch ? steps->scratch : step->lower.host, 0}),
        .factors = diagonal_at(steps, step, (GpuPointer){step->head.host, 0}),
        .pivots = pivots_of(steps, step),
        .line = &steps->factors->column,
        .meanwhile = meanwhile,
        .context = context,
    });
    if (steps->scratch)
        memcpy(step->lower.host, steps->scratch, bytes);
    return waited;
}

bool steps_send_panel(Steps *steps, void (*meanwhile)(void *), void *context, double *waited) {
    Processor *processor = &steps->factors->processor;
    if (steps->fetching == NONE ||
        !processor_has_reached(processor, steps_at(steps, steps->fetching)->fetched))
        return false;
    Step *step = steps_at(steps, steps->fetching);
    steps->fetching = NONE;
    if (!processor->factors_panels)
        *waited += factor_on_host(steps, step, meanwhile, context);
    start_messages(steps, step);
    take_head(steps, step, processor->factors_panels);
    step->uploaded = processor->factors_panels ? step->lower_message.size : 0;
    return true;
}

void steps_finish(Steps *steps, Step *step) {
    Factors *factors = steps->factors;
    Processor *processor = &factors->processor;
    if (layout_owns_panel(&factors->layout, step->number)) {
        processor_copy_rows(processor, LANE_BULK, factors_diagonal(factors, step->number),
                            step_diagonal(steps, step), (GpuPointer){0}, step->width);
        processor_transpose(processor, LANE_BULK,
                            factors_in_panel(factors, step->number, step->top + step->retired,
                                             factors->matrix.rows),
                            step_lower(steps, step));
    }
    processor_record(processor, LANE_BULK, step->done);
}
