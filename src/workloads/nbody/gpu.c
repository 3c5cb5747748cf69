/* Batches go to the streams in turn, each with slots of its own, so that one batch fills the GPU
 * while another drains. All that touches the running sums is chained by events. */
#include "base/memory.h"
#include "workloads/nbody/backend.h"
#include "workloads/nbody/kernels.h"

#include <stdlib.h>

enum { EVENTS = 2 * GPU_MOST_STREAMS + 8 };

/* Bounding the step buffer also keeps a launch of fused steps under about 0.1 s on any board. */
enum { MOST_FUSED_STEPS = 256, BUFFER_BYTES_A_MULTIPROCESSOR = 512 << 10 };

typedef struct {
    NbodyDevice device;
    const Gpu *gpu;
    bool shares_forces; /* with other ranks, so that they are in host memory */
    char *slots;
    size_t stream_slots_size;
    int64_t batches;         /* since the bodies moved */
    int stream;              /* of the last operation */
    int64_t finished;        /* operations, as far as is known */
    GpuEvent events[EVENTS]; /* operation k ends at event k % EVENTS */
    GpuEvent moved;
} State;

static void destroy(NbodyDevice *device) {
    State *state = (State *)device;
    for (int i = 0; i < EVENTS; i++)
        gpu_event_destroy(state->events[i]);
    gpu_event_destroy(state->moved);
    gpu_free(device->arrays.bodies);
    gpu_free(device->arrays.saved);
    gpu_free(device->arrays.points);
    gpu_free(device->arrays.running);
    gpu_free(device->arrays.fault);
    gpu_free(device->arrays.step_buffer);
    (state->shares_forces ? gpu_free_pinned : gpu_free)(device->arrays.forces);
    gpu_free_pinned(device->partial);
    gpu_free(state->slots);
    free(state);
}

static void *allocate(const State *state, size_t size, Error *error) {
    void *memory = gpu_alloc(size, error);
    if (!memory || gpu_zero(memory, size, state->gpu->streams[0], error))
        return memory;
    gpu_free(memory);
    return NULL;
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

static NbodyDevice *create(const Task *task, const NbodyPlan *plan, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    NbodyDevice *device = &state->device;
    NbodyArrays *arrays = &device->arrays;
    const int streams = task->gpu->stream_count;
    state->gpu = task->gpu;
    state->shares_forces = task->ranks > 1;
    device->slots =
        (int)fmin(task->gpu->info.multiprocessors * (int64_t)(NBODY_GPU_SLOTS / streams),
                  (double)tiling_row_start(plan->tiling, plan->tiling.tiles));
    arrays->slow_fp64 = gpu_has_slow_fp64(&task->gpu->info);
    device->depth = 2 * streams + 2;
    state->stream_slots_size = (size_t)device->slots * nbody_slot_size(plan);
    bool ok = gpu_event_create(&state->moved, error);
    for (int i = 0; ok && i < EVENTS; i++)
        ok = gpu_event_create(&state->events[i], error);
    /* Kernels read and write the pinned sums in place, once each, which needs no further copy. */
    size_t padded = nbody_padded_bodies(plan), sums = nbody_sums_size(plan);
    if (ok && (arrays->bodies = gpu_alloc((size_t)plan->tiling.bodies * sizeof(Body), error)) &&
        (arrays->saved = allocate(state, (size_t)plan->tiling.bodies * sizeof(Body), error)) &&
        (arrays->points = gpu_alloc(padded * POINT_PARTS * real_size(plan->single), error)) &&
        (arrays->running = allocate(state, padded * SUM_PARTS * sizeof(double), error)) &&
        (arrays->fault = gpu_alloc(sizeof *arrays->fault, error)) &&
        (arrays->forces =
             state->shares_forces ? gpu_alloc_pinned(sums, error) : allocate(state, sums, error)) &&
        (device->partial = gpu_alloc_pinned(sums, error)) &&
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
    nbody_launch_move(&device->arrays, move, state->gpu->streams[0]);
    return end_operation(state, error) &&
           gpu_event_record(state->moved, state->gpu->streams[0], error);
}

static bool add(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error) {
    State *state = (State *)device;
    int turn = (int)(state->batches++ % state->gpu->stream_count);
    GpuStream stream = state->gpu->streams[turn];
    void *slots = state->slots + (size_t)turn * state->stream_slots_size;
    if (turn > 0 && !gpu_stream_follow(stream, state->moved, error))
        return false;
    nbody_launch_blocks(&device->arrays, law, batch, slots, stream);
    if (!switch_stream(state, turn, error))
        return false;
    nbody_launch_gather(&device->arrays, batch, slots, stream);
    return end_operation(state, error);
}

static bool deliver(NbodyDevice *device, Range values, void *into, Error *error) {
    State *state = (State *)device;
    nbody_launch_deliver(&device->arrays, (int)values.begin, (int)(values.end - values.begin), into,
                         state->gpu->streams[state->stream]);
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
    .add = add,
    .deliver = deliver,
    .fuse = fuse,
    .finished = finished,
    .destroy = destroy,
};
