/* Batches go to the streams in turn, each with slots of its own, so that one batch fills the GPU
 * while another drains. All that touches the running sums is chained by events. */
#include "base/memory.h"
#include "workloads/nbody/backend.h"
#include "workloads/nbody/gpu_kernels.h"

#include <stdlib.h>

enum { EVENTS = 2 * GPU_MOST_STREAMS + 8 };

typedef struct {
    NbodyDevice device;
    NbodyGpu on;
    const Gpu *gpu;
    const NbodyKernels *kernels;
    GpuArray slots;
    size_t stream_slots_size;
    int64_t batches;         /* since the bodies moved */
    int stream;              /* of the last operation */
    int64_t finished;        /* operations, as far as is known */
    GpuEvent events[EVENTS]; /* operation k ends at event k % EVENTS */
    GpuEvent points_ready;   /* after the last move or load */
    int points_stream;       /* which that was on */
    bool load_is_last;       /* no operation follows the last load yet */
} State;

bool nbody_gpu_can_fuse(const Gpu *gpu) {
    return nbody_kernels(gpu)->fuse;
}

static void destroy(NbodyDevice *device) {
    State *state = (State *)device;
    for (int i = 0; i < EVENTS; i++)
        state->gpu->calls->destroy_event(state->events[i]);
    state->gpu->calls->destroy_event(state->points_ready);
    for (int array = 0; array < NBODY_ARRAYS; array++)
        gpu_array_destroy(state->gpu, &state->on.arrays[array]);
    gpu_array_destroy(state->gpu, &state->slots);
    free(state);
}

static bool allocate(const Gpu *gpu, GpuArray *array, size_t size, GpuResidence residence,
                     Error *error) {
    return gpu_array_create(gpu, array, size, residence, error) &&
           gpu_array_fill(gpu, array, 0, size, gpu->streams[0], error);
}

static NbodyDevice *create(const Task *task, const NbodyPlan *plan, const NbodyShape *shape,
                           int64_t most_blocks, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    NbodyDevice *device = &state->device;
    const Gpu *gpu = state->gpu = state->on.gpu = task->gpu;
    const int streams = gpu->stream_count;
    GpuArray *arrays = state->on.arrays;
    state->kernels = nbody_kernels(gpu);
    state->on.shape = &device->shape;
    device->shape = *shape;
    device->slots = (int)fmin(gpu->info.multiprocessors * (int64_t)(NBODY_GPU_SLOTS / streams),
                              (double)most_blocks);
    device->depth = 2 * streams + 2;
    state->stream_slots_size = (size_t)device->slots * nbody_slot_size(plan);
    bool ok = gpu->calls->create_event(&state->points_ready, false, error);
    for (int i = 0; ok && i < EVENTS; i++)
        ok = gpu->calls->create_event(&state->events[i], false, error);
    for (int array = 0; ok && array < (task->ranks > 1 ? NBODY_ARRAYS : NBODY_SHARED_POINTS);
         array++)
        ok = array == NBODY_STEP_BUFFER ||
             allocate(gpu, &arrays[array], nbody_array_size(shape, array),
                      array < NBODY_SHARED_POINTS ? GPU_ON_DEVICE : GPU_SHARED, error);
    device->shared_points = arrays[NBODY_SHARED_POINTS].host;
    device->shared_sums = arrays[NBODY_SHARED_SUMS].host;
    if (ok &&
        allocate(gpu, &state->slots, (size_t)streams * state->stream_slots_size, GPU_ON_DEVICE,
                 error) &&
        (!plan->is_small || !nbody_gpu_can_fuse(gpu) ||
         state->kernels->prepare_fusing(&state->on, &device->most_fused, error)) &&
        gpu->calls->wait(gpu, error))
        return device;
    destroy(device);
    return NULL;
}

static GpuStream current_stream(const State *state) {
    return state->gpu->streams[state->stream];
}

static bool write_array(NbodyDevice *device, NbodyArray to, size_t offset, const void *from,
                        size_t size, Error *error) {
    const State *state = (State *)device;
    return gpu_write(state->gpu, gpu_advance(state->on.arrays[to].device, offset), from, size,
                     current_stream(state), error);
}

static bool read_array(NbodyDevice *device, void *to, NbodyArray from, size_t size, Error *error) {
    const State *state = (State *)device;
    return gpu_read(state->gpu, to, state->on.arrays[from].device, size, current_stream(state),
                    error);
}

/* Brings the other side of a shared array up to date, where the driver mirrors it. `copy` is
 * gpu_array_upload or gpu_array_download. */
static bool share(const State *state, __typeof__(gpu_array_upload) *copy, NbodyArray array,
                  Range values, GpuStream stream, Error *error) {
    const size_t real = real_size(state->device.shape.single);
    return copy(state->gpu, &state->on.arrays[array], (size_t)values.begin * real,
                (size_t)range_length(values) * real, stream, error);
}

/* Of the shared points, for bodies that start a group. */
static Range values_of(Range bodies) {
    const int64_t groups = (bodies.end + NBODY_GROUP - 1) / NBODY_GROUP;
    return (Range){bodies.begin * SUM_PARTS, groups * NBODY_GROUP * SUM_PARTS};
}

/* Makes this stream the current one, and makes it wait for the last operation. */
static bool switch_stream(State *state, int stream, Error *error) {
    bool same = stream == state->stream;
    state->stream = stream;
    return same ||
           state->gpu->calls->follow(state->gpu->streams[stream],
                                     state->events[(state->device.queued - 1) % EVENTS], error);
}

static bool end_operation(State *state, Error *error) {
    return state->gpu->calls->record(state->events[state->device.queued++ % EVENTS],
                                     current_stream(state), error);
}

static bool move_bodies(NbodyDevice *device, const NbodyMove *move, Error *error) {
    State *state = (State *)device;
    if (!switch_stream(state, 0, error))
        return false;
    state->batches = 0;
    state->points_stream = 0;
    const Range own = range_shift((Range){0, device->shape.own_count}, device->shape.own_first);
    GpuStream stream = current_stream(state);
    return state->kernels->move(&state->on, move, stream, error) &&
           share(state, gpu_array_download, NBODY_SHARED_POINTS, values_of(own), stream, error) &&
           end_operation(state, error) &&
           state->gpu->calls->record(state->points_ready, stream, error);
}

static bool follow_points(const State *state, int stream, Error *error) {
    return stream == state->points_stream ||
           state->gpu->calls->follow(state->gpu->streams[stream], state->points_ready, error);
}

/* On the next batch's stream, and outside the chain of operations, so that the batch need not wait
 * for the one before it. */
static bool load(NbodyDevice *device, Range bodies, bool masses, Error *error) {
    State *state = (State *)device;
    const int turn = (int)(state->batches % state->gpu->stream_count);
    GpuStream stream = state->gpu->streams[turn];
    if (!follow_points(state, turn, error))
        return false;
    state->points_stream = turn;
    state->load_is_last = true;
    return share(state, gpu_array_upload, NBODY_SHARED_POINTS, values_of(bodies), stream, error) &&
           state->kernels->load(&state->on, bodies, masses, stream, error) &&
           state->gpu->calls->record(state->points_ready, stream, error);
}

static bool add(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error) {
    State *state = (State *)device;
    int turn = (int)(state->batches++ % state->gpu->stream_count);
    GpuStream stream = state->gpu->streams[turn];
    const GpuPointer slots =
        gpu_advance(state->slots.device, (size_t)turn * state->stream_slots_size);
    if (!follow_points(state, turn, error))
        return false;
    state->load_is_last = false;
    return state->kernels->blocks(&state->on, law, batch, slots, stream, error) &&
           switch_stream(state, turn, error) &&
           state->kernels->gather(&state->on, batch, slots, stream, error) &&
           end_operation(state, error);
}

static bool deliver(NbodyDevice *device, Delivery delivery, Error *error) {
    State *state = (State *)device;
    if (state->load_is_last && !follow_points(state, state->stream, error))
        return false;
    state->load_is_last = false;
    const Range values = range_shift((Range){0, delivery.values}, delivery.first);
    GpuStream stream = current_stream(state);
    return (!delivery.adds_shared ||
            share(state, gpu_array_upload, NBODY_SHARED_SUMS, values, stream, error)) &&
           state->kernels->deliver(&state->on, delivery, stream, error) &&
           share(state, gpu_array_download, delivery.into, values, stream, error) &&
           end_operation(state, error);
}

static bool fuse(NbodyDevice *device, const NbodyFusedSteps *fused, Error *error) {
    State *state = (State *)device;
    return state->kernels->fuse(&state->on, fused, current_stream(state), error) &&
           end_operation(state, error);
}

static bool finished(NbodyDevice *device, int64_t *count, Error *error) {
    State *state = (State *)device;
    for (bool reached = true; reached && state->finished < device->queued;) {
        if (!state->gpu->calls->query(state->events[state->finished % EVENTS], &reached, error))
            return false;
        state->finished += reached;
    }
    *count = state->finished;
    return true;
}

const NbodyBackend nbody_gpu = {
    .create = create,
    .write = write_array,
    .read = read_array,
    .move = move_bodies,
    .load = load,
    .add = add,
    .deliver = deliver,
    .fuse = fuse,
    .finished = finished,
    .destroy = destroy,
};
