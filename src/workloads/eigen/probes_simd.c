#include "base/simd.h"
#include "workloads/eigen/probes.h"

#include <math.h>

enum { VECTORS = PROBES / DOUBLE_LANES };

static inline Doubles *vectors_of(ProbeValues *values) {
    return (Doubles *)values->of;
}

static inline void add_multiple(Doubles *sum, double factor, const Doubles *term) {
    for (int k = 0; k < VECTORS; k++)
        sum[k] += factor * term[k];
}

void ISA_NAME(eigen_probe_row)(const Probes *probes, int64_t i, const void *a, double scale,
                               const void *v) {
    const Probes p = *probes;
    Doubles sum[VECTORS] = {0}, x[VECTORS] = {0};
    add_multiple(x, 1, vectors_of(&p.x[i]));
    for (int64_t j = 0; j < i; j++) {
        double element = scale * real_get(a, j, p.single);
        add_multiple(sum, element, vectors_of(&p.x[j]));
        add_multiple(vectors_of(&p.ax[j]), element, x);
    }
    add_multiple(sum, scale * real_get(a, i, p.single), x);
    for (int k = 0; k < VECTORS; k++)
        vectors_of(&p.ax[i])[k] = sum[k];
    for (int64_t j = 0; j < p.size; j++)
        add_multiple(vectors_of(&p.vx[j]), real_get(v, j, p.single), x);
}

static inline double root_mean_square(const Doubles *values) {
    Doubles squares = {0};
    for (int k = 0; k < VECTORS; k++)
        squares += values[k] * values[k];
    double sum = 0;
    for (int lane = 0; lane < DOUBLE_LANES; lane++)
        sum += squares[lane];
    return isnan(sum) ? INFINITY : sqrt(sum / PROBES);
}

PairErrors ISA_NAME(eigen_probe_pair)(const Probes *probes, int64_t i, double value,
                                      const void *v) {
    const Probes p = *probes;
    Doubles residual[VECTORS] = {0}, overlap[VECTORS] = {0}, along[VECTORS] = {0};
    for (int64_t j = 0; j < p.size; j++) {
        double element = real_get(v, j, p.single);
        add_multiple(residual, element, vectors_of(&p.ax[j]));
        add_multiple(overlap, element, vectors_of(&p.vx[j]));
        add_multiple(along, element, vectors_of(&p.x[j]));
    }
    add_multiple(residual, -value, along);
    add_multiple(overlap, -1, vectors_of(&p.x[i]));
    return (PairErrors){root_mean_square(residual), root_mean_square(overlap)};
}
