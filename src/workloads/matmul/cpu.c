#include "base/clock.h"
#include "base/memory.h"
#include "workloads/matmul/backend.h"
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/cpu_kernels.h"
#include "workloads/openblas/openblas.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* Up to this many multiplications in a product, OpenBLAS is faster on one thread. */
#define MOST_FOR_ONE_THREAD 0x1p24

#define MOST_CACHED_BYTES (32 << 20)

typedef struct {
    const Problem *problem;
    bool library_threads; /* OpenBLAS shares each product among its own threads */
    /* Whether OpenMP fills and sums the results. Its threads spin for a while after their work, and
     * would take cores from OpenBLAS's in a resident repeat. */
    bool parallel_sums;
    bool bypass_cache;
    _Alignas(64) double checksum_weights[MATMUL_CHECKSUM_SEGMENT];
} DeviceState;

/* Of a slot's streamed chunk. */
typedef struct {
    double seconds, checksum;
} SlotState;

/* OpenBLAS repacks all of B in every call, so a call needs many rows to be efficient. */
static int least_rows(const void *device) {
    (void)device;
    return 512;
}

static void *open_device(Task *task, const Problem *problem, Error *error) {
    const Product *shape = &problem->shape;
    bool library_threads =
        (double)shape->rows * shape->inner * shape->columns > MOST_FOR_ONE_THREAD;
    if (!product_is_small(shape) &&
        !openblas_open(task, library_threads ? task->threads : 1, error))
        return NULL;
    DeviceState *device = memory_for_data(1, sizeof *device, error);
    if (!device)
        return NULL;
    device->problem = problem;
    device->library_threads = library_threads;
    device->parallel_sums = !library_threads || problem->streamed;
    device->bypass_cache = !problem->streamed && product_bytes(shape).c > MOST_CACHED_BYTES;
    for (int i = 0; i < MATMUL_CHECKSUM_SEGMENT; i++)
        device->checksum_weights[i] = matmul_checksum_weight(i);
    return device;
}

static bool allocate(void *device, Slot *slot, Error *error) {
    (void)device;
    ProductBytes bytes = product_bytes(&slot->product);
    slot->state = memory_zeroed(1, sizeof(SlotState));
    return (slot->product.a = memory_for_data(bytes.a, 1, error)) &&
           (slot->product.b = memory_for_data(bytes.b, 1, error)) &&
           (slot->product.c = memory_for_data(bytes.c, 1, error));
}

static void release(Slot *slot) {
    free(slot->product.a);
    free(slot->product.b);
    free(slot->product.c);
    free(slot->state);
}

static void fill_with_nan(const DeviceState *device, void *array, size_t bytes) {
    Range all = {0, (int64_t)bytes};
#pragma omp parallel if (device->parallel_sums)
    {
        Range part = range_part(all, omp_get_thread_num(), omp_get_num_threads());
        memset((char *)array + part.begin, 0xff, (size_t)range_length(part));
    }
}

static bool poison(void *device, Slot *slot, bool inputs_too, Error *error) {
    (void)error;
    ProductBytes bytes = product_bytes(&slot->product);
    if (inputs_too) {
        fill_with_nan(device, slot->product.a, bytes.a);
        fill_with_nan(device, slot->product.b, bytes.b);
    }
    fill_with_nan(device, slot->product.c, bytes.c);
    return true;
}

static bool put(void *opaque, Slot *slot, Operand operand, Range rows, int64_t at, Error *error) {
    const DeviceState *device = opaque;
    return problem_read(device->problem, operand, rows,
                        product_operand_row(&slot->product, operand, at), error);
}

static void multiply_block(const DeviceState *device, const Product *block) {
    if (product_is_small(&device->problem->shape)) {
        ISA_PICK(matmul_small)(block, device->bypass_cache);
        return;
    }
    for (int64_t i = 0; i < block->count; i++) {
        Product one = product_part(block, (Range){i * block->rows, (i + 1) * block->rows});
        openblas_gemm(one.single, one.rows, one.columns, one.inner, one.a, one.b, one.c);
    }
}

static bool multiply(void *opaque, Slot *slot, Range piece, Error *error) {
    (void)error;
    const DeviceState *device = opaque;
    const Product part = product_part(&slot->product, piece);
    Range all = {0, range_length(piece)};
#pragma omp parallel if (!device->library_threads)
    for (Range left = range_part(all, omp_get_thread_num(), omp_get_num_threads()), rows;
         left.begin < left.end; left.begin = rows.end) {
        rows = product_block(&part, left, range_length(left));
        Product block = product_part(&part, rows);
        multiply_block(device, &block);
    }
    return true;
}

static bool wait_for_slot(Slot *slot, Error *error) {
    (void)slot, (void)error;
    return true;
}

static bool get(Slot *slot, size_t offset, size_t bytes, void *into, Error *error) {
    (void)error;
    memcpy(into, (char *)slot->product.c + offset, bytes);
    return true;
}

static bool add_checksum(void *opaque, Slot *slot, double *sum, Error *error) {
    (void)error;
    const DeviceState *device = opaque;
    Range all = matmul_slot_elements(slot);
    bool single = slot->product.single;
    double total = 0;
#pragma omp parallel reduction(+ : total) if (device->parallel_sums)
    {
        Range part = range_part(all, omp_get_thread_num(), omp_get_num_threads());
        total += ISA_PICK(matmul_checksum)(real_at(slot->product.c, part.begin - all.begin, single),
                                           part, single, device->checksum_weights);
    }
    *sum += total;
    return true;
}

static bool begin(void *device, Slot *slot, Error *error) {
    (void)device, (void)error;
    *(SlotState *)slot->state = (SlotState){.seconds = -clock_now()};
    return true;
}

static bool end(void *device, Slot *slot, Error *error) {
    SlotState *state = slot->state;
    bool ok = add_checksum(device, slot, &state->checksum, error);
    state->seconds += clock_now();
    return ok;
}

static bool collect(Slot *slot, double seconds[STAGES], double *sum, Error *error) {
    (void)error;
    SlotState *state = slot->state;
    seconds[STAGE_COMPUTE] += state->seconds;
    *sum += state->checksum;
    state->checksum = NAN;
    return true;
}

const MatmulBackend matmul_cpu = {
    .least_rows = least_rows,
    .open = open_device,
    .close = free,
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
