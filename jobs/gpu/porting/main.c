/* nbody-VARIANT BODIES STEPS: the bodies and the check, which are the same for every variant. */
#include "nbody.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* The same numbers as clusterrun's model: cube with seed: 1. */
static uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

static float coordinate(int body, int axis) {
    uint64_t bits = mix(mix(mix(2) + body) + axis * 0x9e3779b97f4a7c15u);
    return (float)((double)(bits >> 11) / 0x1p52 - 1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* 0 for anything but a number from 1 to a billion, which leaves an int room for rounding up. */
static int count(const char *text) {
    char *end;
    double number = strtod(text, &end);
    return !*end && number >= 1 && number <= 1e9 ? (int)number : 0;
}

int main(int argc, char **argv) {
    if (lacks_gpu()) {
        puts("no GPU: the code would fall back to the host, or not run at all");
        return 1;
    }
    int n = argc == 3 ? count(argv[1]) : 0, steps = n ? count(argv[2]) : 0;
    Place *places = n > 1 && steps > 0 ? calloc(PADDED(n), sizeof(Place) + sizeof(Body)) : NULL;
    if (!places) {
        puts("usage: nbody BODIES STEPS, with 2 or more bodies that fit in memory");
        return 1;
    }
    Body *bodies = (Body *)(places + PADDED(n));
    for (int i = 0; i < n; i++)
        places[i] = (Place){coordinate(i, 0), coordinate(i, 1), coordinate(i, 2), 1.0f / (float)n};

    double seconds = simulate(places, bodies, n, steps), start = 0, end = 0, kinetic = 0;
    for (const Body *b = bodies; b < bodies + n; b++) {
        kinetic += (b->vx * b->vx + b->vy * b->vy + b->vz * b->vz) / (2.0 * n);
        start += b->energy_start;
        end += b->energy_end;
    }
    end += kinetic;
    printf("seconds %g\nenergy from %.9f to %.9f\nkinetic %.7g\n", seconds, start, end, kinetic);
    /* The bodies start at rest, so wrong forces show against the kinetic energy that they gave. */
    puts(fabs(end - start) < 0.02 * kinetic ? "energy is conserved" : "the energy drifted");
    free(places);
    return 0;
}
