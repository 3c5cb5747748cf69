#include "workloads/matmul/worker.h"

#include "base/clock.h"
#include "workloads/matmul/gpu_kernels.h"

#include <math.h>
#include <string.h>

/* The size of a chunk's operands and results. File reads need large chunks to reach their full
 * rate, and copies over PCIe larger ones still. Inputs that a CPU thread generates should fit its
 * cache. */
#define CHUNK_BYTES (12 * 0x1p20)
#define COPIED_CHUNK_BYTES (36 * 0x1p20)
#define CHUNK_BYTES_PER_CPU_THREAD 0x1p19
/* The ring buffer has fewer slots if it would exceed this size, but never fewer than two. */
#define RING_BYTES 0x1p29

/* Multiplications that the slowest board does in a few milliseconds. */
#define FIRST_PIECE 0x1p20

Ring worker_ring(const Settings *settings, int64_t rows, const GpuInfo *gpu) {
    Product shape = problem_from_settings(settings).shape;
    double each = product_data_bytes(&shape, shape.rows, 1);
    double bytes = gpu && !gpu_works_in_place(gpu) ? COPIED_CHUNK_BYTES
                   : gpu || matmul_settings(settings)->a
                       ? CHUNK_BYTES
                       : CHUNK_BYTES_PER_CPU_THREAD * fmax(1, settings->threads);
    double matrices = ceil(bytes / each), streams = fmax(1, settings->streams);
    /* Beside those on the streams, one chunk is being made and one is waiting to be copied. */
    double slots = !gpu ? 1 : gpu_works_in_place(gpu) ? fmax(2, streams) : streams + 2;
    slots = fmin(slots, fmax(2, floor(RING_BYTES / (matrices * each))));
    double chunks = ceil((double)rows / (matrices * shape.rows));
    return (Ring){(int64_t)matrices * shape.rows, (int)fmin(slots, chunks)};
}

static void assign(const Worker *worker, Slot *slot, Range block) {
    Product part = product_part(&worker->problem->shape, block);
    slot->block = block;
    slot->product.rows = part.rows;
    slot->product.count = part.count;
}

/* The largest streamed chunk, which every slot has room for. */
static Range largest_chunk(const Worker *worker) {
    return product_block(&worker->problem->shape, (Range){0, range_length(worker->rows)},
                         worker->chunk_rows);
}

static bool add_slot(Worker *worker, Product shape, Error *error) {
    Slot *slot = &worker->slots[worker->slot_count++];
    slot->product = shape;
    return worker->backend->allocate(worker->device, slot, error);
}

static void report_progress(const Worker *worker, int64_t row) {
    worker->task->progress(worker->task,
                           (double)(row - worker->rows.begin) / (double)range_length(worker->rows));
}

static bool load(const Worker *worker, Slot *slot, Error *error) {
    const Product *shape = &worker->problem->shape;
    for (Operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        Range all = product_operand_rows(shape, operand, slot->block);
        for (Range left = all, strip; left.begin < left.end; left.begin = strip.end) {
            strip = range_start(left, MATMUL_PUT_ELEMENTS / product_row_length(shape, operand));
            if (!worker->backend->put(worker->device, slot, operand, strip, strip.begin - all.begin,
                                      error))
                return false;
            report_progress(worker,
                            worker->problem->streamed ? slot->block.begin : worker->rows.begin);
        }
    }
    return true;
}

/* Starts multiplying the next piece of the slot's rows, from *row, and advances *row past it. */
static bool start_piece(const Worker *worker, Slot *slot, int64_t *row, Error *error) {
    int64_t wanted = worker->pace.piece, step = MATMUL_GPU_STEP * (int64_t)slot->product.rows;
    if (product_is_small(&worker->problem->shape))
        wanted = (wanted + step - 1) / step * step;
    else if (wanted < worker->backend->least_rows(worker->device))
        wanted = worker->backend->least_rows(worker->device);
    Range piece = product_block(&slot->product, (Range){*row, range_length(slot->block)}, wanted);
    *row = piece.end;
    return worker->backend->multiply(worker->device, slot, piece, error);
}

static bool time_piece(const Worker *worker, Slot *slot, int64_t *row, double *seconds,
                       Error *error) {
    double start = clock_now();
    bool ok = start_piece(worker, slot, row, error) && worker->backend->wait(slot, error);
    *seconds = clock_now() - start;
    return ok;
}

/* Measures the speed, to size the pieces. A GPU goes on to pieces as long as the run's, and does
 * each twice, since cuBLAS loads a kernel when it first meets the shape that needs it. */
static bool warm_up(Worker *worker, Slot *slot, Error *error) {
    bool on_gpu = worker->task->gpu;
    double seconds = 0, enough = PACE_SECONDS / (on_gpu ? 4 : 50);
    int64_t row = 0;
    for (int round = 0; round < 8 && row < range_length(slot->block) && seconds < enough; round++) {
        for (int time = 0; time <= on_gpu; time++) {
            row = 0;
            if (!time_piece(worker, slot, &row, &seconds, error))
                return false;
        }
        pace_learn(&worker->pace, row, seconds);
    }
    return true;
}

static bool choose_fp64(const Worker *worker, Slot *slot, Error *error) {
    return !worker->backend->choose_fp64 ||
           worker->backend->choose_fp64(worker->device, slot, range_length(worker->rows), error);
}

bool worker_take_emulated_share(Worker *worker, double *share, Error *error) {
    *share = 0;
    return !worker->backend->take_emulated_share ||
           worker->backend->take_emulated_share(worker->device, share, error);
}

static bool open_resident(Worker *worker, Error *error) {
    const Product *shape = &worker->problem->shape;
    for (Range left = worker->rows; left.begin < left.end;) {
        Slot *slot = &worker->slots[worker->slot_count];
        slot->block = product_block(shape, left, range_length(left));
        left.begin = slot->block.end;
        if (!add_slot(worker, product_part(shape, slot->block), error) ||
            !load(worker, slot, error) ||
            !worker->backend->poison(worker->device, slot, false, error))
            return false;
    }
    /* A rank's first rows may be a mere scrap of a matrix. */
    Slot *tallest = worker->slots, *end = worker->slots + worker->slot_count;
    for (Slot *slot = worker->slots; slot < end; slot++)
        tallest = slot->product.rows > tallest->product.rows ? slot : tallest;
    if (!choose_fp64(worker, tallest, error))
        return false;
    for (Slot *slot = worker->slots; slot < end; slot++)
        if (!warm_up(worker, slot, error))
            return false;
    return true;
}

static bool open_streamed(Worker *worker, Error *error) {
    const Product *shape = &worker->problem->shape;
    const Gpu *gpu = worker->task->gpu;
    int64_t rows = range_length(worker->rows);
    Ring ring = worker_ring(worker->task->settings, rows, gpu ? &gpu->info : NULL);
    worker->chunk_rows = ring.chunk_rows;
    Product largest = product_part(shape, largest_chunk(worker));
    for (int i = 0; i < ring.slots; i++)
        if (!add_slot(worker, largest, error) ||
            !worker->backend->poison(worker->device, &worker->slots[i], true, error))
            return false;
    Slot *slot = &worker->slots[0];
    assign(worker, slot, product_block(shape, worker->rows, ring.chunk_rows));
    return load(worker, slot, error) && worker->backend->begin(worker->device, slot, error) &&
           choose_fp64(worker, slot, error) && warm_up(worker, slot, error) &&
           worker->backend->end(worker->device, slot, error) && worker->backend->wait(slot, error);
}

bool worker_open(Worker *worker, const Problem *problem, Task *task, Range rows, Error *error) {
    *worker = (Worker){
        .problem = problem,
        .task = task,
        .rows = rows,
        .backend = task->gpu ? &matmul_gpu : &matmul_cpu,
        .pace.piece = (int64_t)ceil(FIRST_PIECE / problem->shape.inner / problem->shape.columns),
    };
    double of_warm_up;
    return (worker->device = worker->backend->open(task, problem, error)) &&
           (problem->streamed ? open_streamed : open_resident)(worker, error) &&
           worker_take_emulated_share(worker, &of_warm_up, error);
}

void worker_close(Worker *worker) {
    for (int i = 0; i < worker->slot_count; i++)
        worker->backend->release(&worker->slots[i]);
    if (worker->device)
        worker->backend->close(worker->device);
}

bool worker_poison(Worker *worker, Error *error) {
    bool streamed = worker->problem->streamed;
    worker->checksum = NAN;
    for (Slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++) {
        if (streamed) /* the whole slot, although its last chunk may have been a short one */
            assign(worker, slot, largest_chunk(worker));
        if (!worker->backend->poison(worker->device, slot, streamed, error))
            return false;
    }
    return true;
}

bool worker_checksum(Worker *worker, double *checksum, Error *error) {
    bool streamed = worker->problem->streamed;
    *checksum = streamed ? worker->checksum : 0;
    for (int i = 0; !streamed && i < worker->slot_count; i++)
        if (!worker->backend->add_checksum(worker->device, &worker->slots[i], checksum, error))
            return false;
    return true;
}

static bool run_resident(Worker *worker, Error *error) {
    for (Slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++)
        for (int64_t row = 0; row < range_length(slot->block);) {
            int64_t first = row;
            double seconds;
            if (!time_piece(worker, slot, &row, &seconds, error))
                return false;
            pace_learn(&worker->pace, row - first, seconds);
            report_progress(worker, slot->block.begin + row);
        }
    return true;
}

static void rewind_ring(Worker *worker) {
    worker->next_row = worker->rows.begin;
    worker->chunks_begun = worker->chunks_done = 0;
    worker->finished = NULL;
    worker->checksum = 0;
    memset(worker->seconds, 0, sizeof worker->seconds);
}

static bool begin_chunk(Worker *worker, Error *error) {
    Slot *slot = &worker->slots[worker->chunks_begun++ % worker->slot_count];
    Range left = {worker->next_row, worker->rows.end};
    assign(worker, slot, product_block(&worker->problem->shape, left, worker->chunk_rows));
    worker->next_row = slot->block.end;
    double start = clock_now();
    bool ok = load(worker, slot, error);
    worker->seconds[STAGE_PRODUCE] += clock_now() - start;
    ok = ok && worker->backend->begin(worker->device, slot, error);
    for (int64_t row = 0; ok && row < range_length(slot->block);) {
        ok = start_piece(worker, slot, &row, error);
        report_progress(worker, slot->block.begin);
    }
    return ok && worker->backend->end(worker->device, slot, error);
}

/* Fills the ring, and then waits for its oldest chunk. */
static bool finish_chunk(Worker *worker, Error *error) {
    while (worker->next_row < worker->rows.end &&
           worker->chunks_begun - worker->chunks_done < worker->slot_count)
        if (!begin_chunk(worker, error))
            return false;
    Slot *slot = worker->finished = &worker->slots[worker->chunks_done++ % worker->slot_count];
    double before = worker->seconds[STAGE_COMPUTE];
    if (!worker->backend->collect(slot, worker->seconds, &worker->checksum, error))
        return false;
    pace_learn(&worker->pace, range_length(slot->block), worker->seconds[STAGE_COMPUTE] - before);
    return true;
}

bool worker_run(Worker *worker, Error *error) {
    if (!worker->problem->streamed)
        return run_resident(worker, error);
    rewind_ring(worker);
    while (!worker->finished || worker->finished->block.end < worker->rows.end)
        if (!finish_chunk(worker, error))
            return false;
    return true;
}

/* Makes `finished` the slot that holds this row. */
static bool seek_row(Worker *worker, int64_t row, Error *error) {
    if (row == worker->rows.begin)
        rewind_ring(worker);
    while (!worker->finished || worker->finished->block.end <= row)
        if (!worker->problem->streamed)
            worker->finished = worker->finished ? worker->finished + 1 : worker->slots;
        else if (!finish_chunk(worker, error))
            return false;
    return true;
}

bool worker_get(Worker *worker, Range rows, void *into, Error *error) {
    const Product *shape = &worker->problem->shape;
    size_t row_bytes = (size_t)shape->columns * real_size(shape->single);
    for (Range left = rows, part; left.begin < left.end; left.begin = part.end) {
        if (!seek_row(worker, left.begin, error))
            return false;
        Slot *slot = worker->finished;
        part = range_start(left, slot->block.end - left.begin);
        if (!worker->backend->get(slot, (part.begin - slot->block.begin) * row_bytes,
                                  range_length(part) * row_bytes,
                                  (char *)into + (part.begin - rows.begin) * row_bytes, error))
            return false;
    }
    worker->task->progress(worker->task, 0);
    return true;
}
