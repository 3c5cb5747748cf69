/* Batches go to the streams in turn, each with slots of its own, so that one batch fills the GPU
 * while another drains. All that touches the running sums is chained by events. */
#include "base/memory.h"
#include "workloads/nbody/backend.h"
#include "workloads/nbody/kernels.h"

#include <stdlib.h>
#include <string.h>

enum { EVENTS = 2 * GPU_MOST_STREAMS + 8 };

/* Bounding the step buffer also keeps a launch of fused steps under about 0.1 s on any board. */
enum { MOST_FUSED_STEPS = 256, BUFFER_BYTES_A_MULTIPROCESSOR = 512 << 10 };

typedef struct {
    NbodyDevice device;
    const Gpu *gpu;
    char *slots;
    size_t stream_slots_size;
    int64_t batches;         /* since the bodies moved */
    int stream;              /* of the last operation */
    int64_t finished;        /* operations, as far as is known */
    GpuEvent events[EVENTS]; /* operation k ends at event k % EVENTS */
    GpuEvent points_ready;   /* after the last move or load */
    int points_stream;       /* which that was on */
    bool load_is_last;       /* no operation follows the last load yet */
} State;

static void destroy(NbodyDevice *device) {
    State *state = (State *)device;
    for (int i = 0; i < EVENTS; i++)
        gpu_event_destroy(state->events[i]);
    gpu_event_destroy(state->points_ready);
    gpu_free(device->arrays.bodies);
    gpu_free(device->arrays.saved);
    gpu_free(device->arrays.points);
    gpu_free(device->arrays.running);
    gpu_free(device->arrays.fault);
    gpu_free(device->arrays.step_buffer);
    gpu_free(device->arrays.forces);
    gpu_free(device->potentials);
    gpu_free_pinned(device->arrays.shared_points);
    gpu_free_pinned(device->arrays.shared_sums);
    gpu_free(state->slots);
    free(state);
}

/* A rank may have no bodies, so this adds a byte. */
static void *allocate(const State *state, size_t size, Error *error) {
    void *memory = gpu_alloc(size + 1, error);
    if (!memory || gpu_zero(memory, size, state->gpu->streams[0], error))
        return memory;
    gpu_free(memory);
    return NULL;
}

/* Kernels read and write these in place, once each, which needs no further copy. */
static void *allocate_shared(size_t size, Error *error) {
    void *memory = gpu_alloc_pinned(size + 1, error);
    return memory ? memset(memory, 0, size) : NULL;
}

static bool prepare_fused_steps(State *state, const NbodyPlan *plan, Error *error) {
    NbodyDevice *device = &state->device;
    const size_t step_size =
        nbody_step_buffer_size(plan->tiling.bodies, real_size(plan->single), 1);
    const double room = (double)BUFFER_BYTES_A_MULTIPROCESSOR * state->gpu->info.multiprocessors;
    device->most_fused = (int)fmin(ceil(room / (double)step_size), MOST_FUSED_STEPS);
    device->arrays.step_buffer = gpu_alloc((size_t)device->most_fused * step_size, error);
    return device->arrays.step_buffer;
}

static NbodyDevice *create(const Task *task, const NbodyPlan *plan, const NbodyArrays *shape,
                           int64_t most_blocks, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    NbodyDevice *device = &state->device;
    NbodyArrays *arrays = &device->arrays;
    const int streams = task->gpu->stream_count;
    state->gpu = task->gpu;
    *arrays = *shape;
    device->slots =
        (int)fmin(task->gpu->info.multiprocessors * (int64_t)(NBODY_GPU_SLOTS / streams),
                  (double)most_blocks);
    arrays->slow_fp64 = gpu_has_slow_fp64(&task->gpu->info);
    device->depth = 2 * streams + 2;
    state->stream_slots_size = (size_t)device->slots * nbody_slot_size(plan);
    bool ok = gpu_event_create(&state->points_ready, error);
    for (int i = 0; ok && i < EVENTS; i++)
        ok = gpu_event_create(&state->events[i], error);
    const int tiles = shape->tiling.tiles;
    const size_t bodies = (size_t)shape->own_count * sizeof(Body);
    const size_t own_sums = nbody_sums_size(plan, nbody_own_tiles(shape));
    const size_t values = (size_t)tiles * (size_t)shape->tiling.tile * SUM_PARTS;
    if (ok && (arrays->bodies = allocate(state, bodies, error)) &&
        (arrays->saved = allocate(state, bodies, error)) &&
        (arrays->forces = allocate(state, own_sums, error)) &&
        (device->potentials = allocate(state, own_sums, error)) &&
        (arrays->fault = gpu_alloc(sizeof *arrays->fault, error)) &&
        (arrays->points = allocate(state, nbody_points_size(plan, tiles), error)) &&
        (arrays->running = allocate(state, values * sizeof(double), error)) &&
        (task->ranks == 1 ||
         ((arrays->shared_points = allocate_shared(nbody_sums_size(plan, tiles), error)) &&
          (arrays->shared_sums = allocate_shared(nbody_sums_size(plan, tiles), error)))) &&
        (state->slots = allocate(state, (size_t)streams * state->stream_slots_size, error)) &&
        (!plan->is_small || prepare_fused_steps(state, plan, error)) && gpu_wait(error))
        return device;
    destroy(device);
    return NULL;
}

static bool copy(NbodyDevice *device, void *to, const void *from, size_t size, Error *error) {
    const State *state = (State *)device;
    GpuStream stream = state->gpu->streams[state->stream];
    return gpu_copy(to, from, size, stream, error) && gpu_wait_for_stream(stream, error);
}

/* Makes this stream the current one, and makes it wait for the last operation. */
static bool switch_stream(State *state, int stream, Error *error) {
    bool same = stream == state->stream;
    state->stream = stream;
    return same || gpu_stream_follow(state->gpu->streams[stream],
                                     state->events[(state->device.queued - 1) % EVENTS], error);
}

static bool end_operation(State *state, Error *error) {
    return gpu_launched("nbody", error) &&
           gpu_event_record(state->events[state->device.queued++ % EVENTS],
                            state->gpu->streams[state->stream], error);
}

static bool move_bodies(NbodyDevice *device, const NbodyMove *move, Error *error) {
    State *state = (State *)device;
    if (!switch_stream(state, 0, error))
        return false;
    state->batches = 0;
    state->points_stream = 0;
    nbody_launch_move(&device->arrays, move, state->gpu->streams[0]);
    return end_operation(state, error) &&
           gpu_event_record(state->points_ready, state->gpu->streams[0], error);
}

static bool follow_points(const State *state, int stream, Error *error) {
    return stream == state->points_stream ||
           gpu_stream_follow(state->gpu->streams[stream], state->points_ready, error);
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
    nbody_launch_load(&device->arrays, (int)bodies.begin, (int)bodies.end, masses, stream);
    return gpu_launched("nbody", error) && gpu_event_record(state->points_ready, stream, error);
}

static bool add(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error) {
    State *state = (State *)device;
    int turn = (int)(state->batches++ % state->gpu->stream_count);
    GpuStream stream = state->gpu->streams[turn];
    void *slots = state->slots + (size_t)turn * state->stream_slots_size;
    if (!follow_points(state, turn, error))
        return false;
    state->load_is_last = false;
    nbody_launch_blocks(&device->arrays, law, batch, slots, stream);
    if (!switch_stream(state, turn, error))
        return false;
    nbody_launch_gather(&device->arrays, batch, slots, stream);
    return end_operation(state, error);
}

static bool deliver(NbodyDevice *device, Delivery delivery, Error *error) {
    State *state = (State *)device;
    if (state->load_is_last && !follow_points(state, state->stream, error))
        return false;
    state->load_is_last = false;
    nbody_launch_deliver(&device->arrays, delivery, state->gpu->streams[state->stream]);
    return end_operation(state, error);
}

static bool fuse(NbodyDevice *device, const NbodyFusedSteps *fused, Error *error) {
    State *state = (State *)device;
    const NbodyArrays *arrays = &device->arrays;
    GpuStream stream = state->gpu->streams[state->stream];
    const size_t size = nbody_step_buffer_size(arrays->tiling.bodies, real_size(arrays->single),
                                               fused->evaluations - 1);
    if (!gpu_fill(arrays->step_buffer, 0xff, size, stream, error))
        return false;
    nbody_launch_fused(arrays, fused, state->gpu->info.multiprocessors, stream);
    return end_operation(state, error);
}

static bool finished(NbodyDevice *device, int64_t *count, Error *error) {
    State *state = (State *)device;
    for (bool reached = true; reached && state->finished < device->queued;) {
        if (!gpu_event_query(state->events[state->finished % EVENTS], &reached, error))
            return false;
        state->finished += reached;
    }
    *count = state->finished;
    return true;
}

const NbodyBackend nbody_gpu = {
    .create = create,
    .copy = copy,
    .move = move_bodies,
    .load = load,
    .add = add,
    .deliver = deliver,
    .fuse = fuse,
    .finished = finished,
    .destroy = destroy,
};
