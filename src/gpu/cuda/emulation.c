#include "gpu/cuda/emulation.h"

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/cuda/emulation_kernels.h"
#include "gpu/cuda/int8_batch.h"

#include <stdlib.h>
#include <sys/param.h>

/* Multiply-adds that the slowest such board does natively in half a second. A watchdog must not be
 * reached even by a kernel that has to form all its elements that way. */
#define LONGEST_JOIN 0x1p33

/* A trial's part grows from this side, until it takes this long. */
enum { FIRST_TRIAL_SIDE = 256 };
#define TRIAL_SECONDS 0.02

/* Enough to tell which of cuBLAS's calls is faster. */
enum { MOST_TRIAL_DEPTH = 2048 };

struct Emulation {
    const Gpu *gpu;
    Blas *blas;
    Int8Batch batch;
    size_t bytes;
    GpuArray workspace, native_work;
    GpuEvent last_use;
    double work;
};

void emulation_close(Emulation *emulation) {
    if (!emulation)
        return;
    int8_batch_close(&emulation->batch);
    emulation->gpu->calls->destroy_event(emulation->last_use);
    gpu_array_destroy(emulation->gpu, &emulation->workspace);
    gpu_array_destroy(emulation->gpu, &emulation->native_work);
    free(emulation);
}

static bool forget_work(Emulation *emulation, GpuStream stream, Error *error) {
    const Gpu *gpu = emulation->gpu;
    emulation->work = 0;
    return gpu_array_fill(gpu, &emulation->native_work, 0, sizeof(uint64_t), stream, error) &&
           gpu->calls->record(emulation->last_use, stream, error);
}

static void *in_workspace(const Emulation *emulation, size_t offset) {
    return cuda_address(gpu_advance(emulation->workspace.device, offset));
}

static Int8Products products_in(const Emulation *emulation, const Panels *panels, int rows,
                                int columns, int depth) {
    return (Int8Products){.m = emulation_pad(rows, EMULATION_SIDE_STEP),
                          .n = emulation_pad(columns, EMULATION_SIDE_STEP),
                          .k = emulation_pad(depth, EMULATION_DEPTH_STEP),
                          .count = PLANES,
                          .a = in_workspace(emulation, panels->a),
                          .b = in_workspace(emulation, panels->b),
                          .c = in_workspace(emulation, panels->products)};
}

static bool choose_calls(Emulation *emulation, EmulationRoom room, GpuStream stream, Error *error) {
    const Panels panels = emulation_panels(room.m, room.n, room.k, room.most);
    const Int8Products trial =
        products_in(emulation, &panels, panels.rows, panels.columns, MIN(room.k, MOST_TRIAL_DEPTH));
    return gpu_array_fill(emulation->gpu, &emulation->workspace, 1, panels.products, stream,
                          error) &&
           int8_batch_choose(&emulation->batch, &trial, stream, error);
}

Emulation *emulation_open(const Gpu *gpu, Blas *blas, EmulationRoom room, Error *error) {
    Emulation *emulation = memory_zeroed(1, sizeof *emulation);
    *emulation = (Emulation){.gpu = gpu, .blas = blas, .bytes = emulation_bytes(room)};
    if (gpu_array_create(gpu, &emulation->workspace, emulation->bytes, GPU_ON_DEVICE, error) &&
        gpu_array_create(gpu, &emulation->native_work, sizeof(uint64_t), GPU_ON_DEVICE, error) &&
        gpu->calls->create_event(&emulation->last_use, false, error) &&
        int8_batch_open(&emulation->batch, gpu, blas, error) &&
        choose_calls(emulation, room, gpu->streams[0], error) &&
        forget_work(emulation, gpu->streams[0], error))
        return emulation;
    emulation_close(emulation);
    return NULL;
}

/* At most `count` of them. */
static Vectors some_of(Vectors vectors, int first, int count) {
    vectors.first += first * vectors.stride;
    vectors.exponents += first;
    vectors.count = MIN(count, vectors.count - first);
    return vectors;
}

static Results results_from(Results results, int row, int column) {
    results.first += row + column * results.stride;
    return results;
}

/* Of two panels that have been converted. */
static bool multiply_panels(const Emulation *emulation, const Panels *panels, Vectors a, Vectors b,
                            Results results, GpuStream stream, Error *error) {
    const Int8Products products = products_in(emulation, panels, a.count, b.count, a.depth);
    if (!int8_batch_multiply(&emulation->batch, &products, stream, error))
        return false;
    const int width = emulation->gpu->info.watchdog
                          ? (int)fmin(LONGEST_JOIN / a.count / a.depth, b.count)
                          : b.count;
    for (int left = 0; left < b.count; left += width)
        emulation_launch_join(a, some_of(b, left, width), products.c + (size_t)left * products.m,
                              products.m, products.m * products.n, results_from(results, 0, left),
                              cuda_stream(stream));
    return cuda_launched("emulated FP64", error);
}

static bool multiply_vectors(const Emulation *emulation, const Panels *panels, Vectors a, Vectors b,
                             Results results, GpuStream stream, Error *error) {
    emulation_launch_scale(a, cuda_stream(stream));
    emulation_launch_scale(b, cuda_stream(stream));
    const int down = (a.count - 1) / panels->rows + 1;
    for (int left = 0; left < b.count; left += panels->columns) {
        const Vectors columns = some_of(b, left, panels->columns);
        emulation_launch_convert(columns, in_workspace(emulation, panels->b), cuda_stream(stream));
        /* Down and up by turns, so that the panel at each turn is converted only once. */
        for (int i = 0; i < down; i++) {
            const int top = (left / panels->columns % 2 ? down - 1 - i : i) * panels->rows;
            const Vectors rows = some_of(a, top, panels->rows);
            if (left == 0 || i > 0)
                emulation_launch_convert(rows, in_workspace(emulation, panels->a),
                                         cuda_stream(stream));
            if (!cuda_launched("emulated FP64", error) ||
                !multiply_panels(emulation, panels, rows, columns, results_from(results, top, left),
                                 stream, error))
                return false;
        }
    }
    return true;
}

/* Their elements from `from` on, as many as can be taken at once. */
static Vectors vectors_of(const double *matrix, int leading, bool are_columns, int count, int from,
                          int k, int *exponents) {
    const int64_t step = are_columns ? 1 : leading;
    return (Vectors){.first = matrix + from * step,
                     .count = count,
                     .depth = MIN(k - from, MOST_DEPTH),
                     .stride = are_columns ? leading : 1,
                     .step = step,
                     .exponents = exponents};
}

bool emulation_multiply(Emulation *emulation, const DoubleProduct *product, GpuStream stream,
                        Error *error) {
    const GpuCalls *calls = emulation->gpu->calls;
    const int m = product->m, n = product->n, k = product->k;
    if (m == 0 || n == 0)
        return true;
    const Panels panels = emulation_panels(m, n, k, (double)emulation->bytes);
    if (panels.end > emulation->bytes)
        return fail(error, "emulated FP64 has no room for a product of %d x %d by %d x %d", m, k, k,
                    n);
    if (!calls->follow(stream, emulation->last_use, error))
        return false;
    int *exponents = in_workspace(emulation, panels.exponents);
    for (int from = 0; from < k; from += MOST_DEPTH) {
        const Results results = {.first = product->c,
                                 .stride = product->ldc,
                                 .accumulate = product->subtract || from > 0,
                                 .negate = product->subtract,
                                 .native_work = cuda_address(emulation->native_work.device)};
        if (!multiply_vectors(
                emulation, &panels,
                vectors_of(product->a, product->lda, product->transpose_a, m, from, k, exponents),
                vectors_of(product->b, product->ldb, !product->transpose_b, n, from, k,
                           exponents + m),
                results, stream, error))
            return false;
    }
    emulation->work += (double)m * n * k;
    return calls->record(emulation->last_use, stream, error);
}

/* Of a multiply-add. Each part is done twice, since cuBLAS loads a kernel when it first needs it.
 */
static bool time_way(Emulation *emulation, const DoubleProduct *product, bool emulated,
                     GpuStream stream, double *seconds, Error *error) {
    DoubleProduct part = *product;
    for (int side = FIRST_TRIAL_SIDE;; side *= 2) {
        part.m = MIN(product->m, side);
        part.n = MIN(product->n, side);
        for (int time = 0; time < 2; time++) {
            const double start = clock_now();
            if (!(emulated ? emulation_multiply(emulation, &part, stream, error)
                           : blas_double_product(emulation->blas, &part, stream, error)) ||
                !emulation->gpu->calls->wait_for_stream(stream, error))
                return false;
            *seconds = time == 0 ? clock_now() - start : fmin(*seconds, clock_now() - start);
        }
        if (*seconds >= TRIAL_SECONDS || (part.m == product->m && part.n == product->n))
            break;
    }
    *seconds /= (double)part.m * part.n * part.k;
    return true;
}

bool emulation_is_faster(Emulation *emulation, const DoubleProduct *product, GpuStream stream,
                         bool *is_faster, Error *error) {
    double native, emulated;
    if (!time_way(emulation, product, false, stream, &native, error) ||
        !time_way(emulation, product, true, stream, &emulated, error))
        return false;
    *is_faster = emulated < native;
    return forget_work(emulation, stream, error);
}

bool emulation_take_work(Emulation *emulation, EmulationWork *work, Error *error) {
    const Gpu *gpu = emulation->gpu;
    uint64_t native;
    if (!gpu->calls->follow(gpu->streams[0], emulation->last_use, error) ||
        !gpu_read(gpu, &native, emulation->native_work.device, sizeof native, gpu->streams[0],
                  error))
        return false;
    *work = (EmulationWork){.emulated = emulation->work - (double)native, .native = (double)native};
    return forget_work(emulation, gpu->streams[0], error);
}
