/* Double-precision products from cuBLAS's INT8 ones; residues.h has the method. Only in a build
 * with CUDA. An element that would be less accurate that way than FP64 allows, or whose row or
 * column is not finite, is formed natively. The GPU decides that, so the host never waits, and an
 * element's bits depend on its row and column alone, however a product is cut up. */
#pragma once

#include "gpu/cuda/blas.h"
#include "gpu/cuda/emulation_plan.h"

typedef struct Emulation Emulation;

/* Allocates emulation_bytes(), which must not be 0, and takes a moment to try cuBLAS's calls. It
 * borrows `blas`. Close accepts NULL. */
Emulation *emulation_open(const Gpu *gpu, Blas *blas, EmulationRoom room, Error *error);
void emulation_close(Emulation *emulation);

/* Queues a product. Those on different streams take turns, since they share the workspace. */
bool emulation_multiply(Emulation *emulation, const DoubleProduct *product, GpuStream stream,
                        Error *error);

/* Times both ways on as much of the product as takes a moment, and leaves C spoilt. The operands
 * should be like the real ones: zeros, say, would hide the elements that are formed natively. */
bool emulation_is_faster(Emulation *emulation, const DoubleProduct *product, GpuStream stream,
                         bool *is_faster, Error *error);

/* Multiply-adds that emulation_multiply() was given, by the way in which they were done. */
typedef struct {
    double emulated, native;
} EmulationWork;

/* Since it was last taken, or the ways were timed. It waits for the products. */
bool emulation_take_work(Emulation *emulation, EmulationWork *work, Error *error);
