/* What main.c shares with the variants: gravity between all pairs, by leapfrog, in single
 * precision. nbody.f90 repeats these declarations. */
#ifndef NBODY_H
#define NBODY_H

#include <stdbool.h>

#define DT 1e-3f
#define SOFTENING 0.01f

/* `places` goes on to this length with bodies of no mass, so that a loop can take several at once.
 */
#define PADDED(n) (((n) + 63) / 64 * 64)

typedef struct __attribute__((aligned(16))) {
    float x, y, z, mass;
} Place;

typedef struct {
    float vx, vy, vz, ax, ay, az;
    double energy_start, energy_end; /* the body's half of its potential energy */
} Body;

#ifdef __cplusplus
extern "C" {
#endif

double now(void);

/* True if the variant was built for a GPU, and its loops would not run on one. */
bool lacks_gpu(void);

/* Finds the energies and forces, takes the steps, and finds the energies again. Leaves the outcome
 * in `bodies`, and returns the seconds that the steps alone took. */
double simulate(Place *places, Body *bodies, int n, int steps);

#ifdef __cplusplus
}
#endif

#endif
