/* The engine on one rank: on the CPU, and on a GPU where there is one. */
#include "unit.h"

#include "test_gpu.h"

#include "base/memory.h"
#include "workloads/nbody/check.h"
#include "workloads/nbody/engine.h"
#include "workloads/nbody/integer_cube.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

static Gpu *gpu;

static void ignore_progress(Task *task, double fraction) {
    (void)task, (void)fraction;
}

static Task task_on(Gpu *device, int threads) {
    static const double whole = 1;
    omp_set_num_threads(threads);
    return (Task){.ranks = 1,
                  .threads = threads,
                  .shares = &whole,
                  .gpu = device,
                  .progress = ignore_progress};
}

/* After the first `equal` masses, the others span six decades below them, and some are zero. */
static NbodySystem random_system(uint64_t *seed, int count, int equal, bool single) {
    NbodySystem system = {.bodies = memory_zeroed((size_t)count, sizeof(Body)),
                          .count = count,
                          .total = count,
                          .dt = 1e-4,
                          .softening = 0.01 * (double)random_between(seed, 0, 1),
                          .gravity = 1,
                          .single = single};
    system_generate(&system, MODEL_PLUMMER, (uint64_t)random_between(seed, 0, 1000));
    for (int i = equal; i < count; i++)
        system.bodies[i].mass *= (double)random_between(seed, 0, 9) * pow(10, -1 - i % 6);
    system_choose_frame(&system, NULL);
    return system;
}

typedef struct {
    double blocks_wanted;
    int64_t piece;  /* the most blocks in a batch; 0 to measure */
    int most_fused; /* evaluations in a launch; 0 for tiles */
    int steps;
} Setup;

static NbodyEngine *create_engine(Task *task, NbodySystem *system, Setup setup) {
    Error error;
    NbodyPlan plan = nbody_plan(system->count, system->single, 1, setup.blocks_wanted);
    plan.is_small = setup.most_fused > 0;
    AUTO_DIVISION Division division =
        division_create(plan.tiling.tiles, 1, &(int){0}, task->shares);
    NbodyEngine *engine =
        engine_create(task, plan, schedule_create(&plan, &division, 0), system, &error);
    assert_non_null(engine);
    engine->evaluator->pace.piece = setup.piece;
    engine->evaluator->device->most_fused =
        (int)fmin(engine->evaluator->device->most_fused, setup.most_fused);
    engine->steps = (Range){0, setup.steps};
    return engine;
}

/* Returns the forces. */
static double *simulate(Task *task, NbodySystem *system, Setup setup, double *potential) {
    Error error;
    NbodyEngine *engine = create_engine(task, system, setup);
    *potential = NAN;
    if (!engine_start(engine, &error) || !engine_advance(engine, setup.steps, &error) ||
        !engine_fetch(engine, &error) || !engine_potential(engine, potential, &error))
        fail_msg("%s", error.text);
    double *forces = engine_forces(engine, &error);
    assert_non_null(forces);
    engine_destroy(engine);
    return forces;
}

/* All bodies, straight from the definition, and with none of the product's own check. */
static void assert_forces(const NbodySystem *system, const double *forces, double potential) {
    const NbodyView view = system_view(system);
    const double softening = system_softening_squared(system);
    AUTO_FREE double(*points)[4] = memory_zeroed((size_t)system->count, sizeof *points);
    for (int i = 0; i < 4 * system->count; i++)
        points[i / 4][i % 4] = system_point_part(system, &view, i / 4, i % 4);
    double energy = 0, tolerance = nbody_force_tolerance(system->single);
    for (int i = 0; i < system->count; i++) {
        double sum[3] = {0}, size = 0, depth = 0;
        for (int j = 0; j < system->count; j++) {
            double gap[3], square = softening;
            for (int axis = 0; axis < 3; axis++) {
                gap[axis] = points[j][axis] - points[i][axis];
                square += gap[axis] * gap[axis];
            }
            double pull = i == j ? 0 : points[j][3] / (square * sqrt(square));
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += pull * gap[axis];
            size += pull * sqrt(square), depth += pull * square;
        }
        for (int axis = 0; axis < 3; axis++)
            if (!(fabs(forces[3 * i + axis] - sum[axis]) <= tolerance * size))
                fail_msg("body %d of %d: %.17g, not %.17g", i, system->count, forces[3 * i + axis],
                         sum[axis]);
        energy -= system->bodies[i].mass * depth / 2 * view.per_length / view.per_mass;
    }
    assert_true(fabs(potential - energy) <= tolerance * fabs(energy));
}

static void test_all_sizes(Gpu *device, int most_fused) {
    static const int counts[] = {1,   2,   3,   31,   32,   33,   127, 129,
                                 256, 257, 513, 1023, 1024, 1025, 2100};
    uint64_t seed = 3;
    for (size_t i = 0; i < 4 * LENGTH(counts); i++) {
        Task task = task_on(device, 1);
        const int count = counts[i / 4], equal[] = {0, count, 2 * count / 3};
        NbodySystem system = random_system(&seed, count, equal[i % 3], i % 2);
        double potential, wanted = i % 4 < 2 ? 0 : (double)random_between(&seed, 2, 20);
        AUTO_FREE double *forces =
            simulate(&task, &system, (Setup){wanted, 0, most_fused, 2}, &potential);
        assert_forces(&system, forces, potential);
        free(system.bodies);
    }
}

static void test_same_bits(Gpu *device, bool fused) {
    const int count = fused ? 1100 : 2500;
    for (int single = 0; single < 2; single++) {
        static const int pieces[] = {1000, 1, 3, 23};
        AUTO_FREE Body *first = NULL;
        double first_potential = 0;
        for (int i = 0; i < (int)LENGTH(pieces); i++) {
            uint64_t seed = 4;
            Gpu fewer_streams = device ? *device : (Gpu){0};
            fewer_streams.stream_count = i + 1;
            Task task = task_on(device ? &fewer_streams : NULL, i == 3 ? 3 : 1);
            NbodySystem system = random_system(&seed, count, count / 2, single);
            double potential;
            const Setup setup = {1e9, pieces[i], fused ? pieces[i] : 0, fused ? 5 : 2};
            free(simulate(&task, &system, setup, &potential));
            if (i == 0) {
                first = system.bodies, first_potential = potential;
                continue;
            }
            assert_memory_equal(system.bodies, first, (size_t)count * sizeof(Body));
            assert_true(potential == first_potential);
            free(system.bodies);
        }
    }
}

TEST(cpu_forces_are_right_at_every_ragged_size) {
    test_all_sizes(NULL, 0);
}

TEST(cpu_bits_do_not_depend_on_batches_or_threads) {
    test_same_bits(NULL, false);
}

TEST(gpu_forces_are_right_at_every_ragged_size) {
    if (!gpu)
        skip_because("no usable GPU");
    for (int kind = 0; kind < 4; kind++) {
        Gpu device = *gpu;
        device.info.fp64_slowdown = kind % 2 ? 32 : 2;
        test_all_sizes(&device, kind < 2 ? 0 : 2);
    }
}

TEST(gpu_bits_do_not_depend_on_batches_fused_steps_or_streams) {
    if (!gpu)
        skip_because("no usable GPU");
    test_same_bits(gpu, false);
    test_same_bits(gpu, true);
}

/* With one multiprocessor, each thread block takes many work items a step. */
TEST(gpu_fused_steps_end_where_the_cpu_does_however_many_blocks_are_running) {
    enum { COUNT = 1300 };
    if (!gpu)
        skip_because("no usable GPU");
    for (int kind = 0; kind < 4; kind++) {
        Gpu device = *gpu;
        device.info.multiprocessors = kind < 2 ? 1 : 100;
        NbodySystem systems[2];
        for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
            uint64_t seed = 6;
            systems[on_gpu] = random_system(&seed, COUNT, 0, kind % 2);
            systems[on_gpu].frame.velocity[0] = 100;
            Task task = task_on(on_gpu ? &device : NULL, 1);
            double potential;
            AUTO_FREE double *forces = simulate(&task, &systems[on_gpu],
                                                (Setup){.most_fused = 9, .steps = 20}, &potential);
            assert_forces(&systems[on_gpu], forces, potential);
        }
        for (int i = 0; i < 3 * COUNT; i++)
            assert_true(fabs(systems[0].bodies[i / 3].velocity[i % 3] -
                             systems[1].bodies[i / 3].velocity[i % 3]) < (kind % 2 ? 1e-7 : 1e-14));
        free(systems[0].bodies);
        free(systems[1].bodies);
    }
}

static Reals fractions;

static void note_progress(Task *task, double fraction) {
    (void)task;
    LIST_ADD(fractions, fraction);
}

TEST(progress_moves_within_a_step_and_never_back) {
    uint64_t seed = 11;
    Error error;
    Task task = task_on(NULL, 1);
    task.progress = note_progress;
    NbodySystem system = random_system(&seed, 1000, 0, false);
    NbodyEngine *engine = create_engine(&task, &system, (Setup){1e9, .piece = 1, .steps = 2});
    double potential, last = 0;
    assert_true(engine_start(engine, &error) && engine_advance(engine, 1, &error) &&
                engine_potential(engine, &potential, &error) && engine_advance(engine, 2, &error));
    FOR_EACH (fraction, fractions) {
        assert_true(*fraction >= last && *fraction < last + 0.02);
        last = *fraction;
    }
    assert_true(last == 1);
    engine_destroy(engine);
    free(fractions.items);
    free(system.bodies);
}

static double cube_by_integers(double square, double estimate) {
    uint64_t bits[2];
    memcpy(bits, (double[]){square, estimate}, sizeof bits);
    bits[0] = integer_inverse_cube(bits[0], (uint32_t)(bits[1] >> 32));
    memcpy(&square, bits, sizeof square);
    return square;
}

TEST(the_inverse_cube_by_integers_is_good_to_the_last_place_or_says_that_it_overflowed) {
    uint64_t seed = 7;
    for (int round = 0; round < 100000; round++) {
        /* Close to a power of two, the estimate may fall on its other side. */
        const double fraction = (double)random_between(&seed, -(1LL << 52), 1LL << 52) / 0x1p53;
        const double square = ldexp(1 + (round % 2 ? fraction : fraction / 1e6),
                                    (int)random_between(&seed, -670, 670));
        const double miss = (double)random_between(&seed, -1000, 1000) * 0x1p-32;
        const long double right = 1 / (square * sqrtl(square));
        const double found = cube_by_integers(square, (1 + miss) / sqrt(square));
        assert_true(fabsl(found / right - 1) < 0.7 * DBL_EPSILON);
    }
    static const double squares[] = {0, 1e-300, NAN, 1e300, INFINITY};
    for (int i = 0; i < (int)LENGTH(squares); i++)
        assert_true(cube_by_integers(squares[i], 1 / sqrt(squares[i])) == (i < 3 ? INFINITY : 0));
}

TEST(kernels_see_the_largest_mass_as_exactly_one) {
    for (int count = 1; count < 10000; count++) {
        NbodySystem system = {.bodies = &(Body){.mass = 1.0 / count}, .count = 1};
        system_choose_frame(&system, NULL);
        const NbodyView view = system_view(&system);
        assert_true(system_point_part(&system, &view, 0, 3) == 1);
    }
}

static void free_evidence(NbodyEvidence *evidence) {
    free(evidence->end->bodies);
    free((void *)evidence->forces);
    free((void *)evidence->before);
}

/* Stops once on the way, as a snapshot does, unless `stop` is 0 or the last step. */
static NbodyEvidence run_for_evidence(Task *task, NbodySystem *system, Setup setup, int stop) {
    Error error;
    bool same_bits = false;
    NbodyEngine *engine = create_engine(task, system, setup);
    if (!engine_start(engine, &error) || !engine_advance(engine, stop, &error) ||
        !engine_advance(engine, setup.steps, &error) || !engine_fetch(engine, &error))
        fail_msg("%s", error.text);
    NbodyEvidence evidence = {.end = system,
                              .forces = engine_forces(engine, &error),
                              .tile = engine->evaluator->plan.tiling.tile};
    assert_true(evidence.forces && engine_redo_singly(engine, &same_bits, &error) && same_bits);
    assert_int_equal(engine->saved_step, setup.steps - 1);
    evidence.before = setup.steps ? engine_saved_bodies(engine, &error) : NULL;
    evidence.is_open = engine->saved_is_open;
    engine_destroy(engine);
    return evidence;
}

static NbodyErrors errors_of(Task *task, const NbodyEvidence *evidence) {
    NbodyErrors errors;
    Error error;
    if (!nbody_find_errors(task, evidence, &errors, &error))
        fail_msg("%s", error.text);
    return errors;
}

/* Any units, at rest or fast, far from the origin, and with steps from far too short to far too
 * long. */
static void make_awkward(uint64_t *seed, NbodySystem *system) {
    const double length = pow(10, (double)random_between(seed, -20, 20));
    const double time = pow(10, (double)random_between(seed, -20, 20));
    const double mass = pow(10, (double)random_between(seed, -40, 40));
    const double speed = (double)random_between(seed, 0, 2) * length / time;
    const double offset = random_between(seed, 0, 3) ? 0 : 1e6 * length;
    system->dt = pow(10, (double)random_between(seed, -18, 1)) * time;
    system->softening *= length;
    system->gravity = length * length * length / (time * time * mass);
    for (Body *body = system->bodies; body < system->bodies + system->count; body++) {
        body->mass *= mass;
        for (int axis = 0; axis < 3; axis++) {
            body->position[axis] = body->position[axis] * length + offset;
            body->velocity[axis] = body->velocity[axis] * speed + offset / time;
        }
    }
    system_choose_frame(system, NULL);
}

static void test_right_answers_pass(Gpu *device, int most_fused) {
    uint64_t seed = 8;
    NbodyErrors worst = {0};
    for (int round = 0; round < 200; round++) {
        Task task = task_on(device, 1);
        const int count = (int)random_between(&seed, 1, round % 5 ? 8 : 300);
        NbodySystem system = random_system(&seed, count, (int)random_between(&seed, 0, count),
                                           round % 2 || (device && device->info.lacks_fp64));
        make_awkward(&seed, &system);
        const Setup setup = {.piece = 100,
                             .most_fused =
                                 most_fused ? (int)random_between(&seed, 1, most_fused) : 0,
                             .steps = (int)random_between(&seed, 0, most_fused + 3)};
        NbodyEvidence evidence =
            run_for_evidence(&task, &system, setup, (int)random_between(&seed, 0, setup.steps));
        const NbodyErrors errors = errors_of(&task, &evidence);
        Error why_not;
        if (!nbody_errors_are_allowed(&errors, system.single, &why_not))
            fail_msg("round %d: %s", round, why_not.text);
        worst.velocity = fmax(worst.velocity, errors.velocity);
        worst.position = fmax(worst.position, errors.position);
        free_evidence(&evidence);
    }
    /* The limits are neither nearly reached nor far looser than rounding. */
    assert_true(worst.velocity > 0.01 && worst.velocity < 0.6);
    assert_true(worst.position > 0.01 && worst.position < 0.6);
}

TEST(cpu_right_answers_pass_the_check_in_any_units) {
    test_right_answers_pass(NULL, 0);
}

TEST(gpu_right_answers_pass_the_check_in_any_units) {
    if (!gpu)
        skip_because("no usable GPU");
    test_right_answers_pass(gpu, 0);
    test_right_answers_pass(gpu, 6);
}

TEST(so_do_those_of_opencls_kernels_without_fp64) {
    Gpu *plain = test_gpu_open(2);
    const bool is_opencl = plain && plain->info.api == GPU_OPENCL;
    if (is_opencl) {
        plain->info.lacks_fp64 = true;
        test_right_answers_pass(plain, 0);
    }
    gpu_close(plain);
    if (!is_opencl)
        skip_because("no usable GPU");
}

TEST(the_check_finds_small_wild_and_missing_forces) {
    enum { COUNT = 300 };
    uint64_t seed = 5;
    Task task = task_on(NULL, 1);
    NbodySystem system = random_system(&seed, COUNT, 0, false);
    NbodyEvidence evidence = run_for_evidence(&task, &system, (Setup){.steps = 0}, 0);
    double *forces = (double *)evidence.forces;
    assert_true(errors_of(&task, &evidence).force < 1e-14);
    static const double wrong[] = {1e30, NAN, INFINITY};
    for (int i = 0; i < 30; i++) {
        double *place = &forces[random_between(&seed, 0, 3 * COUNT - 1)], right = *place;
        *place = wrong[i % 3];
        assert_true(errors_of(&task, &evidence).force > 1);
        *place = right;
    }
    for (int i = 0; i < 3 * COUNT; i++)
        forces[i] *= 1 + 1e-12;
    assert_true(errors_of(&task, &evidence).force > nbody_force_tolerance(false));
    free_evidence(&evidence);
}

/* Tiles of two bodies stand in for the thousands of tiles of a large system. */
TEST(the_check_finds_any_wrong_tile_and_in_time_any_wrong_body) {
    enum { COUNT = 271, TILE = 2 };
    uint64_t seed = 9;
    Task task = task_on(NULL, 1);
    NbodySystem system = random_system(&seed, COUNT, COUNT, false);
    NbodyEvidence evidence = run_for_evidence(&task, &system, (Setup){.steps = 0}, 0);
    evidence.tile = TILE;
    double *forces = (double *)evidence.forces;
    for (int first = 0; first < COUNT; first += TILE, evidence.seed++) {
        for (int pass = 0; pass < 2; pass++) {
            for (int body = first; body < first + TILE && body < COUNT; body++)
                forces[3 * body] += pass ? -1e-6 : 1e-6;
            assert_true(pass || errors_of(&task, &evidence).force > nbody_force_tolerance(false));
        }
    }
    assert_true(errors_of(&task, &evidence).force < nbody_force_tolerance(false));
    forces[3 * 100] += 1e-6;
    int by_seed = 0, by_step = 0;
    for (int i = 0; i < 20; i++, evidence.seed++)
        by_seed += errors_of(&task, &evidence).force > nbody_force_tolerance(false);
    for (int i = 0; i < 20; i++, system.step++)
        by_step += errors_of(&task, &evidence).force > nbody_force_tolerance(false);
    assert_in_range(by_seed, 1, 19);
    assert_in_range(by_step, 1, 19);
    free_evidence(&evidence);
}

TEST(the_check_finds_any_one_body_that_is_out_of_place) {
    enum { COUNT = 200 };
    uint64_t seed = 10;
    Task task = task_on(NULL, 1);
    NbodySystem system = random_system(&seed, COUNT, COUNT, true);
    NbodyEvidence evidence = run_for_evidence(&task, &system, (Setup){.steps = 2}, 0);
    for (int i = 0; i < 30; i++) {
        Body *body = &system.bodies[random_between(&seed, 0, COUNT - 1)], right = *body;
        *(i % 4 < 3 ? &body->position[i % 4] : &body->mass) += 1e-12;
        assert_true(errors_of(&task, &evidence).position > 1);
        *body = right;
    }
    assert_true(errors_of(&task, &evidence).position <= 1);
    free_evidence(&evidence);
}

TEST(a_generated_body_depends_only_on_its_index_and_the_sphere_is_in_equilibrium) {
    enum { COUNT = 4000 };
    static Body many[COUNT], few[10];
    NbodySystem system = {.bodies = many, .count = COUNT, .total = COUNT, .dt = 1e-9, .gravity = 4};
    system_generate(&system, MODEL_PLUMMER, 7);
    system_generate(
        &(NbodySystem){.bodies = few, .first = 5, .count = 10, .total = COUNT, .gravity = 4},
        MODEL_PLUMMER, 7);
    for (int i = 0; i < 10; i++)
        assert_memory_equal(&many[5 + i], &few[i], sizeof(Body));
    system_choose_frame(&system, NULL);
    Task task = task_on(NULL, 1);
    double potential;
    free(simulate(&task, &system, (Setup){.steps = 2}, &potential));
    assert_true(fabs(potential / 4 + 0.5) < 0.02);
    assert_true(fabs(system_totals(&system).kinetic / 4 - 0.25) < 0.01);
}

int main(void) {
    gpu = test_gpu_open(4);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_forces_are_right_at_every_ragged_size),
        cmocka_unit_test(cpu_bits_do_not_depend_on_batches_or_threads),
        cmocka_unit_test(gpu_forces_are_right_at_every_ragged_size),
        cmocka_unit_test(gpu_bits_do_not_depend_on_batches_fused_steps_or_streams),
        cmocka_unit_test(gpu_fused_steps_end_where_the_cpu_does_however_many_blocks_are_running),
        cmocka_unit_test(
            the_inverse_cube_by_integers_is_good_to_the_last_place_or_says_that_it_overflowed),
        cmocka_unit_test(progress_moves_within_a_step_and_never_back),
        cmocka_unit_test(kernels_see_the_largest_mass_as_exactly_one),
        cmocka_unit_test(cpu_right_answers_pass_the_check_in_any_units),
        cmocka_unit_test(gpu_right_answers_pass_the_check_in_any_units),
        cmocka_unit_test(so_do_those_of_opencls_kernels_without_fp64),
        cmocka_unit_test(the_check_finds_small_wild_and_missing_forces),
        cmocka_unit_test(the_check_finds_any_wrong_tile_and_in_time_any_wrong_body),
        cmocka_unit_test(the_check_finds_any_one_body_that_is_out_of_place),
        cmocka_unit_test(
            a_generated_body_depends_only_on_its_index_and_the_sphere_is_in_equilibrium),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gpu_close(gpu);
    return failures;
}
