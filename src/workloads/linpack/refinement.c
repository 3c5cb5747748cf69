#include "workloads/linpack/refinement.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"

#include <math.h>
#include <string.h>

/* What a cycle aims for, where there is no goal. */
#define CYCLE_GAIN 1e-6

/* The flexible form, which keeps the preconditioned vectors: rounding makes solving with the
 * factors not quite linear. */
typedef struct {
    const Refinement *refinement;
    Task *task;
    int size;
    double *basis, *directions, *unweighed;
    double upper[REFINEMENT_CYCLE][REFINEMENT_CYCLE + 1]; /* by columns, once rotated */
    double cosines[REFINEMENT_CYCLE], sines[REFINEMENT_CYCLE], target[REFINEMENT_CYCLE + 1];
} Gmres;

static double *vector_at(const Gmres *gmres, double *vectors, int index) {
    return vectors + (size_t)index * (size_t)gmres->size;
}

static double dot(const double *x, const double *y, int size) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < size; i++)
        sum += x[i] * y[i];
    return sum;
}

static void add_multiple(double *to, double factor, const double *from, int size) {
#pragma omp simd
    for (int i = 0; i < size; i++)
        to[i] += factor * from[i];
}

static void divide(double *vector, double divisor, int size) {
    for (int i = 0; i < size; i++)
        vector[i] /= divisor;
}

/* Returns the length that it had. Its squares would overflow first. */
static double normalise(double *vector, int size) {
    const double largest = vector_largest(vector, size);
    if (largest == 0)
        return 0;
    divide(vector, largest, size);
    const double length = sqrt(dot(vector, vector, size));
    divide(vector, length, size);
    return largest * length;
}

static bool has_failed(const Gmres *gmres) {
    return !gmres->refinement->substitution->factors->processor.ok;
}

/* Divides each equation by its row's sum. A row of zeros has given a zero pivot before this. */
static void weigh(const Gmres *gmres, double *vector) {
    for (int i = 0; i < gmres->size; i++)
        vector[i] /= gmres->refinement->row_sums[i];
}

/* `unit` is weighed, and has length 1. Scaled as the factors are, it is within the range of floats.
 */
static void precondition(const Gmres *gmres, const double *unit, double *into) {
    const Refinement *refinement = gmres->refinement;
    for (int i = 0; i < gmres->size; i++)
        gmres->unweighed[i] = unit[i] * (refinement->row_sums[i] * refinement->scales[i]);
    substitution_solve(refinement->substitution, gmres->task, gmres->unweighed, into);
}

/* Ranks may round differently, but must take the same turns. */
static double agreed(const Gmres *gmres, double value) {
    if (!has_failed(gmres))
        team_max(gmres->task, &value, 1);
    return value;
}

static void rotate(double *pair, double cosine, double sine) {
    const double first = cosine * pair[0] + sine * pair[1];
    pair[1] = cosine * pair[1] - sine * pair[0];
    pair[0] = first;
}

/* Returns the length of the least residual in the directions so far. */
static double extend(Gmres *gmres, int index) {
    const int size = gmres->size;
    double *direction = vector_at(gmres, gmres->directions, index),
           *next = vector_at(gmres, gmres->basis, index + 1);
    double *column = gmres->upper[index];
    precondition(gmres, vector_at(gmres, gmres->basis, index), direction);
    substitution_multiply(gmres->refinement->substitution, gmres->task, gmres->refinement->a,
                          direction, next);
    weigh(gmres, next);
    for (int i = 0; i <= index; i++) {
        column[i] = dot(next, vector_at(gmres, gmres->basis, i), size);
        add_multiple(next, -column[i], vector_at(gmres, gmres->basis, i), size);
    }
    column[index + 1] = normalise(next, size);
    for (int i = 0; i < index; i++)
        rotate(column + i, gmres->cosines[i], gmres->sines[i]);
    const double length = hypot(column[index], column[index + 1]);
    gmres->cosines[index] = column[index] / length;
    gmres->sines[index] = column[index + 1] / length;
    column[index] = length;
    gmres->target[index + 1] = 0;
    rotate(gmres->target + index, gmres->cosines[index], gmres->sines[index]);
    return fabs(gmres->target[index + 1]);
}

/* Improves x, whose residual is the first of the basis, until that has shrunk by `factor`. */
static int run_cycle(Gmres *gmres, double factor, double *x) {
    const double length = gmres->target[0] = normalise(gmres->basis, gmres->size);
    int count = 0;
    for (double left = 1;
         count < REFINEMENT_CYCLE && left > factor && isfinite(left) && !has_failed(gmres);) {
        left = agreed(gmres, extend(gmres, count++) / length);
        gmres->task->progress(gmres->task, 0.95);
    }
    for (int i = count - 1; i >= 0; i--) {
        const double weight = gmres->target[i] / gmres->upper[i][i];
        add_multiple(gmres->target, -weight, gmres->upper[i], i);
        add_multiple(x, weight, vector_at(gmres, gmres->directions, i), gmres->size);
    }
    return count;
}

/* Leaves the residual as the first of the basis, and returns HPL's measure of the weighed system,
 * whose b's largest is `b_size`. */
static double measure(const Gmres *gmres, const double *b, double b_size, const double *x) {
    const Refinement *refinement = gmres->refinement;
    const int size = gmres->size;
    substitution_multiply(refinement->substitution, gmres->task, refinement->a, x, gmres->basis);
    for (int i = 0; i < size; i++)
        gmres->basis[i] = b[i] - gmres->basis[i];
    weigh(gmres, gmres->basis);
    return agreed(gmres,
                  problem_scaled_residual(refinement->problem, vector_largest(gmres->basis, size),
                                          1, vector_largest(x, size), b_size));
}

int refinement_solve(const Refinement *refinement, Task *task, const double *b, double *x) {
    const int size = refinement->problem->size;
    AUTO_FREE double *vectors =
        memory_zeroed((2 * REFINEMENT_CYCLE + 2) * (size_t)size, sizeof(double));
    Gmres gmres = {refinement,
                   task,
                   size,
                   .directions = vectors,
                   .basis = vectors + REFINEMENT_CYCLE * (size_t)size,
                   .unweighed = vectors + (2 * REFINEMENT_CYCLE + 1) * (size_t)size};
    memcpy(gmres.basis, b, (size_t)size * sizeof *b);
    weigh(&gmres, gmres.basis);
    const double b_size = vector_largest(gmres.basis, size), length = normalise(gmres.basis, size);
    const double goal = refinement->problem->file ? 0 : 1 / sqrt(size);
    precondition(&gmres, gmres.basis, x);
    for (int i = 0; i < size; i++)
        x[i] *= length;
    int count = 0;
    for (double last = INFINITY; !has_failed(&gmres);) {
        const double residual = measure(&gmres, b, b_size, x);
        if (residual <= goal || !(residual < last / 2) || count >= MOST_REFINEMENTS)
            break;
        count += run_cycle(&gmres, goal > 0 ? goal / residual / 2 : CYCLE_GAIN, x);
        last = residual;
    }
    return count;
}
