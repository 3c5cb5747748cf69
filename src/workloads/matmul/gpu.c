/* Where a slot's data lives:
 *
 *   resident                            device memory
 *   streamed, separate GPU              device memory, and a pinned host copy that the host fills
 *   streamed, integrated, small sides   pinned memory alone, which the kernel uses in place
 *   streamed, integrated, large sides   device memory alone: cuBLAS reads its operands many times,
 *                                       and a Jetson's GPU does not cache pinned memory
 *
 * The CPU never computes on pinned memory, which it does not cache on the older Jetsons. */
#include "base/memory.h"
#include "gpu/blas.h"
#include "workloads/matmul/backend.h"
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKSUM_BLOCKS_PER_MULTIPROCESSOR = 4 };

/* Of downloaded results, the host adds one element in so many to the checksum. Reading them all
 * would take it half as long again as making the inputs does. */
enum { DOWNLOAD_SAMPLE_STRIDE = 16381 };

typedef struct {
    const Problem *problem;
    const Gpu *gpu;
    Blas *blas;    /* NULL for small sides */
    void *staging; /* inputs pass through this on their way to a slot in device memory */
    int slots;
    GpuEvent last_end[STAGES];
} DeviceState;

typedef struct {
    GpuStream stream;
    bool in_place, has_host_copy;
    Product pinned; /* only its operands are used; all NULL where the slot has none */
    GpuEvent start[STAGES], end[STAGES]; /* NULL for stages that the slot does not have */
    int checksum_blocks;
    double *checksums; /* in pinned memory, one for each of those blocks */
} SlotState;

/* A watchdog kills long kernels, so with one, short calls matter more than speed. */
static int least_rows(const Task *task) {
    return task->gpu->info.watchdog ? 32 : 256;
}

static void close_device(void *opaque) {
    DeviceState *device = opaque;
    blas_close(device->blas);
    free(device->staging);
    free(device);
}

static void *open_device(Task *task, const Problem *problem, Error *error) {
    const Product *shape = &problem->shape;
    DeviceState *device = memory_zeroed(1, sizeof *device);
    *device = (DeviceState){.problem = problem, .gpu = task->gpu};
    size_t staged = MATMUL_PUT_ELEMENTS + (size_t)shape->inner + (size_t)shape->columns;
    if ((device->staging = memory_for_data(staged, real_size(shape->single), error)) &&
        (product_is_small(shape) || (device->blas = blas_open(error))))
        return device;
    close_device(device);
    return NULL;
}

static bool allocate_operands(Product *product, void *(*allocator)(size_t, Error *), Error *error) {
    ProductBytes bytes = product_bytes(product);
    return (product->a = allocator(bytes.a + MATMUL_GPU_VECTOR, error)) &&
           (product->b = allocator(bytes.b + MATMUL_GPU_VECTOR, error)) &&
           (product->c = allocator(bytes.c + MATMUL_GPU_VECTOR, error));
}

static void free_operands(const Product *product, void (*release)(void *)) {
    release(product->a);
    release(product->b);
    release(product->c);
}

/* The kernel's last vector load may read past an operand's end, so that memory is initialised. A
 * short streamed chunk can end anywhere in its buffer. */
static bool clear_padding(void *operand, size_t bytes, bool streamed, GpuStream stream,
                          Error *error) {
    size_t from = streamed ? 0 : bytes;
    return gpu_zero((char *)operand + from, bytes + MATMUL_GPU_VECTOR - from, stream, error);
}

static bool allocate(void *opaque, Slot *slot, Error *error) {
    DeviceState *device = opaque;
    const Problem *problem = device->problem;
    SlotState *state = slot->state = memory_zeroed(1, sizeof *state);
    state->stream = device->gpu->streams[device->slots++ % device->gpu->stream_count];
    state->has_host_copy = matmul_copies_chunks(problem, &device->gpu->info);
    state->in_place = problem->streamed && !state->has_host_copy && !device->blas;
    state->pinned = slot->product;
    state->checksum_blocks = CHECKSUM_BLOCKS_PER_MULTIPROCESSOR * device->gpu->info.multiprocessors;
    if (!(state->checksums = gpu_alloc_pinned(state->checksum_blocks * sizeof(double), error)))
        return false;
    for (Stage stage = STAGE_UPLOAD; problem->streamed && stage < STAGES; stage++)
        if ((state->has_host_copy || stage == STAGE_COMPUTE) &&
            !(gpu_event_create_timed(&state->start[stage], error) &&
              gpu_event_create_timed(&state->end[stage], error)))
            return false;
    if ((state->has_host_copy || state->in_place) &&
        !allocate_operands(&state->pinned, gpu_alloc_pinned, error))
        return false;
    if (state->in_place) {
        slot->product = state->pinned;
        return true;
    }
    ProductBytes bytes = product_bytes(&slot->product);
    return allocate_operands(&slot->product, gpu_alloc, error) &&
           clear_padding(slot->product.a, bytes.a, problem->streamed, state->stream, error) &&
           clear_padding(slot->product.b, bytes.b, problem->streamed, state->stream, error);
}

static void release(Slot *slot) {
    SlotState *state = slot->state;
    if (!state->in_place)
        free_operands(&slot->product, gpu_free);
    free_operands(&state->pinned, gpu_free_pinned);
    gpu_free_pinned(state->checksums);
    for (Stage stage = 0; stage < STAGES; stage++) {
        gpu_event_destroy(state->start[stage]);
        gpu_event_destroy(state->end[stage]);
    }
    free(state);
}

static bool wait_for_slot(Slot *slot, Error *error) {
    return gpu_wait_for_stream(((SlotState *)slot->state)->stream, error);
}

static bool fill_with_nan(const SlotState *state, void *array, void *pinned, size_t bytes,
                          Error *error) {
    if (pinned)
        memset(pinned, 0xff, bytes);
    return state->in_place || gpu_fill(array, 0xff, bytes, state->stream, error);
}

static bool poison(void *device, Slot *slot, bool inputs_too, Error *error) {
    (void)device;
    const SlotState *state = slot->state;
    ProductBytes bytes = product_bytes(&slot->product);
    if (inputs_too && !(fill_with_nan(state, slot->product.a, state->pinned.a, bytes.a, error) &&
                        fill_with_nan(state, slot->product.b, state->pinned.b, bytes.b, error)))
        return false;
    return fill_with_nan(state, slot->product.c, state->pinned.c, bytes.c, error) &&
           wait_for_slot(slot, error);
}

static bool put(void *opaque, Slot *slot, Operand operand, Range rows, int64_t at, Error *error) {
    const DeviceState *device = opaque;
    const Problem *problem = device->problem;
    const SlotState *state = slot->state;
    if (state->pinned.a)
        return problem_read(problem, operand, rows,
                            product_operand_row(&state->pinned, operand, at), error);
    int64_t length = product_row_length(&problem->shape, operand);
    int64_t count = range_length(rows) * length;
    void *to = product_operand_row(&slot->product, operand, at);
    if (problem->streamed || problem->files[operand])
        return problem_read(problem, operand, rows, device->staging, error) &&
               gpu_copy(to, device->staging, count * real_size(problem->shape.single),
                        state->stream, error) &&
               wait_for_slot(slot, error);
    matmul_launch_generate(problem_sequence(problem, operand), rows.begin * length, (int)count,
                           problem->shape.single, to, state->stream);
    return gpu_launched("matmul's operands", error);
}

static bool multiply(void *opaque, Slot *slot, const Product *part, Error *error) {
    const DeviceState *device = opaque;
    GpuStream stream = ((SlotState *)slot->state)->stream;
    if (device->blas)
        return blas_gemm(device->blas, part->single, part->rows, part->columns, part->inner,
                         (int)part->count, part->a, part->b, part->c, stream, error);
    matmul_launch(part, gpu_has_slow_fp64(&device->gpu->info), stream);
    return gpu_launched("matmul", error);
}

static bool get(Slot *slot, size_t offset, size_t bytes, void *into, Error *error) {
    const SlotState *state = slot->state;
    if (!state->pinned.c)
        return gpu_copy(into, (char *)slot->product.c + offset, bytes, state->stream, error) &&
               wait_for_slot(slot, error);
    memcpy(into, (char *)state->pinned.c + offset, bytes);
    return true;
}

static bool start_checksum(const Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    matmul_launch_checksum(slot->product.c, matmul_slot_elements(slot), slot->product.single,
                           state->checksum_blocks, state->checksums, state->stream);
    return gpu_launched("matmul's checksum", error);
}

/* Leaves NaN behind, so that the same partial sums cannot be taken twice. */
static double take_checksum(const SlotState *state) {
    double sum = 0;
    for (int i = 0; i < state->checksum_blocks; i++) {
        sum += state->checksums[i];
        state->checksums[i] = NAN;
    }
    return sum;
}

static bool add_checksum(void *device, Slot *slot, double *sum, Error *error) {
    (void)device;
    if (!start_checksum(slot, error) || !wait_for_slot(slot, error))
        return false;
    *sum += take_checksum(slot->state);
    return true;
}

/* From the last element back, since a copy that is still under way lacks that one. */
static double sample_download(const Slot *slot) {
    const SlotState *state = slot->state;
    Range elements = matmul_slot_elements(slot);
    double sum = 0;
    for (int64_t at = range_length(elements) - 1; at >= 0; at -= DOWNLOAD_SAMPLE_STRIDE) {
        double value = MATMUL_CHECKSUM_SCALE * real_get(state->pinned.c, at, slot->product.single);
        sum += matmul_checksum_is_negated(elements.begin + at) ? -value : value;
    }
    return sum;
}

/* Different stages overlap, but each takes one chunk at a time, as its hardware would anyway. That
 * keeps waiting out of the stages' times. */
static bool start_stage(DeviceState *device, const SlotState *state, Stage stage, Error *error) {
    return (!device->last_end[stage] ||
            gpu_stream_follow(state->stream, device->last_end[stage], error)) &&
           gpu_event_record(state->start[stage], state->stream, error);
}

static bool end_stage(DeviceState *device, const SlotState *state, Stage stage, Error *error) {
    device->last_end[stage] = state->end[stage];
    return gpu_event_record(state->end[stage], state->stream, error);
}

static bool begin(void *device, Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    ProductBytes bytes = product_bytes(&slot->product);
    if (state->has_host_copy &&
        !(start_stage(device, state, STAGE_UPLOAD, error) &&
          gpu_copy(slot->product.a, state->pinned.a, bytes.a, state->stream, error) &&
          gpu_copy(slot->product.b, state->pinned.b, bytes.b, state->stream, error) &&
          end_stage(device, state, STAGE_UPLOAD, error)))
        return false;
    return start_stage(device, state, STAGE_COMPUTE, error);
}

static bool end(void *device, Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    size_t bytes = product_bytes(&slot->product).c;
    return start_checksum(slot, error) && end_stage(device, state, STAGE_COMPUTE, error) &&
           (!state->has_host_copy ||
            (start_stage(device, state, STAGE_DOWNLOAD, error) &&
             gpu_copy(state->pinned.c, slot->product.c, bytes, state->stream, error) &&
             end_stage(device, state, STAGE_DOWNLOAD, error)));
}

static bool collect(Slot *slot, double seconds[STAGES], double *sum, Error *error) {
    const SlotState *state = slot->state;
    for (Stage stage = 0; stage < STAGES; stage++)
        if (state->start[stage] &&
            !gpu_event_add_seconds(state->start[stage], state->end[stage], &seconds[stage], error))
            return false;
    *sum += take_checksum(state) + (state->has_host_copy ? sample_download(slot) : 0);
    return true;
}

const MatmulBackend matmul_gpu = {
    .least_rows = least_rows,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .poison = poison,
    .put = put,
    .multiply = multiply,
    .wait = wait_for_slot,
    .get = get,
    .add_checksum = add_checksum,
    .begin = begin,
    .end = end,
    .collect = collect,
};
