/* The length of a vector r is the root mean square of r . x over random vectors x whose elements
 * have variance 1. So once A x and V x are known, every eigenpair's errors take O(size):
 *
 *   (A v - w v) . x = v . (A x) - w (v . x)        (V^T v - e) . x = v . (V x) - e . x
 *
 * With eight such probes, an error is underestimated tenfold about once in ten million times. */
#pragma once

#include "base/isa.h"
#include "workloads/precision.h"

enum { PROBES = 8 };

/* One element of each probe, or of a product with each. */
typedef struct {
    _Alignas(64) double of[PROBES];
} ProbeValues;

typedef struct {
    int64_t size;
    bool single;
    ProbeValues *x, *ax, *vx;
} Probes;

/* Infinite where they would be NaN. */
typedef struct {
    double residual, orthogonality;
} PairErrors;

/* Adds row i of A, as far as the diagonal, and eigenvector i to the products. Rows come in order,
 * and `vx` starts at zero. A is multiplied by `scale`, so that nothing overflows. */
ISA_DECLARE(void, eigen_probe_row,
            (const Probes *probes, int64_t i, const void *a, double scale, const void *v));

/* Once the products are complete. `value` has been scaled like A. */
ISA_DECLARE(PairErrors, eigen_probe_pair,
            (const Probes *probes, int64_t i, double value, const void *v));
