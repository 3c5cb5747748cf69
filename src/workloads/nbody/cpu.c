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
    void *addresses[NBODY_ARRAYS];
} State;

static void destroy(NbodyDevice *device) {
    State *state = (State *)device;
    for (int array = 0; array < NBODY_ARRAYS; array++)
        free(state->addresses[array]);
    free(state->slots);
    free(state);
}

static void *allocate(size_t count, size_t size, Error *error) {
    void *memory = memory_for_data(count, size, error);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static NbodyDevice *create(const Task *task, const NbodyPlan *plan, const NbodyShape *shape,
                           int64_t most_blocks, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    NbodyDevice *device = &state->device;
    state->kernels =
        plan->single ? ISA_PICK(nbody_single_kernels)() : ISA_PICK(nbody_double_kernels)();
    state->threads = task->threads;
    state->slot_size = nbody_slot_size(plan);
    device->slots = (int)fmin(NBODY_CPU_SLOTS * task->threads, (double)most_blocks);
    device->shape = *shape;
    bool ok = (state->slots = allocate((size_t)device->slots, state->slot_size, error));
    for (int array = 0; ok && array < (task->ranks > 1 ? NBODY_ARRAYS : NBODY_SHARED_POINTS);
         array++)
        ok = (state->addresses[array] = allocate(1, nbody_array_size(shape, array), error));
    device->shared_points = state->addresses[NBODY_SHARED_POINTS];
    device->shared_sums = state->addresses[NBODY_SHARED_SUMS];
    if (ok)
        return device;
    destroy(device);
    return NULL;
}

static NbodyArrays arrays_of(const NbodyDevice *device) {
    return nbody_arrays(&device->shape, ((const State *)device)->addresses);
}

static bool write_array(NbodyDevice *device, NbodyArray to, size_t offset, const void *from,
                        size_t size, Error *error) {
    (void)error;
    memcpy((char *)((State *)device)->addresses[to] + offset, from, size);
    return true;
}

static bool read_array(NbodyDevice *device, void *to, NbodyArray from, size_t size, Error *error) {
    (void)error;
    memcpy(to, ((State *)device)->addresses[from], size);
    return true;
}

static bool move_bodies(NbodyDevice *device, const NbodyMove *move, Error *error) {
    (void)error;
    State *state = (State *)device;
    const NbodyArrays arrays = arrays_of(device);
    Range bodies = {0, arrays.shape.own_count};
    uint64_t fault = *arrays.fault;
    if (move->saves)
        memcpy(arrays.saved, arrays.bodies, (size_t)bodies.end * sizeof(Body));
#pragma omp parallel for reduction(min : fault) if (bodies.end >= LEAST_BODIES_FOR_THREADS)
    for (int thread = 0; thread < state->threads; thread++) {
        uint64_t found =
            state->kernels.move(&arrays, move, range_part(bodies, thread, state->threads));
        fault = found < fault ? found : fault;
    }
    *arrays.fault = fault;
    return true;
}

static bool add(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error) {
    (void)error;
    const State *state = (State *)device;
    const NbodyArrays arrays = arrays_of(device);
    const int tiles = batch_tile_count(batch);
#pragma omp parallel if (batch.blocks > 1)
    {
#pragma omp for schedule(dynamic)
        for (int slot = 0; slot < batch.blocks; slot++)
            state->kernels.block(&arrays, law, batch_block(batch, slot),
                                 state->slots + (size_t)slot * state->slot_size);
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < tiles; i++)
            state->kernels.gather(&arrays, batch, batch_tile(batch, i), state->slots);
    }
    return true;
}

static bool load(NbodyDevice *device, Range bodies, bool masses, Error *error) {
    (void)error;
    const NbodyArrays arrays = arrays_of(device);
    ((State *)device)->kernels.load(&arrays, bodies, masses);
    return true;
}

static bool deliver(NbodyDevice *device, Delivery delivery, Error *error) {
    (void)error;
    const State *state = (State *)device;
    state->kernels.deliver(nbody_delivery_arrays(&device->shape, state->addresses, delivery));
    return true;
}

static bool finished(NbodyDevice *device, int64_t *count, Error *error) {
    (void)error;
    *count = device->queued;
    return true;
}

const NbodyBackend nbody_cpu = {
    .create = create,
    .write = write_array,
    .read = read_array,
    .move = move_bodies,
    .load = load,
    .add = add,
    .deliver = deliver,
    .finished = finished,
    .destroy = destroy,
};
