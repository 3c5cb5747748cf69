/* Generated systems of total mass 1. They use only arithmetic and square roots, which round alike
 * on every node, as a maths library's other functions need not. */
#include "workloads/nbody/system.h"
#include "workloads/random.h"

typedef struct {
    uint64_t sequence, used;
} Draws;

static double draw(Draws *draws) {
    return random_unit(draws->sequence, draws->used++);
}

static void draw_direction(Draws *draws, double length, double vector[3]) {
    double square;
    do {
        square = 0;
        for (int axis = 0; axis < 3; axis++) {
            vector[axis] = 2 * draw(draws) - 1;
            square += vector[axis] * vector[axis];
        }
    } while (square > 1 || square == 0);
    for (int axis = 0; axis < 3; axis++)
        vector[axis] *= length / sqrt(square);
}

/* The scale radius 3 pi / 16 gives an energy of -1/4 when gravity is 1. */
static void draw_plummer(Draws *draws, double gravity, Body *body) {
    const double scale = 3 * M_PI / 16;
    /* The mass within r is u^3, with u = r / sqrt(r^2 + scale^2), and the largest of three draws is
     * distributed so. The outermost thousandth, which reaches to infinity, is left out. */
    double u;
    do {
        u = 0;
        for (int i = 0; i < 3; i++)
            u = fmax(u, draw(draws));
    } while (u * u * u > 0.999);
    double depth = sqrt(1 - u * u);
    draw_direction(draws, scale * u / depth, body->position);
    /* As a fraction q of the escape speed, the speed has the density q^2 (1 - q^2)^(7/2) < 0.1. */
    double q, rest;
    do {
        q = draw(draws);
        rest = 1 - q * q;
    } while (0.1 * draw(draws) > q * q * rest * rest * rest * sqrt(rest));
    draw_direction(draws, q * sqrt(2 * gravity * depth / scale), body->velocity);
}

void system_generate(NbodySystem *system, NbodyModel model, uint64_t seed) {
    const bool is_cube = model == MODEL_CUBE;
#pragma omp parallel for schedule(static)
    for (int i = 0; i < system->count; i++) {
        Draws draws = {random_sequence(seed, (uint64_t)system->first + (uint64_t)i), 0};
        Body *body = &system->bodies[i];
        *body = (Body){.mass = 1.0 / system->total};
        if (is_cube)
            for (int axis = 0; axis < 3; axis++)
                body->position[axis] = 2 * draw(&draws) - 1;
        else
            draw_plummer(&draws, system->gravity, body);
    }
}
