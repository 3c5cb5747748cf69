/* FP64 from INT8: the arithmetic on the CPU, and then the GPU against that, bit for bit. */
#include "unit.h"

#include "base/memory.h"
#include "gpu/cuda/emulation_plan.h"
#include "gpu/cuda/residues.h"
#include "test_gpu.h"
#ifdef HAVE_CUDA
#include "gpu/cuda/emulation.h"
#include "gpu/cuda/int8_batch.h"
#endif

#include <float.h>
#include <string.h>

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double value_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static int modulus(int which) {
    return residues_modulus(which).value;
}

/* A vector of at most MOST_DEPTH, and what the kernels make of it. */
typedef struct {
    const double *values;
    int exponent;
    int8_t *planes;
} Converted;

static Converted convert(const double *values, int k) {
    uint32_t largest = 0;
    uint64_t squares = 0;
    for (int i = 0; i < k; i++)
        if (residues_rank(bits_of(values[i])) > largest)
            largest = residues_rank(bits_of(values[i]));
    for (int i = 0; i < k; i++)
        squares += residues_square(bits_of(values[i]), largest);
    const Accuracy accuracy = residues_accuracy(k);
    Converted vector = {values, residues_exponent(largest, squares), memory_zeroed(PLANES, k)};
    for (int i = 0; i < k; i++) {
        const Scaled scaled = residues_scale(bits_of(values[i]), vector.exponent, accuracy);
        for (int which = 0; which < MODULI; which++)
            vector.planes[which * k + i] = (int8_t)residues_reduce(scaled.biased, modulus(which));
        vector.planes[MODULI * k + i] = (int8_t)scaled.magnitude;
    }
    return vector;
}

/* False if it had to be native. */
static bool dot(Converted a, Converted b, int k, double *result) {
    int32_t products[PLANES] = {0};
    for (int which = 0; which < PLANES; which++)
        for (int i = which * k; i < (which + 1) * k; i++)
            products[which] += a.planes[i] * b.planes[i];
    *result = value_of(residues_join(products, a.exponent + b.exponent));
    if (residues_suffice(products[MODULI], a.exponent + b.exponent, residues_accuracy(k)))
        return true;
    *result = 0;
    for (int i = 0; i < k; i++)
        *result = fma(a.values[i], b.values[i], *result);
    return false;
}

static bool dot_of_values(const double *a, const double *b, int k, double *result) {
    const Converted left = convert(a, k), right = convert(b, k);
    const bool emulated = dot(left, right, k, result);
    free(left.planes);
    free(right.planes);
    return emulated;
}

/* Those up to ZEROS are never native against one another. */
typedef enum {
    POSITIVE,
    SIGNED,
    CONSTANT,
    SCALED,
    ZEROS,
    SUBNORMAL,
    SPARSE,
    SPREAD,
    SPIKED,
    NOT_FINITE,
    KINDS
} Kind;

static void make_vector(Kind kind, int k, uint64_t *seed, double *values) {
    const int scale = (int)random_between(seed, -540, 500);
    const int spread = 1 << random_between(seed, 0, 8);
    for (int i = 0; i < k; i++) {
        const double unit = 0x1p-53 * (double)random_between(seed, 1, (int64_t)1 << 53);
        const double any = (random_between(seed, 0, 1) ? unit : -unit) * 0.7;
        values[i] = kind == POSITIVE    ? unit
                    : kind == CONSTANT  ? 0.1 * spread + scale
                    : kind == SCALED    ? ldexp(any, scale)
                    : kind == ZEROS     ? 0 * any
                    : kind == SUBNORMAL ? ldexp(any, -1020 - spread / 5)
                    : kind == SPARSE    ? (random_between(seed, 0, spread) ? 0 : any)
                    : kind == SPREAD    ? ldexp(any, (int)random_between(seed, -spread, spread))
                                        : any;
    }
    if (kind == SPIKED || kind == NOT_FINITE)
        values[random_between(seed, 0, k - 1)] = kind == SPIKED ? ldexp(1.1, spread)
                                                 : scale % 2    ? NAN
                                                                : -INFINITY;
}

static int64_t random_integer(uint64_t *seed) {
    const int64_t most = (int64_t)1 << (NORM_BITS - random_between(seed, 0, 3) * 19);
    return random_between(seed, 0, 9) ? random_between(seed, -most, most) : most;
}

TEST(residues_are_right_for_every_sum_of_bytes) {
    for (int which = 0; which < MODULI; which++)
        for (int sum = 0; sum < 1 << 20; sum++)
            if ((sum - (int8_t)residues_reduce_sum(sum, modulus(which))) % modulus(which))
                fail_msg("%d modulo %d", sum, modulus(which));
    uint64_t seed = 1;
    for (int trial = 0; trial < 30000; trial++) {
        const int64_t integer = random_integer(&seed);
        const uint64_t biased = (uint64_t)(integer + ((int64_t)2 << NORM_BITS));
        const int8_t residue = (int8_t)residues_reduce(biased, modulus(trial % MODULI));
        assert_int_equal((integer - residue) % modulus(trial % MODULI), 0);
    }
}

TEST(joining_gives_the_exact_integer_correctly_rounded_even_from_the_largest_sums) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 100000; trial++) {
        const __int128 exact = (__int128)random_integer(&seed) * random_integer(&seed);
        int32_t products[MODULI];
        for (int which = 0; which < MODULI; which++) {
            const int most = (128 * 128 * MOST_DEPTH) / modulus(which);
            const int side = residues_modulus(which).basis[trial / 4 % LIMBS] < 0 ? -most : most;
            const int64_t multiple = trial % 4 == 0   ? side
                                     : trial % 4 == 1 ? -side
                                                      : random_between(&seed, -most, most);
            products[which] = (int32_t)(exact % modulus(which) + multiple * modulus(which));
        }
        const int exponent = (int)random_between(&seed, -1000, 1000);
        assert_int_equal(residues_join(products, exponent),
                         bits_of(ldexp((double)exact, exponent)));
    }
}

static int random_depth(uint64_t *seed, int trial) {
    return trial % 500 == 0 ? MOST_DEPTH
                            : (int)random_between(seed, 1, 1 << random_between(seed, 0, 9));
}

TEST(every_dot_product_is_within_its_bound_and_ordinary_ones_are_emulated) {
    uint64_t seed = 3;
    static double a[MOST_DEPTH], b[MOST_DEPTH];
    int hard[2] = {0};
    for (int trial = 0; trial < 8000; trial++) {
        const int k = random_depth(&seed, trial);
        const Kind left = (Kind)random_between(&seed, 0, KINDS - 1);
        const Kind right = (Kind)random_between(&seed, 0, KINDS - 1);
        make_vector(left, k, &seed, a);
        make_vector(right, k, &seed, b);
        for (int i = 1; trial % 3 == 0 && i < k; i += 2) /* the terms then nearly cancel */
            a[i] = -a[i - 1] * (1 + 0x1p-40), b[i] = b[i - 1];
        long double exact = 0, lost = 0, weight = 0;
        for (int i = 0; i < k; i++) {
            const long double term = (long double)a[i] * b[i] - lost, sum = exact + term;
            lost = sum - exact - term, exact = sum;
            weight += fabsl((long double)a[i] * b[i]);
        }
        double found;
        const bool emulated = dot_of_values(a, b, k, &found);
        if (!isfinite(weight)) {
            assert_true(!emulated && !isfinite(found));
            continue;
        }
        const long double bound = 0x1p-53 * (fmin(k, 4 * sqrt(k)) * weight + fabsl(exact));
        if (emulated && !(fabsl(found - exact) <= bound + DBL_TRUE_MIN))
            fail_msg("trial %d: %a for %La", trial, found, exact);
        if (left <= ZEROS && right <= ZEROS)
            assert_true(emulated || k < 16);
        else
            hard[emulated]++;
    }
    assert_true(hard[false] > 500 && hard[true] > 500);
}

/* All the rounding goes one way, and ever less of each vector meets the other. */
TEST(the_worst_rounding_is_within_the_bound_up_to_where_it_is_refused) {
    enum { K = 1024 };
    static double a[K], b[K];
    double nearest = 0;
    for (int step = 0; step < 200; step++) {
        const double small = ldexp(floor(exp2(50 - step / 10.0)) + 0.4375, -53);
        for (int i = 0; i < K; i++)
            a[i] = i % 2 ? 1.4 : small, b[i] = i % 2 ? small : 1.4;
        const long double exact = (long double)K * 1.4 * small;
        double found;
        if (dot_of_values(a, b, K, &found))
            nearest = fmax(nearest, fabsl(found / exact - 1) / (0x1p-53 * (4 * sqrt(K) + 1)));
    }
    assert_true(nearest > 0.05 && nearest <= 1);
}

TEST(integers_are_exact_and_so_are_the_ends_of_the_range) {
    double found;
    assert_true(dot_of_values((double[]){3, -4, 5}, (double[]){7, 9, 3}, 3, &found) && found == 0);
    assert_true(dot_of_values((double[]){1e9, 1e9 + 1}, (double[]){1e9, 1 - 1e9}, 2, &found));
    assert_true(found == 1);
    assert_true(dot_of_values((double[]){DBL_MAX}, (double[]){-1}, 1, &found) && found == -DBL_MAX);
    assert_true(dot_of_values((double[]){DBL_MAX}, (double[]){2}, 1, &found) && found == INFINITY);
    assert_true(dot_of_values((double[]){DBL_MIN}, (double[]){0x1.8p-52}, 1, &found));
    assert_true(found == 2 * DBL_TRUE_MIN);
    dot_of_values((double[]){DBL_TRUE_MIN, 0}, (double[]){0x1p1000, 1}, 2, &found);
    assert_true(found == 0x1p-74);
}

TEST(a_workspace_keeps_to_its_limit_and_serves_every_smaller_product) {
    uint64_t seed = 4;
    for (int trial = 0; trial < 300; trial++) {
        const int m = (int)random_between(&seed, 1, 40000), n = (int)random_between(&seed, 1, 9000);
        const int k = (int)random_between(&seed, 1, 40000);
        const double most = exp2((double)random_between(&seed, 10, 34));
        const size_t bytes = emulation_bytes((EmulationRoom){m, n, k, most});
        assert_true(bytes <= most || bytes == emulation_bytes((EmulationRoom){m, n, k, 0}));
        assert_true(emulation_panels((int)random_between(&seed, 1, m),
                                     (int)random_between(&seed, 1, n),
                                     (int)random_between(&seed, 1, k), (double)bytes)
                        .end <= bytes);
    }
    for (int n = 400; n < 50000; n += n / 7)
        assert_true(emulation_bytes((EmulationRoom){n, n, n, 12.0 * n * n}) <= 12.0 * n * n);
}

#ifdef HAVE_CUDA
/* A matrix by columns with NaN between them, on the GPU, from vectors that lie one after another.
 */
static GpuArray store(const Gpu *gpu, const double *vectors, int count, int length, bool as_columns,
                      int leading) {
    const size_t size = (size_t)leading * (as_columns ? count : length);
    AUTO_FREE double *matrix = memory_zeroed(size, sizeof(double));
    memset(matrix, 0xff, size * sizeof(double));
    for (size_t i = 0; i < (size_t)count; i++)
        for (size_t j = 0; j < (size_t)length; j++)
            matrix[as_columns ? i * leading + j : j * leading + i] = vectors[i * length + j];
    GpuArray array;
    Error error;
    assert_true(gpu_array_create(gpu, &array, size * sizeof(double), GPU_ON_DEVICE, &error));
    assert_true(
        gpu_write(gpu, array.device, matrix, size * sizeof(double), gpu->streams[0], &error));
    return array;
}

static double *make_vectors(int count, int k, Kind last, uint64_t *seed) {
    double *vectors = memory_zeroed((size_t)count * k, sizeof(double));
    for (size_t i = 0; i < (size_t)count; i++)
        make_vector((Kind)random_between(seed, 0, last), k, seed, vectors + i * k);
    return vectors;
}

/* Updates `c`, which has no gaps, and returns the multiply-adds that were native. */
static double multiply_here(const DoubleProduct *shape, const double *a, const double *b,
                            double *c) {
    const size_t m = shape->m, n = shape->n;
    double native = 0;
    AUTO_FREE Converted *vectors = memory_zeroed(m + n, sizeof *vectors);
    for (int from = 0; from < shape->k; from += MOST_DEPTH) {
        const int k = shape->k - from < MOST_DEPTH ? shape->k - from : MOST_DEPTH;
        for (size_t i = 0; i < m + n; i++)
            vectors[i] = convert((i < m ? a + i * shape->k : b + (i - m) * shape->k) + from, k);
        for (size_t at = 0; at < m * n; at++) {
            double value;
            native += dot(vectors[at % m], vectors[m + at / m], k, &value) ? 0 : k;
            c[at] = shape->subtract ? c[at] - value : from > 0 ? c[at] + value : value;
        }
        for (size_t i = 0; i < m + n; i++)
            free(vectors[i].planes);
    }
    return native;
}

static void assert_gpu_agrees(const Gpu *gpu, Blas *blas, DoubleProduct product, Kind last,
                              double most_bytes, uint64_t *seed) {
    const int m = product.m, n = product.n, k = product.k;
    AUTO_FREE double *a = make_vectors(m, k, last, seed), *b = make_vectors(n, k, last, seed);
    AUTO_FREE double *c = make_vectors(n, m, SIGNED, seed);
    product.lda = (product.transpose_a ? k : m) + (int)random_between(seed, 0, 3);
    product.ldb = (product.transpose_b ? n : k) + (int)random_between(seed, 0, 3);
    product.ldc = m + (int)random_between(seed, 0, 3);
    GpuArray arrays[] = {store(gpu, a, m, k, product.transpose_a, product.lda),
                         store(gpu, b, n, k, !product.transpose_b, product.ldb),
                         store(gpu, c, n, m, true, product.ldc)};
    product.a = cuda_address(arrays[0].device);
    product.b = cuda_address(arrays[1].device);
    product.c = cuda_address(arrays[2].device);

    /* Twice and on two streams, which must take turns. */
    Error error;
    EmulationWork work = {0};
    const size_t size = (size_t)product.ldc * n;
    AUTO_FREE double *found = memory_zeroed(size, sizeof(double));
    Emulation *emulation = emulation_open(gpu, blas, (EmulationRoom){m, n, k, most_bytes}, &error);
    if (!emulation || !emulation_multiply(emulation, &product, gpu->streams[0], &error) ||
        !emulation_multiply(emulation, &product, gpu->streams[1], &error) ||
        !emulation_take_work(emulation, &work, &error) ||
        !gpu_read(gpu, found, arrays[2].device, size * sizeof(double), gpu->streams[0], &error))
        fail_msg("%s", error.text);
    const double native = multiply_here(&product, a, b, c) + multiply_here(&product, a, b, c);
    for (size_t at = 0; at < size; at++) {
        const size_t row = at % product.ldc, column = at / product.ldc;
        const double expected = row < (size_t)m ? c[column * m + row] : NAN;
        if (isnan(expected) ? !isnan(found[at]) : bits_of(found[at]) != bits_of(expected))
            fail_msg("%d x %d x %d, [%zu, %zu]: %a for %a", m, n, k, row, column, found[at],
                     expected);
    }
    assert_true(work.native == native && work.emulated == 2.0 * m * n * k - native);

    bool is_faster;
    assert_true(emulation_is_faster(emulation, &product, gpu->streams[1], &is_faster, &error));
    assert_true(emulation_take_work(emulation, &work, &error) && work.emulated + work.native == 0);
    emulation_close(emulation);
    for (size_t i = 0; i < LENGTH(arrays); i++)
        gpu_array_destroy(gpu, &arrays[i]);
}

/* Emulation uses only the way that is faster here. */
static void assert_both_ways_of_batching_are_right(const Gpu *gpu, Blas *blas, uint64_t *seed) {
    enum { M = 32, N = 96, K = 128, COUNT = 7 };
    static struct Data {
        int8_t a[COUNT][M][K], b[COUNT][N][K];
        int32_t c[COUNT][N][M];
    } data;
    Error error;
    GpuArray array;
    Int8Batch batch;
    assert_true(gpu_array_create(gpu, &array, sizeof data, GPU_ON_DEVICE, &error));
    assert_true(int8_batch_open(&batch, gpu, blas, &error));
    struct Data *there = cuda_address(array.device);
    const Int8Products products = {M, N, K, COUNT, **there->a, **there->b, **there->c};
    for (int way = 0; way < 2; way++) {
        for (size_t i = 0; i < sizeof data; i++)
            ((int8_t *)&data)[i] = (int8_t)random_between(seed, -128, 127);
        batch.in_one_call = way;
        assert_true(gpu->calls->upload(array.device, &data, sizeof data, gpu->streams[0], &error) &&
                    int8_batch_multiply(&batch, &products, gpu->streams[0], &error) &&
                    gpu_read(gpu, &data, array.device, sizeof data, gpu->streams[0], &error));
        for (int at = 0; at < COUNT * N * M; at++) {
            const int which = at / (N * M), column = at / M % N, row = at % M;
            int sum = 0;
            for (int i = 0; i < K; i++)
                sum += data.a[which][row][i] * data.b[which][column][i];
            assert_int_equal(data.c[which][column][row], sum);
        }
    }
    int8_batch_close(&batch);
    gpu_array_destroy(gpu, &array);
}

static void assert_gpu_agrees_on_all(const Gpu *gpu) {
    static const int shapes[][3] = {{1, 1, 1},      {33, 31, 129},  {64, 64, 128},
                                    {131, 70, 257}, {3, 150, 40},   {150, 3, 7},
                                    {5, 4, 33000},  {290, 131, 33}, {97, 161, 300}};
    uint64_t seed = 5;
    Error error;
    Blas *blas = blas_open(&error);
    assert_non_null(blas);
    assert_both_ways_of_batching_are_right(gpu, blas, &seed);
    for (int trial = 0; trial < 4 * (int)LENGTH(shapes); trial++) {
        const int *shape = shapes[trial / 4];
        const DoubleProduct product = {shape[0],
                                       shape[1],
                                       shape[2],
                                       .transpose_a = trial & 1,
                                       .transpose_b = trial & 2,
                                       .subtract = random_between(&seed, 0, 1)};
        assert_gpu_agrees(gpu, blas, product, trial % 3 ? KINDS - 1 : ZEROS,
                          (double[]){0, 2e6, 1e9}[random_between(&seed, 0, 2)], &seed);
    }
    blas_close(blas);
}
#endif

TEST(the_gpu_gives_the_same_bits_for_any_layout_and_panels) {
    Gpu *gpu = test_gpu_open(2);
    const bool is_possible = gpu && emulation_is_possible(&gpu->info);
#ifdef HAVE_CUDA
    if (is_possible)
        assert_gpu_agrees_on_all(gpu);
#endif
    gpu_close(gpu);
    if (!is_possible)
        skip_because("no usable GPU");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(residues_are_right_for_every_sum_of_bytes),
        cmocka_unit_test(
            joining_gives_the_exact_integer_correctly_rounded_even_from_the_largest_sums),
        cmocka_unit_test(every_dot_product_is_within_its_bound_and_ordinary_ones_are_emulated),
        cmocka_unit_test(the_worst_rounding_is_within_the_bound_up_to_where_it_is_refused),
        cmocka_unit_test(integers_are_exact_and_so_are_the_ends_of_the_range),
        cmocka_unit_test(a_workspace_keeps_to_its_limit_and_serves_every_smaller_product),
        cmocka_unit_test(the_gpu_gives_the_same_bits_for_any_layout_and_panels),
    };
    return cmocka_run_group_tests_name("emulation", tests, NULL, NULL);
}
