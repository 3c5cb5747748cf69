/* Where a slot's data lives:
 *
 *   resident                            device memory
 *   streamed, separate GPU or OpenCL    device memory, and a pinned host copy that the host fills
 *   streamed, integrated, small sides   pinned memory alone, which the kernel uses in place
 *   streamed, integrated, large sides   device memory alone: cuBLAS reads its operands many times,
 *                                       and a Jetson's GPU does not cache pinned memory
 *
 * The CPU never computes on pinned memory, which it does not cache on the older Jetsons. */
#include "base/memory.h"
#include "workloads/matmul/backend.h"
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/gpu_kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKSUM_BLOCKS_PER_MULTIPROCESSOR = 8 };

/* Of downloaded results, the host adds one element in so many to the checksum. Reading them all
 * would take it half as long again as making the inputs does. */
enum { DOWNLOAD_SAMPLE_STRIDE = 16381 };

static const MatmulKernels *const tables[GPU_APIS] = {
    [GPU_CUDA] = IF_CUDA(&matmul_cuda), [GPU_OPENCL] = &matmul_opencl};

typedef struct {
    const Problem *problem;
    const Gpu *gpu;
    const MatmulKernels *table;
    void *kernels;
    bool emulates;
    void *staging; /* inputs pass through this on their way to a slot in device memory */
    int slots;
    GpuEvent last_end[STAGES];
} DeviceState;

typedef struct {
    const Gpu *gpu;
    GpuStream stream;
    GpuArray a, b, c;
    GpuEvent start[STAGES], end[STAGES]; /* NULL for stages that the slot does not have */
    int checksum_blocks;
    GpuArray checksums; /* a double for each of those blocks */
} SlotState;

/* A watchdog kills long kernels, so with one, short calls matter more than speed. Emulation
 * keeps its own kernels short, and converts all of B for each piece. */
static int least_rows(const void *opaque) {
    const DeviceState *device = opaque;
    return device->emulates ? 2048 : device->gpu->info.watchdog ? 32 : 256;
}

static void close_device(void *opaque) {
    DeviceState *device = opaque;
    if (device->kernels)
        device->table->close(device->kernels);
    free(device->staging);
    free(device);
}

static void *open_device(Task *task, const Problem *problem, Error *error) {
    const Product *shape = &problem->shape;
    DeviceState *device = memory_zeroed(1, sizeof *device);
    *device =
        (DeviceState){.problem = problem, .gpu = task->gpu, .table = tables[task->gpu->info.api]};
    size_t staged = MATMUL_PUT_ELEMENTS + (size_t)shape->inner + (size_t)shape->columns;
    if ((device->staging = memory_for_data(staged, real_size(shape->single), error)) &&
        (device->kernels = device->table->open(task->gpu, shape, error)))
        return device;
    close_device(device);
    return NULL;
}

/* The kernel's last vector load may read past an operand's end, so that memory is initialised. A
 * short streamed chunk can end anywhere in its buffer. */
static bool allocate_operand(const DeviceState *device, const SlotState *state, GpuArray *array,
                             size_t bytes, Error *error) {
    const Problem *problem = device->problem;
    const Gpu *gpu = device->gpu;
    const GpuResidence residence = matmul_copies_chunks(problem, &gpu->info) ? GPU_MIRRORED
                                   : problem->streamed && product_is_small(&problem->shape)
                                       ? GPU_SHARED
                                       : GPU_ON_DEVICE;
    const size_t from = problem->streamed ? 0 : bytes;
    return gpu_array_create(gpu, array, bytes + MATMUL_GPU_VECTOR, residence, error) &&
           (residence == GPU_SHARED ||
            gpu->calls->fill(gpu_advance(array->device, from), 0, bytes + MATMUL_GPU_VECTOR - from,
                             state->stream, error));
}

static bool allocate(void *opaque, Slot *slot, Error *error) {
    DeviceState *device = opaque;
    const Problem *problem = device->problem;
    const Gpu *gpu = device->gpu;
    SlotState *state = slot->state = memory_zeroed(1, sizeof *state);
    state->gpu = gpu;
    state->stream = gpu->streams[device->slots++ % gpu->stream_count];
    state->checksum_blocks = CHECKSUM_BLOCKS_PER_MULTIPROCESSOR * gpu->info.multiprocessors;
    for (Stage stage = STAGE_UPLOAD; problem->streamed && stage < STAGES; stage++)
        if ((matmul_copies_chunks(problem, &gpu->info) || stage == STAGE_COMPUTE) &&
            !(gpu->calls->create_event(&state->start[stage], true, error) &&
              gpu->calls->create_event(&state->end[stage], true, error)))
            return false;
    ProductBytes bytes = product_bytes(&slot->product);
    return gpu_array_create(gpu, &state->checksums, state->checksum_blocks * sizeof(double),
                            GPU_SHARED, error) &&
           allocate_operand(device, state, &state->a, bytes.a, error) &&
           allocate_operand(device, state, &state->b, bytes.b, error) &&
           allocate_operand(device, state, &state->c, bytes.c, error);
}

static void release(Slot *slot) {
    SlotState *state = slot->state;
    gpu_array_destroy(state->gpu, &state->a);
    gpu_array_destroy(state->gpu, &state->b);
    gpu_array_destroy(state->gpu, &state->c);
    gpu_array_destroy(state->gpu, &state->checksums);
    for (Stage stage = 0; stage < STAGES; stage++) {
        state->gpu->calls->destroy_event(state->start[stage]);
        state->gpu->calls->destroy_event(state->end[stage]);
    }
    free(state);
}

static bool wait_for_slot(Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    return state->gpu->calls->wait_for_stream(state->stream, error);
}

static bool fill_with_nan(const SlotState *state, const GpuArray *array, size_t bytes,
                          Error *error) {
    return gpu_array_fill(state->gpu, array, 0xff, bytes, state->stream, error);
}

static bool poison(void *device, Slot *slot, bool inputs_too, Error *error) {
    (void)device;
    const SlotState *state = slot->state;
    ProductBytes bytes = product_bytes(&slot->product);
    if (inputs_too && !(fill_with_nan(state, &state->a, bytes.a, error) &&
                        fill_with_nan(state, &state->b, bytes.b, error)))
        return false;
    return fill_with_nan(state, &state->c, bytes.c, error) && wait_for_slot(slot, error);
}

static bool put(void *opaque, Slot *slot, Operand operand, Range rows, int64_t at, Error *error) {
    const DeviceState *device = opaque;
    const Problem *problem = device->problem;
    const SlotState *state = slot->state;
    const GpuArray *array = operand == OPERAND_A ? &state->a : &state->b;
    const int64_t length = product_row_length(&problem->shape, operand);
    const size_t row_bytes = (size_t)length * real_size(problem->shape.single);
    if (array->host)
        return problem_read_for_gpu(problem, operand, rows, array->host + at * row_bytes, error);
    const GpuPointer to = gpu_advance(array->device, at * row_bytes);
    if (problem->streamed || problem->files[operand])
        return problem_read(problem, operand, rows, device->staging, error) &&
               gpu_write(device->gpu, to, device->staging, range_length(rows) * row_bytes,
                         state->stream, error);
    return device->table->generate(device->kernels, problem_sequence(problem, operand),
                                   (Range){rows.begin * length, rows.end * length}, to,
                                   state->stream, error);
}

static GpuProduct part_of(const Slot *slot, Range block) {
    const SlotState *state = slot->state;
    const ProductBytes offsets = product_offsets(&slot->product, block);
    return (GpuProduct){
        product_part(&slot->product, block), gpu_advance(state->a.device, offsets.a),
        gpu_advance(state->b.device, offsets.b), gpu_advance(state->c.device, offsets.c)};
}

static bool choose_fp64(void *opaque, Slot *slot, int64_t rows, Error *error) {
    DeviceState *device = opaque;
    const EmulationRoom room =
        problem_emulation_room(device->problem, (double)rows, &device->gpu->info);
    const GpuProduct first = part_of(slot, (Range){0, slot->product.rows});
    return room.m == 0 ||
           device->table->emulate(device->kernels, room,
                                  device->problem->fp64 == FP64_AUTO ? &first : NULL,
                                  ((SlotState *)slot->state)->stream, &device->emulates, error);
}

static bool take_emulated_share(void *opaque, double *share, Error *error) {
    const DeviceState *device = opaque;
    return !device->emulates || device->table->take_emulated_share(device->kernels, share, error);
}

static bool multiply(void *opaque, Slot *slot, Range block, Error *error) {
    const DeviceState *device = opaque;
    const SlotState *state = slot->state;
    const GpuProduct part = part_of(slot, block);
    return device->table->multiply(device->kernels, &part, state->stream, error);
}

static bool get(Slot *slot, size_t offset, size_t bytes, void *into, Error *error) {
    const SlotState *state = slot->state;
    if (!state->c.host)
        return gpu_read(state->gpu, into, gpu_advance(state->c.device, offset), bytes,
                        state->stream, error);
    memcpy(into, state->c.host + offset, bytes);
    return true;
}

static bool start_checksum(const DeviceState *device, const Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    return device->table->checksum(device->kernels, state->c.device, matmul_slot_elements(slot),
                                   state->checksum_blocks, state->checksums.device, state->stream,
                                   error) &&
           gpu_array_download(state->gpu, &state->checksums, 0,
                              state->checksum_blocks * sizeof(double), state->stream, error);
}

/* Leaves NaN behind, so that the same partial sums cannot be taken twice. */
static double take_checksum(const SlotState *state) {
    double sum = 0, *parts = (double *)state->checksums.host;
    for (int i = 0; i < state->checksum_blocks; i++) {
        sum += parts[i];
        parts[i] = NAN;
    }
    return sum;
}

static bool add_checksum(void *device, Slot *slot, double *sum, Error *error) {
    if (!start_checksum(device, slot, error) || !wait_for_slot(slot, error))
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
        double value = MATMUL_CHECKSUM_SCALE * real_get(state->c.host, at, slot->product.single);
        sum += matmul_checksum_is_negated(elements.begin + at) ? -value : value;
    }
    return sum;
}

/* Different stages overlap, but each takes one chunk at a time, as its hardware would anyway. That
 * keeps waiting out of the stages' times. */
static bool start_stage(DeviceState *device, const SlotState *state, Stage stage, Error *error) {
    return (!device->last_end[stage] ||
            device->gpu->calls->follow(state->stream, device->last_end[stage], error)) &&
           device->gpu->calls->record(state->start[stage], state->stream, error);
}

static bool end_stage(DeviceState *device, const SlotState *state, Stage stage, Error *error) {
    device->last_end[stage] = state->end[stage];
    return device->gpu->calls->record(state->end[stage], state->stream, error);
}

static bool begin(void *device, Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    ProductBytes bytes = product_bytes(&slot->product);
    if (gpu_array_is_mirrored(&state->c) &&
        !(start_stage(device, state, STAGE_UPLOAD, error) &&
          gpu_array_upload(state->gpu, &state->a, 0, bytes.a, state->stream, error) &&
          gpu_array_upload(state->gpu, &state->b, 0, bytes.b, state->stream, error) &&
          end_stage(device, state, STAGE_UPLOAD, error)))
        return false;
    return start_stage(device, state, STAGE_COMPUTE, error);
}

static bool end(void *device, Slot *slot, Error *error) {
    const SlotState *state = slot->state;
    size_t bytes = product_bytes(&slot->product).c;
    return start_checksum(device, slot, error) && end_stage(device, state, STAGE_COMPUTE, error) &&
           (!gpu_array_is_mirrored(&state->c) ||
            (start_stage(device, state, STAGE_DOWNLOAD, error) &&
             gpu_array_download(state->gpu, &state->c, 0, bytes, state->stream, error) &&
             end_stage(device, state, STAGE_DOWNLOAD, error)));
}

static bool collect(Slot *slot, double seconds[STAGES], double *sum, Error *error) {
    const SlotState *state = slot->state;
    for (Stage stage = 0; stage < STAGES; stage++)
        if (state->start[stage] &&
            !state->gpu->calls->add_seconds(state->start[stage], state->end[stage], &seconds[stage],
                                            error))
            return false;
    *sum += take_checksum(state) + (gpu_array_is_mirrored(&state->c) ? sample_download(slot) : 0);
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
    .choose_fp64 = choose_fp64,
    .take_emulated_share = take_emulated_share,
    .begin = begin,
    .end = end,
    .collect = collect,
};
