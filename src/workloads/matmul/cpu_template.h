/* The small-matrix kernel. cpu_simd.c includes this once for each precision, with REAL, VECTOR,
 * LANES and NAME() defined.
 *
 * A row of C is a sum of B's rows, taken in whole vectors. The last vector of a row runs over into
 * what follows, so stores are ordered such that the right values land there afterwards. */

/* With memcpy instead, gcc passes the vectors through the stack. */
typedef VECTOR NAME(Unaligned) __attribute__((aligned(sizeof(REAL))));

/* `height` rows by `width` vectors of C, held in registers. */
INLINE void NAME(tile)(const REAL *a, const REAL *b, REAL *c, int inner, int columns, int height,
                       int width) {
    VECTOR sums[MOST_HEIGHT][MOST_WIDTH];
    for (int j = 0; j < width; j++)
        for (int i = 0; i < height; i++)
            sums[i][j] = a[i * inner] * *(const NAME(Unaligned) *)(b + j * LANES);
    for (int k = 1; k < inner; k++)
        for (int j = 0; j < width; j++) {
            VECTOR from_b = *(const NAME(Unaligned) *)(b + k * columns + j * LANES);
            for (int i = 0; i < height; i++)
                sums[i][j] += a[i * inner + k] * from_b;
        }
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++)
            *(NAME(Unaligned) *)(c + i * columns + j * LANES) = sums[i][j];
}

/* All rows, top down. The last tile overlaps the one above it, where the height does not divide. */
INLINE void NAME(panel)(const REAL *a, const REAL *b, REAL *c, int rows, int inner, int columns,
                        int height, int width) {
    for (int next = 0; next < rows; next += height) {
        int row = next + height < rows ? next : rows - height;
        NAME(tile)(a + row * inner, b, c + row * columns, inner, columns, height, width);
    }
}

/* Panels go from right to left, so that the leftmost overwrites what the rightmost spilled into the
 * next row. */
INLINE void NAME(matrices)(const Product *product, int rows, int inner, int columns, int height) {
    const REAL *a = product->a, *b = product->b;
    REAL *c = product->c;
    for (int64_t left = product->count; left > 0; left--) {
        prefetch(a, rows * inner * sizeof *a);
        prefetch(b, inner * columns * sizeof *b);
        prefetch(c, rows * columns * sizeof *c);
        int vector = (columns + LANES - 1) / LANES;
        if (vector % MOST_WIDTH) {
            vector--;
            NAME(panel)(a, b + vector * LANES, c + vector * LANES, rows, inner, columns, height, 1);
        }
        while (vector > 0) {
            vector -= MOST_WIDTH;
            int at = vector * LANES;
            NAME(panel)(a, b + at, c + at, rows, inner, columns, height, MOST_WIDTH);
        }
        a += rows * inner, b += inner * columns, c += rows * columns;
    }
}

/* Rows this short would waste most of a vector; the compiler vectorises across matrices. */
static void NAME(two_by_two)(const REAL *a, const REAL *b, REAL *restrict c, int64_t count) {
    for (; count > 0; count--, a += 4, b += 4, c += 4)
        for (int i = 0; i < 4; i++)
            c[i] = a[i & 2] * b[i & 1] + a[i | 1] * b[i | 2];
}

/* May read and write up to a vector past the operands. For tiny matrices loop overhead would exceed
 * the arithmetic, so those get constant sizes, which the compiler unrolls. */
static void NAME(overrunning)(const Product *product) {
    int rows = product->rows, inner = product->inner, columns = product->columns;
    switch (rows == inner && inner == columns ? rows : 0) {
    case 1:
        for (int64_t i = 0; i < product->count; i++)
            ((REAL *)product->c)[i] = ((REAL *)product->a)[i] * ((REAL *)product->b)[i];
        break;
    case 2:
        NAME(two_by_two)(product->a, product->b, product->c, product->count);
        break;
    case 3:
        NAME(matrices)(product, 3, 3, 3, 3);
        break;
    case 4:
        NAME(matrices)(product, 4, 4, 4, 4);
        break;
    case 5:
        NAME(matrices)(product, 5, 5, 5, 5);
        break;
    case 6:
        NAME(matrices)(product, 6, 6, 6, 6);
        break;
    default:
        if (rows >= 4)
            NAME(matrices)(product, rows, inner, columns, 4);
        else
            NAME(matrices)(product, rows, inner, columns, 1);
    }
}

/* The last few matrices always go through a padded copy of B and the store buffer: past them may
 * lie the end of the memory, or another thread's results. */
static void NAME(multiply)(const Product *product, bool bypass_cache) {
    int in_a = product->rows * product->inner, in_b = product->inner * product->columns;
    int in_c = product->rows * product->columns;
    int last = 1 + LANES / (in_b < in_c ? in_b : in_c);
    int64_t most = product->count > last ? product->count - last : 0;
    Product part = *product;
    part.count = bypass_cache ? 0 : most;
    NAME(overrunning)(&part);

    REAL b[MATMUL_SMALL * MATMUL_SMALL + LANES];
    memset(b + in_b, 0, sizeof(VECTOR));
    int group = (STORE_BUFFER_BATCH_BYTES / (int)sizeof *b - 1) / in_c + 1;
    StoreBuffer buffer;
    store_buffer_open(&buffer, (REAL *)product->c + part.count * in_c);
    for (int64_t i = part.count; i < product->count; i += part.count) {
        part.count = i >= most ? 1 : most - i < group ? most - i : group;
        part.a = (REAL *)product->a + i * in_a;
        part.b = (REAL *)product->b + i * in_b;
        part.c = store_buffer_next(&buffer);
        if (i >= most)
            part.b = memcpy(b, part.b, in_b * sizeof *b);
        NAME(overrunning)(&part);
        store_buffer_commit(&buffer, part.count * in_c * sizeof *b);
    }
    store_buffer_close(&buffer);
}

/* Moving the sequence on is an addition, where an index would cost a multiplication. */
INLINE void NAME(generate_run)(uint64_t sequence, int64_t count, REAL *to) {
    for (int64_t i = 0; i < count; i++, sequence = random_skip(sequence, 1))
        to[i] = (REAL)random_unit(sequence, 0);
}

/* Only AVX-512 multiplies 64-bit lanes, and so makes elements faster than ordinary stores can write
 * them. There they can bypass the cache, four lines at a time, straight from registers. */
static void NAME(generate)(uint64_t sequence, int64_t count, bool bypass_cache, REAL *to) {
    int64_t done = 0;
#ifdef __AVX512DQ__
    if (bypass_cache && count >= LANES) {
        done = -(uintptr_t)to % CACHE_LINE / sizeof(REAL);
        NAME(generate_run)(sequence, done, to);
        for (REAL lines[4 * LANES]; done + 4 * LANES <= count; done += 4 * LANES) {
            const uint64_t rest = random_skip(sequence, done);
#pragma omp simd
            for (int i = 0; i < 4 * LANES; i++)
                lines[i] = (REAL)random_unit(rest, i);
            for (int i = 0; i < 4 * LANES; i += LANES)
                _mm512_stream_si512((void *)(to + done + i), _mm512_loadu_si512(lines + i));
        }
        _mm_sfence();
    }
#else
    (void)bypass_cache;
#endif
    NAME(generate_run)(random_skip(sequence, done), count - done, to + done);
}

/* Keeps several sums, since each addition to one has to wait for the one before. */
static double NAME(checksum)(const REAL *c, Range elements, const double *weights) {
    enum { SUMS = 4 * DOUBLE_LANES };
    double totals[SUMS] = {0}, total = 0;
    for (Range left = elements, segment; left.begin < left.end; left.begin = segment.end) {
        segment = range_start(left, MATMUL_CHECKSUM_SEGMENT);
        double sums[SUMS] = {0}, sign = matmul_checksum_is_negated(segment.begin) ? -1 : 1;
        int64_t at = 0, count = range_length(segment);
        for (; at + SUMS <= count; at += SUMS)
#pragma omp simd
            for (int i = 0; i < SUMS; i++)
                sums[i] += weights[at + i] * c[at + i];
        for (int i = 0; i < SUMS; i++)
            totals[i] += sign * sums[i];
        for (; at < count; at++)
            total += sign * weights[at] * c[at];
        c += count;
    }
    for (int i = 0; i < SUMS; i++)
        total += totals[i];
    return total;
}

#undef REAL
#undef VECTOR
#undef LANES
#undef NAME
