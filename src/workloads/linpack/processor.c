#include "workloads/linpack/processor.h"

#include "base/memory.h"
#include "workloads/openblas/lu.h"

#include <stdlib.h>

#define TRY(function, ...)                                                                         \
    (processor->ok = processor->ok && function(__VA_ARGS__, &processor->error))
#define ON_GPU(name, ...) (void)(processor->gpu && TRY(processor->gpu->calls->name, __VA_ARGS__))
#define COMPUTE(result, name, ...)                                                                 \
    (void)(matrix_is_empty(result) || TRY(processor->backend->name, processor, __VA_ARGS__))

void processor_open(Processor *processor, Task *task, const Layout *layout, bool single) {
    Gpu *gpu = task->gpu;
    const LinpackBackend *backend = !gpu                          ? &linpack_cpu
                                    : gpu->info.api == GPU_OPENCL ? &linpack_opencl
                                                                  : IF_CUDA(&linpack_cuda);
    *processor = (Processor){
        .gpu = gpu, .backend = backend, .fp64 = linpack_fp64(task->settings), .ok = true};
    processor->factors_panels = backend->factor && layout->rows.ranks == 1;
    if (!processor->factors_panels)
        TRY(openblas_open_for_lu, task, task->threads);
    for (Lane lane = 0; gpu && lane < LANES; lane++) {
        ON_GPU(add_stream, gpu, lane != LANE_BULK);
        processor->streams[lane] = gpu->streams[gpu->stream_count - 1];
    }
    if (backend->open)
        TRY(backend->open, processor, layout, single);
}

void processor_close(Processor *processor) {
    if (processor->state)
        processor->backend->close(processor);
}

bool processor_is_ok(const Processor *processor, Error *error) {
    return processor->ok || fail(error, "%s", processor->error.text);
}

void processor_allocate(Processor *processor, GpuArray *array, size_t bytes,
                        GpuResidence residence) {
    if (processor->gpu) {
        TRY(gpu_array_create, processor->gpu, array, bytes, residence);
        /* The padding of rows is never written, but it is copied, sent and loaded with them. */
        TRY(gpu_array_fill, processor->gpu, array, 0, bytes, processor->streams[LANE_COPY]);
        processor_wait(processor, LANE_COPY);
    } else if (processor->ok) {
        void *memory = memory_for_data(bytes ? bytes : 1, 1, &processor->error);
        *array = (GpuArray){{memory, 0}, memory, memory};
        processor->ok = memory;
    }
}

void processor_release(Processor *processor, GpuArray *array) {
    if (processor->gpu)
        gpu_array_destroy(processor->gpu, array);
    else
        free(array->host);
}

GpuEvent processor_create_event(Processor *processor) {
    GpuEvent event = NULL;
    ON_GPU(create_event, &event, false);
    return event;
}

void processor_destroy_event(Processor *processor, GpuEvent event) {
    if (processor->gpu)
        processor->gpu->calls->destroy_event(event);
}

void processor_record(Processor *processor, Lane lane, GpuEvent event) {
    ON_GPU(record, event, processor->streams[lane]);
}

void processor_follow(Processor *processor, Lane lane, GpuEvent event) {
    ON_GPU(follow, processor->streams[lane], event);
}

bool processor_has_reached(Processor *processor, GpuEvent event) {
    bool reached = true;
    ON_GPU(query, event, &reached);
    return reached && processor->ok;
}

void processor_wait(Processor *processor, Lane lane) {
    ON_GPU(wait_for_stream, processor->streams[lane]);
}

void processor_upload(Processor *processor, Lane lane, GpuPointer to, const void *from,
                      size_t bytes) {
    ON_GPU(upload, to, from, bytes, processor->streams[lane]);
}

void processor_download(Processor *processor, Lane lane, void *to, GpuPointer from, size_t bytes) {
    ON_GPU(download, to, from, bytes, processor->streams[lane]);
}

void processor_copy_rows(Processor *processor, Lane lane, Matrix to, Matrix from, GpuPointer moves,
                         int count) {
    if (count > 0)
        COMPUTE(from, copy_rows, lane, to, from, moves, count);
}

void processor_transpose(Processor *processor, Lane lane, Matrix to, Matrix from) {
    COMPUTE(from, transpose, lane, to, from);
}

void processor_narrow(Processor *processor, Lane lane, Matrix to, Matrix from, GpuPointer scales) {
    COMPUTE(from, narrow, lane, to, from, scales);
}

void processor_factor(Processor *processor, Matrix columns, GpuPointer pivots, GpuPointer info) {
    COMPUTE(columns, factor, columns, pivots, info);
}

void processor_solve_lower(Processor *processor, Lane lane, Matrix factors, Matrix b) {
    COMPUTE(b, solve_lower, lane, factors, b);
}

void processor_subtract_product(Processor *processor, Lane lane, Matrix c, Matrix a, Matrix b) {
    processor->product_work += (double)c.rows * c.columns * a.rows;
    COMPUTE(c, subtract_product, lane, c, a, b);
}

void processor_solve_vector(Processor *processor, Matrix factors, bool is_lower, GpuPointer x) {
    COMPUTE(factors, solve_vector, factors, is_lower, x);
}

void processor_multiply_vector(Processor *processor, Matrix a, GpuPointer x, GpuPointer y) {
    COMPUTE(a, multiply_vector, a, x, y);
}

ProductWork processor_take_work(Processor *processor) {
    ProductWork work = {0};
    if (processor->backend->take_emulated_work)
        TRY(processor->backend->take_emulated_work, processor, &work.emulated);
    work.native = processor->product_work - work.emulated;
    processor->product_work = 0;
    return work;
}
