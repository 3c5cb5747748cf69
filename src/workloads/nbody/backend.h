/* How bodies are held and pairs are summed on one kind of device. */
#pragma once

#include "base/isa.h"
#include "workloads/nbody/plan.h"

/* The start of each back end's own state. */
typedef struct {
    NbodyArrays arrays; /* `forces` is host memory if there are several ranks */
    void *partial;      /* host memory: this rank's sums */
    int slots;          /* the most blocks in a batch */
    int most_fused;     /* evaluations in one launch of fused steps; 0 if forces come from tiles */
    int depth;          /* how many operations may be left unfinished */
    int64_t queued;     /* operations so far */
} NbodyDevice;

/* `move`, `add`, `deliver` and `fuse` are operations: they may return early, and take effect in
 * order. */
typedef struct {
    NbodyDevice *(*create)(const Task *task, const NbodyPlan *plan, Error *error);
    /* Between the host and the device's arrays, once all operations have finished. */
    bool (*copy)(NbodyDevice *device, void *to, const void *from, size_t size, Error *error);
    /* Moves the bodies, and updates their points. */
    bool (*move)(NbodyDevice *device, const NbodyMove *move, Error *error);
    bool (*add)(NbodyDevice *device, NbodyLaw law, Batch batch, Error *error);
    /* Rounds running sums into `partial` or `forces`, and clears them. */
    bool (*deliver)(NbodyDevice *device, Range values, void *into, Error *error);
    /* Several steps in one launch, without tiles. It leaves the last forces in `forces`, and the
     * points out of date until the next `move`. */
    bool (*fuse)(NbodyDevice *device, const NbodyFusedSteps *fused, Error *error);
    /* How many operations have finished. */
    bool (*finished)(NbodyDevice *device, int64_t *count, Error *error);
    void (*destroy)(NbodyDevice *device);
} NbodyBackend;

extern const NbodyBackend nbody_cpu, nbody_gpu;

/* Slots for one CPU thread, and for one multiprocessor over all of a rank's streams. */
enum { NBODY_CPU_SLOTS = 32, NBODY_GPU_SLOTS = 64 };

/* The CPU's kernels in one precision; see cpu_kernels.h. */
typedef struct {
    void (*block)(const NbodyArrays *arrays, NbodyLaw law, TilePair pair, void *slot);
    void (*gather)(const NbodyArrays *arrays, Batch batch, int tile, const void *slots);
    void (*deliver)(const NbodyArrays *arrays, Range values, void *into);
    /* Returns the first fault among these bodies. */
    uint64_t (*move)(const NbodyArrays *arrays, const NbodyMove *move, Range bodies);
} NbodyCpuKernels;

ISA_DECLARE(NbodyCpuKernels, nbody_single_kernels, (void));
ISA_DECLARE(NbodyCpuKernels, nbody_double_kernels, (void));
