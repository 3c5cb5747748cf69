/* There are no fused steps, since OpenCL 1.2 gives work groups no way to wait for each other. */
#include "gpu/opencl/program.h"
#include "workloads/nbody/gpu_kernels.h"
#include "workloads/nbody/opencl_move.h"
#include "workloads/precision.h"

#include <stdio.h>

enum { THREADS = 128, TAKEN = 2, REFERENCE_THREADS = 64 };

extern const char nbody_pairs_cl[], nbody_bodies_cl[], nbody_reference_cl[];

#define ARRAY(name) OPENCL_POINTER(on->arrays[name].device)

static bool blocks(const NbodyGpu *on, NbodyLaw law, Batch batch, GpuPointer slots,
                   GpuStream stream, Error *error) {
    const NbodyShape *shape = on->shape;
    const int held = shape->single ? 8 : 4;
    OpenclProgram program = {.source = nbody_pairs_cl};
    /* Allowing for subnormal squares would cost an inverse root three more instructions. */
    snprintf(program.options, sizeof program.options,
             "-DSINGLE=%d -DTILE=%d -DHELD=%d -DTAKEN=%d%s", shape->single, shape->tiling.tile,
             held, TAKEN, shape->single ? " -cl-denorms-are-zero" : "");
    double softening;
    real_set(&softening, 0, shape->single, shape->softening_squared);
    const OpenclLaunch launch = {law == LAW_FORCE ? "forces" : "potentials", batch.blocks,
                                 shape->tiling.tile / held};
    return opencl_launch(
        on->gpu, &program, launch,
        OPENCL_ARGUMENTS(OPENCL_FROM(batch), OPENCL_FROM(shape->tiling.bodies), ARRAY(NBODY_POINTS),
                         {&softening, real_size(shape->single)}, OPENCL_POINTER(slots)),
        stream, error);
}

/* One of bodies.cl's kernels, with a thread for each item. */
static bool launch_each(const NbodyGpu *on, const char *kernel, int64_t items,
                        const OpenclArgument *arguments, GpuStream stream, Error *error) {
    OpenclProgram program = {.source = nbody_bodies_cl};
    snprintf(program.options, sizeof program.options, "-DSINGLE=%d -DTILE=%d -DTHREADS=%d",
             on->shape->single, on->shape->tiling.tile, THREADS);
    return opencl_launch(on->gpu, &program,
                         (OpenclLaunch){kernel, opencl_groups(items, THREADS), THREADS}, arguments,
                         stream, error);
}

static bool gather(const NbodyGpu *on, Batch batch, GpuPointer slots, GpuStream stream,
                   Error *error) {
    const int64_t values = (int64_t)batch_tile_count(batch) * on->shape->tiling.tile * SUM_PARTS;
    return launch_each(
        on, "gather", values,
        OPENCL_ARGUMENTS(OPENCL_FROM(batch), OPENCL_POINTER(slots), ARRAY(NBODY_RUNNING)), stream,
        error);
}

static GpuPointer place_in(const NbodyGpu *on, NbodyArray array, int value, size_t size) {
    return gpu_advance(on->arrays[array].device, (size_t)value * size);
}

static bool deliver(const NbodyGpu *on, Delivery delivery, GpuStream stream, Error *error) {
    const size_t real = real_size(on->shape->single);
    const GpuPointer running = place_in(on, NBODY_RUNNING, delivery.first, sizeof(double));
    const GpuPointer addend = place_in(on, NBODY_SHARED_SUMS, delivery.first, real);
    const GpuPointer into = place_in(on, delivery.into, delivery_start(delivery), real);
    return launch_each(on, "deliver", delivery.values,
                       OPENCL_ARGUMENTS(OPENCL_POINTER(running),
                                        OPENCL_VALUE(int, delivery.adds_shared),
                                        OPENCL_POINTER(addend), OPENCL_POINTER(into)),
                       stream, error);
}

static bool load(const NbodyGpu *on, Range bodies, bool masses, GpuStream stream, Error *error) {
    return launch_each(on, "load", range_length(bodies),
                       OPENCL_ARGUMENTS(ARRAY(NBODY_SHARED_POINTS), ARRAY(NBODY_POINTS),
                                        OPENCL_VALUE(int, (int)bodies.begin),
                                        OPENCL_VALUE(int, (int)bodies.end),
                                        OPENCL_VALUE(int, masses)),
                       stream, error);
}

static bool move_bodies(const NbodyGpu *on, const NbodyMove *move, GpuStream stream, Error *error) {
    const NbodyView *view = &move->view;
    const OpenclMove how = {.kick = move->kick,
                            .dt = move->dt,
                            .origin_x = view->origin[0],
                            .origin_y = view->origin[1],
                            .origin_z = view->origin[2],
                            .per_length = view->per_length,
                            .per_mass = view->per_mass,
                            .step = move->step,
                            .own_first = on->shape->own_first,
                            .own_count = on->shape->own_count,
                            .kicks = move->closes + move->opens,
                            .drifts = move->opens,
                            .saves = move->saves,
                            .shares = on->arrays[NBODY_SHARED_POINTS].host != NULL,
                            .shares_masses = move->shares_masses};
    return launch_each(on, "move", how.own_count,
                       OPENCL_ARGUMENTS(OPENCL_FROM(how), ARRAY(NBODY_BODIES), ARRAY(NBODY_SAVED),
                                        ARRAY(NBODY_FORCES), ARRAY(NBODY_FAULT),
                                        ARRAY(NBODY_POINTS), ARRAY(NBODY_SHARED_POINTS)),
                       stream, error);
}

static bool reference(const Gpu *gpu, const GpuReferencePairs *pairs, GpuStream stream,
                      Error *error) {
    OpenclProgram program = {.source = nbody_reference_cl};
    snprintf(program.options, sizeof program.options, "-DTHREADS=%d", REFERENCE_THREADS);
    return opencl_launch(
        gpu, &program, (OpenclLaunch){"reference", pairs->target_count, REFERENCE_THREADS},
        OPENCL_ARGUMENTS(OPENCL_POINTER(pairs->targets), OPENCL_POINTER(pairs->sources),
                         OPENCL_POINTER(pairs->sums), OPENCL_FROM(pairs->source_count),
                         OPENCL_FROM(pairs->softening_squared)),
        stream, error);
}

const NbodyKernels nbody_opencl = {
    .blocks = blocks,
    .gather = gather,
    .deliver = deliver,
    .load = load,
    .move = move_bodies,
    .reference = reference,
};
