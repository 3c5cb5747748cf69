/* Where a slot's data lives:
 *
 *   resident                            device memory
 *   streamed, separate GPU              device memory, and a pinned twin that the host fills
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
    void *staging; /* carries what the host makes to a slot that it cannot write */
    int slots;
    GpuEvent last_end[STAGES];
} Device;

typedef struct {
    GpuStream stream;
    bool in_place, has_twin;
    Product pinned; /* only its operands are used; all NULL where the slot has none */
    GpuEvent start[STAGES], end[STAGES]; /* NULL for stages that the slot does not have */
    int checksum_blocks;
    double *checksums; /* in pinned memory, one for each of those blocks */
} Own;

/* Where a watchdog may end a call, short pieces matter more than speed. */
static int least_rows(const Task *task) {
    return task->gpu->info.watchdog ? 32 : 256;
}

static void close_device(void *opaque) {
    Device *device = opaque;
    blas_close(device->blas);
    free(device->staging);
    free(device);
}

static void *open_device(Task *task, const Problem *problem, Error *error) {
    const Product *shape = &problem->shape;
    Device *device = memory_zeroed(1, sizeof *device);
    *device = (Device){.problem = problem, .gpu = task->gpu};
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

/* The kernel's last vector may pass an operand's end, which for a short chunk is anywhere. */
static bool clear_padding(void *operand, size_t bytes, bool streamed, GpuStream stream,
                          Error *error) {
    size_t from = streamed ? 0 : bytes;
    return gpu_zero((char *)operand + from, bytes + MATMUL_GPU_VECTOR - from, stream, error);
}

static bool allocate(void *opaque, Slot *slot, Error *error) {
    Device *device = opaque;
    const Problem *problem = device->problem;
    Own *own = slot->own = memory_zeroed(1, sizeof *own);
    own->stream = device->gpu->streams[device->slots++ % device->gpu->stream_count];
    own->has_twin = matmul_copies_chunks(problem, &device->gpu->info);
    own->in_place = problem->streamed && !own->has_twin && !device->blas;
    own->pinned = slot->product;
    own->checksum_blocks = CHECKSUM_BLOCKS_PER_MULTIPROCESSOR * device->gpu->info.multiprocessors;
    if (!(own->checksums = gpu_alloc_pinned(own->checksum_blocks * sizeof(double), error)))
        return false;
    for (Stage stage = STAGE_UPLOAD; problem->streamed && stage < STAGES; stage++)
        if ((own->has_twin || stage == STAGE_COMPUTE) &&
            !(gpu_event_create_timed(&own->start[stage], error) &&
              gpu_event_create_timed(&own->end[stage], error)))
            return false;
    if ((own->has_twin || own->in_place) &&
        !allocate_operands(&own->pinned, gpu_alloc_pinned, error))
        return false;
    if (own->in_place) {
        slot->product = own->pinned;
        return true;
    }
    ProductBytes bytes = product_bytes(&slot->product);
    return allocate_operands(&slot->product, gpu_alloc, error) &&
           clear_padding(slot->product.a, bytes.a, problem->streamed, own->stream, error) &&
           clear_padding(slot->product.b, bytes.b, problem->streamed, own->stream, error);
}

static void release(Slot *slot) {
    Own *own = slot->own;
    if (!own->in_place)
        free_operands(&slot->product, gpu_free);
    free_operands(&own->pinned, gpu_free_pinned);
    gpu_free_pinned(own->checksums);
    for (Stage stage = 0; stage < STAGES; stage++) {
        gpu_event_destroy(own->start[stage]);
        gpu_event_destroy(own->end[stage]);
    }
    free(own);
}

static bool wait_for_slot(Slot *slot, Error *error) {
    return gpu_wait_for_stream(((Own *)slot->own)->stream, error);
}

static bool fill_with_nan(const Own *own, void *array, void *pinned, size_t bytes, Error *error) {
    if (pinned)
        memset(pinned, 0xff, bytes);
    return own->in_place || gpu_fill(array, 0xff, bytes, own->stream, error);
}

static bool spoil(void *device, Slot *slot, bool inputs_too, Error *error) {
    (void)device;
    const Own *own = slot->own;
    ProductBytes bytes = product_bytes(&slot->product);
    if (inputs_too && !(fill_with_nan(own, slot->product.a, own->pinned.a, bytes.a, error) &&
                        fill_with_nan(own, slot->product.b, own->pinned.b, bytes.b, error)))
        return false;
    return fill_with_nan(own, slot->product.c, own->pinned.c, bytes.c, error) &&
           wait_for_slot(slot, error);
}

static bool put(void *opaque, Slot *slot, Operand operand, Range rows, int64_t at, Error *error) {
    const Device *device = opaque;
    const Problem *problem = device->problem;
    const Own *own = slot->own;
    if (own->pinned.a)
        return problem_read(problem, operand, rows, product_operand_row(&own->pinned, operand, at),
                            error);
    int64_t length = product_row_length(&problem->shape, operand);
    int64_t count = range_length(rows) * length;
    void *to = product_operand_row(&slot->product, operand, at);
    if (problem->streamed || problem->files[operand])
        return problem_read(problem, operand, rows, device->staging, error) &&
               gpu_copy(to, device->staging, count * real_size(problem->shape.single), own->stream,
                        error) &&
               wait_for_slot(slot, error);
    matmul_launch_generate(problem_sequence(problem, operand), rows.begin * length, (int)count,
                           problem->shape.single, to, own->stream);
    return gpu_launched("matmul's operands", error);
}

static bool multiply(void *opaque, Slot *slot, const Product *part, Error *error) {
    const Device *device = opaque;
    GpuStream stream = ((Own *)slot->own)->stream;
    if (device->blas)
        return blas_gemm(device->blas, part->single, part->rows, part->columns, part->inner,
                         (int)part->count, part->a, part->b, part->c, stream, error);
    matmul_launch(part, gpu_has_slow_fp64(&device->gpu->info), stream);
    return gpu_launched("matmul", error);
}

static bool get(Slot *slot, size_t offset, size_t bytes, void *into, Error *error) {
    const Own *own = slot->own;
    if (!own->pinned.c)
        return gpu_copy(into, (char *)slot->product.c + offset, bytes, own->stream, error) &&
               wait_for_slot(slot, error);
    memcpy(into, (char *)own->pinned.c + offset, bytes);
    return true;
}

static bool start_checksum(const Slot *slot, Error *error) {
    const Own *own = slot->own;
    matmul_launch_checksum(slot->product.c, matmul_slot_elements(slot), slot->product.single,
                           own->checksum_blocks, own->checksums, own->stream);
    return gpu_launched("matmul's checksum", error);
}

/* Leaves NaN behind, so that the same partial sums cannot be taken twice. */
static double take_checksum(const Own *own) {
    double sum = 0;
    for (int i = 0; i < own->checksum_blocks; i++) {
        sum += own->checksums[i];
        own->checksums[i] = NAN;
    }
    return sum;
}

static bool add_checksum(void *device, Slot *slot, double *sum, Error *error) {
    (void)device;
    if (!start_checksum(slot, error) || !wait_for_slot(slot, error))
        return false;
    *sum += take_checksum(slot->own);
    return true;
}

/* From the last element back, since a copy that is still under way lacks that one. */
static double sample_download(const Slot *slot) {
    const Own *own = slot->own;
    Range elements = matmul_slot_elements(slot);
    double sum = 0;
    for (int64_t at = range_length(elements) - 1; at >= 0; at -= DOWNLOAD_SAMPLE_STRIDE) {
        double value = MATMUL_CHECKSUM_SCALE * real_get(own->pinned.c, at, slot->product.single);
        sum += matmul_checksum_is_negated(elements.begin + at) ? -value : value;
    }
    return sum;
}

/* Different stages overlap, but each takes one chunk at a time, as its hardware would anyway. That
 * keeps waiting out of the stages' times. */
static bool start_stage(Device *device, const Own *own, Stage stage, Error *error) {
    return (!device->last_end[stage] ||
            gpu_stream_follow(own->stream, device->last_end[stage], error)) &&
           gpu_event_record(own->start[stage], own->stream, error);
}

static bool end_stage(Device *device, const Own *own, Stage stage, Error *error) {
    device->last_end[stage] = own->end[stage];
    return gpu_event_record(own->end[stage], own->stream, error);
}

static bool begin(void *device, Slot *slot, Error *error) {
    const Own *own = slot->own;
    ProductBytes bytes = product_bytes(&slot->product);
    if (own->has_twin && !(start_stage(device, own, STAGE_UPLOAD, error) &&
                           gpu_copy(slot->product.a, own->pinned.a, bytes.a, own->stream, error) &&
                           gpu_copy(slot->product.b, own->pinned.b, bytes.b, own->stream, error) &&
                           end_stage(device, own, STAGE_UPLOAD, error)))
        return false;
    return start_stage(device, own, STAGE_COMPUTE, error);
}

static bool end(void *device, Slot *slot, Error *error) {
    const Own *own = slot->own;
    size_t bytes = product_bytes(&slot->product).c;
    return start_checksum(slot, error) && end_stage(device, own, STAGE_COMPUTE, error) &&
           (!own->has_twin ||
            (start_stage(device, own, STAGE_DOWNLOAD, error) &&
             gpu_copy(own->pinned.c, slot->product.c, bytes, own->stream, error) &&
             end_stage(device, own, STAGE_DOWNLOAD, error)));
}

static bool collect(Slot *slot, double seconds[STAGES], double *sum, Error *error) {
    const Own *own = slot->own;
    for (Stage stage = 0; stage < STAGES; stage++)
        if (own->start[stage] &&
            !gpu_event_add_seconds(own->start[stage], own->end[stage], &seconds[stage], error))
            return false;
    *sum += take_checksum(own) + (own->has_twin ? sample_download(slot) : 0);
    return true;
}

const MatmulBackend matmul_gpu = {
    .least_rows = least_rows,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .spoil = spoil,
    .put = put,
    .multiply = multiply,
    .wait = wait_for_slot,
    .get = get,
    .add_checksum = add_checksum,
    .begin = begin,
    .end = end,
    .collect = collect,
};
