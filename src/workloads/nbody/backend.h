/* How bodies are held and pairs are summed on one kind of device. */
#pragma once

#include "base/isa.h"
#include "workloads/nbody/plan.h"

/* The start of each back end's own state. */
typedef struct {
    NbodyShape shape;
    void *shared_points, *shared_sums; /* in host memory; NULL with one rank */
    int slots;                         /* the most blocks in a batch */
    int most_fused; /* evaluations in one launch of fused steps; 0 if forces come from tiles */
    int depth;      /* how many operations may be left unfinished */
    int64_t queued; /* operations so far */
} NbodyDevice;

/* `move`, `add`, `deliver` and `fuse` are operations: they may return early, and take effect in
 * order. */
typedef struct {
    /* No batch will have more than `most_blocks`. */
    NbodyDevice *(*create)(const Task *task, const NbodyPlan *plan, const NbodyShape *shape,
                           int64_t most_blocks, Error *error);
    /* Between the host and the device's arrays, once all operations have finished. */
    bool (*write)(NbodyDevice *device, NbodyArray to, size_t offset, const void *from, size_t size,
                  Error *error);
    bool (*read)(NbodyDevice *device, void *to, NbodyArray from, size_t size, Error *error);
    /* Moves the rank's own bodies, and updates their points and shared points. */
    bool (*move)(NbodyDevice *device, const NbodyMove *move, Error *error);
    /* Turns other ranks' shared points into points, before any later `add` or `deliver`. */
    bool (*load)(NbodyDevice *device, Range bodies, bool masses, Error *error);
    bool (*add)(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error);
    bool (*deliver)(NbodyDevice *device, Delivery delivery, Error *error);
    /* Several steps in one launch, without tiles. It leaves the last forces in `forces`, and the
     * points out of date until the next `move`. */
    bool (*fuse)(NbodyDevice *device, const NbodyFusedSteps *fused, Error *error);
    /* How many operations have finished. */
    bool (*finished)(NbodyDevice *device, int64_t *count, Error *error);
    void (*destroy)(NbodyDevice *device);
} NbodyBackend;

extern const NbodyBackend nbody_cpu, nbody_gpu;

/* Whether that GPU's driver has fused steps. */
bool nbody_gpu_can_fuse(const Gpu *gpu);

/* Slots for one CPU thread, and for one multiprocessor over all of a rank's streams. */
enum { NBODY_CPU_SLOTS = 32, NBODY_GPU_SLOTS = 64 };

/* The CPU's kernels in one precision; see cpu_kernels.h. */
typedef struct {
    void (*block)(const NbodyArrays *arrays, NbodyLaw law, TilePair pair, void *slot);
    void (*gather)(const NbodyArrays *arrays, Batch batch, int tile, const void *slots);
    void (*deliver)(DeliveryArrays delivery);
    void (*load)(const NbodyArrays *arrays, Range bodies, bool masses);
    /* Returns the first fault among these bodies. */
    uint64_t (*move)(const NbodyArrays *arrays, const NbodyMove *move, Range bodies);
} NbodyCpuKernels;

ISA_DECLARE(NbodyCpuKernels, nbody_single_kernels, (void));
ISA_DECLARE(NbodyCpuKernels, nbody_double_kernels, (void));
