#include "workloads/nbody/cuda.h"

#include "workloads/nbody/gpu_kernels.h"
#include "workloads/precision.h"

/* Bounding the step buffer also keeps a launch of fused steps under about 0.1 s on any board. */
enum { MOST_FUSED_STEPS = 256, BUFFER_BYTES_A_MULTIPROCESSOR = 512 << 10 };

typedef struct {
    void *of[NBODY_ARRAYS];
} Addresses;

static Addresses addresses_of(const NbodyGpu *on) {
    Addresses addresses;
    for (int array = 0; array < NBODY_ARRAYS; array++)
        addresses.of[array] = cuda_address(on->arrays[array].device);
    return addresses;
}

static NbodyArrays arrays_of(const NbodyGpu *on) {
    const Addresses addresses = addresses_of(on);
    return nbody_arrays(on->shape, addresses.of);
}

static bool blocks(const NbodyGpu *on, NbodyLaw law, Batch batch, GpuPointer slots,
                   GpuStream stream, Error *error) {
    const NbodyArrays arrays = arrays_of(on);
    nbody_launch_blocks(&arrays, law, gpu_has_slow_fp64(&on->gpu->info), batch, cuda_address(slots),
                        cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static bool gather(const NbodyGpu *on, Batch batch, GpuPointer slots, GpuStream stream,
                   Error *error) {
    const NbodyArrays arrays = arrays_of(on);
    nbody_launch_gather(&arrays, batch, cuda_address(slots), cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static bool deliver(const NbodyGpu *on, Delivery delivery, GpuStream stream, Error *error) {
    const Addresses addresses = addresses_of(on);
    nbody_launch_deliver(nbody_delivery_arrays(on->shape, addresses.of, delivery),
                         on->shape->single, cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static bool load(const NbodyGpu *on, Range bodies, bool masses, GpuStream stream, Error *error) {
    const NbodyArrays arrays = arrays_of(on);
    nbody_launch_load(&arrays, (int)bodies.begin, (int)bodies.end, masses, cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static bool move_bodies(const NbodyGpu *on, const NbodyMove *move, GpuStream stream, Error *error) {
    const NbodyArrays arrays = arrays_of(on);
    nbody_launch_move(&arrays, move, cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static size_t step_buffer_size(const NbodyGpu *on, int moves) {
    return nbody_step_buffer_size(on->shape->tiling.bodies, real_size(on->shape->single), moves);
}

static bool prepare_fusing(NbodyGpu *on, int *most_fused, Error *error) {
    const size_t step_size = step_buffer_size(on, 1);
    const double room = (double)BUFFER_BYTES_A_MULTIPROCESSOR * on->gpu->info.multiprocessors;
    *most_fused = (int)fmin(ceil(room / (double)step_size), MOST_FUSED_STEPS);
    return gpu_array_create(on->gpu, &on->arrays[NBODY_STEP_BUFFER],
                            (size_t)*most_fused * step_size, GPU_ON_DEVICE, error);
}

static bool fuse(const NbodyGpu *on, const NbodyFusedSteps *fused, GpuStream stream, Error *error) {
    const NbodyArrays arrays = arrays_of(on);
    if (!gpu_array_fill(on->gpu, &on->arrays[NBODY_STEP_BUFFER], 0xff,
                        step_buffer_size(on, fused->evaluations - 1), stream, error))
        return false;
    nbody_launch_fused(&arrays, fused, &on->gpu->info, cuda_stream(stream));
    return cuda_launched("nbody", error);
}

static bool reference(const Gpu *gpu, const GpuReferencePairs *pairs, GpuStream stream,
                      Error *error) {
    (void)gpu;
    const ReferencePairs addressed = {cuda_address(pairs->targets), cuda_address(pairs->sources),
                                      cuda_address(pairs->sums),    pairs->target_count,
                                      pairs->source_count,          pairs->softening_squared};
    nbody_launch_reference(&addressed, cuda_stream(stream));
    return cuda_launched("nbody", error);
}

const NbodyKernels nbody_cuda = {
    .blocks = blocks,
    .gather = gather,
    .deliver = deliver,
    .load = load,
    .move = move_bodies,
    .prepare_fusing = prepare_fusing,
    .fuse = fuse,
    .reference = reference,
};
