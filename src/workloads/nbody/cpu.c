#include "base/memory.h"
#include "workloads/nbody/backend.h"

#include <stdlib.h>
#include <string.h>

/* With fewer bodies, waking the threads takes longer than moving them on one. */
enum { LEAST_BODIES_FOR_THREADS = 2048 };

typedef struct {
    NbodyDevice device;
    NbodyCpuKernels kernels;
    int threads;
    char *slots;
    size_t slot_size;
    uint64_t fault;
} State;

static void destroy(NbodyDevice *device) {
    free(device->arrays.bodies);
    free(device->arrays.saved);
    free(device->arrays.points);
    free(device->arrays.running);
    free(device->arrays.forces);
    free(device->arrays.shared_points);
    free(device->arrays.shared_sums);
    free(device->potentials);
    free(((State *)device)->slots);
    free(device);
}

static void *allocate(size_t count, size_t size, Error *error) {
    void *memory = memory_for_data(count, size, error);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static NbodyDevice *create(const Task *task, const NbodyPlan *plan, const NbodyArrays *shape,
                           int64_t most_blocks, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    NbodyDevice *device = &state->device;
    NbodyArrays *arrays = &device->arrays;
    state->kernels =
        plan->single ? ISA_PICK(nbody_single_kernels)() : ISA_PICK(nbody_double_kernels)();
    state->threads = task->threads;
    state->slot_size = nbody_slot_size(plan);
    device->slots = (int)fmin(NBODY_CPU_SLOTS * task->threads, (double)most_blocks);
    *arrays = *shape;
    arrays->fault = &state->fault;
    const int tiles = shape->tiling.tiles;
    const size_t own_sums = nbody_sums_size(plan, nbody_own_tiles(shape));
    if ((arrays->bodies = allocate((size_t)shape->own_count, sizeof(Body), error)) &&
        (arrays->saved = allocate((size_t)shape->own_count, sizeof(Body), error)) &&
        (arrays->forces = allocate(1, own_sums, error)) &&
        (device->potentials = allocate(1, own_sums, error)) &&
        (arrays->points = allocate(1, nbody_points_size(plan, tiles), error)) &&
        (arrays->running = allocate((size_t)tiles * (size_t)shape->tiling.tile,
                                    SUM_PARTS * sizeof(double), error)) &&
        (task->ranks == 1 ||
         ((arrays->shared_points = allocate(1, nbody_sums_size(plan, tiles), error)) &&
          (arrays->shared_sums = allocate(1, nbody_sums_size(plan, tiles), error)))) &&
        (state->slots = allocate((size_t)device->slots, state->slot_size, error)))
        return device;
    destroy(device);
    return NULL;
}

static bool copy(NbodyDevice *device, void *to, const void *from, size_t size, Error *error) {
    (void)device, (void)error;
    memcpy(to, from, size);
    return true;
}

static bool move_bodies(NbodyDevice *device, const NbodyMove *move, Error *error) {
    (void)error;
    State *state = (State *)device;
    Range bodies = {0, device->arrays.own_count};
    uint64_t fault = state->fault;
    if (move->saves)
        memcpy(device->arrays.saved, device->arrays.bodies, (size_t)bodies.end * sizeof(Body));
#pragma omp parallel for reduction(min : fault) if (bodies.end >= LEAST_BODIES_FOR_THREADS)
    for (int thread = 0; thread < state->threads; thread++) {
        uint64_t found =
            state->kernels.move(&device->arrays, move, range_part(bodies, thread, state->threads));
        fault = found < fault ? found : fault;
    }
    state->fault = fault;
    return true;
}

static bool add(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error) {
    (void)error;
    const State *state = (State *)device;
    const NbodyArrays *arrays = &device->arrays;
    const int tiles = batch_tile_count(batch);
#pragma omp parallel if (batch.blocks > 1)
    {
#pragma omp for schedule(dynamic)
        for (int slot = 0; slot < batch.blocks; slot++)
            state->kernels.block(arrays, law, batch_block(batch, slot),
                                 state->slots + (size_t)slot * state->slot_size);
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < tiles; i++)
            state->kernels.gather(arrays, batch, batch_tile(batch, i), state->slots);
    }
    return true;
}

static bool load(NbodyDevice *device, Range bodies, bool masses, Error *error) {
    (void)error;
    ((State *)device)->kernels.load(&device->arrays, bodies, masses);
    return true;
}

static bool deliver(NbodyDevice *device, Delivery delivery, Error *error) {
    (void)error;
    ((State *)device)->kernels.deliver(&device->arrays, delivery);
    return true;
}

static bool finished(NbodyDevice *device, int64_t *count, Error *error) {
    (void)error;
    *count = device->queued;
    return true;
}

const NbodyBackend nbody_cpu = {
    .create = create,
    .copy = copy,
    .move = move_bodies,
    .load = load,
    .add = add,
    .deliver = deliver,
    .finished = finished,
    .destroy = destroy,
};
