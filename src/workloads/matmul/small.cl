// Small products at the speed of memory. A work group copies GROUP whole matrices to local memory,
// and each thread then forms a tile of one product in registers: HEIGHT rows by PACKS packs of
// WIDTH columns. opencl.c chooses these for the job's ROWS, INNER and COLUMNS.
#include "gpu/opencl/prelude.cl"

#define CEILING(a, b) (((a) + (b)-1) / (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

#if SINGLE
typedef float4 Vector;
#define LANES 4
#else
typedef double2 Vector;
#define LANES 2
#endif

#if WIDTH == 1
typedef Real Packed;
#elif WIDTH == 2
typedef Real2 Packed;
#else
typedef Real4 Packed;
#endif

typedef union {
    Packed whole;
    Real at[WIDTH];
} Pack;

#define ROW_THREADS CEILING(ROWS, HEIGHT)
#define COLUMN_THREADS CEILING(COLUMNS / WIDTH, PACKS)
#define A_VECTORS CEILING(GROUP *ROWS *INNER, LANES)
#define B_VECTORS CEILING(GROUP *INNER *COLUMNS, LANES)
#define C_VECTORS CEILING(GROUP *ROWS *COLUMNS, LANES)
// Stores straight from the threads would write only parts of memory's 32-byte sectors.
#define STORES_VIA_LOCAL (WIDTH == 1 || COLUMNS % (2 * LANES))

// A thread's rows and packs alternate with its neighbours', which spreads them over the banks. A
// tile that overhangs its matrix repeats the last row or pack.
#define ROW(i) min(row + (i)*ROW_THREADS, ROWS - 1)
#define PACK(j) min(across + (j)*COLUMN_THREADS, COLUMNS / WIDTH - 1)
#define FOR_TILE                                                                                   \
    _Pragma("unroll") for (int i = 0; i < HEIGHT; i++)                                             \
        _Pragma("unroll") for (int j = 0; j < PACKS; j++)
#define IS_INSIDE(i, j) (ROW(i) == row + (i)*ROW_THREADS && PACK(j) == across + (j)*COLUMN_THREADS)

// All loads start before any is waited for.
INLINE void load_group(local Vector *to, const global Vector *a, const global Vector *b,
                       int count) {
    const int id = get_local_id(0);
    const int in_a = CEILING(count * ROWS * INNER, LANES),
              in_b = CEILING(count * INNER * COLUMNS, LANES);
    Vector from_a[CEILING(A_VECTORS, THREADS)], from_b[CEILING(B_VECTORS, THREADS)];
#pragma unroll
    for (int i = 0; i < CEILING(A_VECTORS, THREADS); i++)
        from_a[i] = a[min(id + i * THREADS, in_a - 1)];
#pragma unroll
    for (int i = 0; i < CEILING(B_VECTORS, THREADS); i++)
        from_b[i] = b[min(id + i * THREADS, in_b - 1)];
#pragma unroll
    for (int i = 0; i < CEILING(A_VECTORS, THREADS); i++)
        if (id + i * THREADS < A_VECTORS)
            to[id + i * THREADS] = from_a[i];
#pragma unroll
    for (int i = 0; i < CEILING(B_VECTORS, THREADS); i++)
        if (id + i * THREADS < B_VECTORS)
            to[A_VECTORS + id + i * THREADS] = from_b[i];
}

INLINE void multiply_tile(Pack sums[HEIGHT][PACKS], const local Packed *a, const local Packed *b,
                          int row, int across) {
#pragma unroll UNROLL
    for (int k = 0; k < INNER / WIDTH; k++) {
        Pack from_a[HEIGHT];
#pragma unroll
        for (int i = 0; i < HEIGHT; i++)
            from_a[i].whole = a[ROW(i) * (INNER / WIDTH) + k];
#pragma unroll
        for (int step = 0; step < WIDTH; step++)
            FOR_TILE {
                sums[i][j].whole +=
                    from_a[i].at[step] * b[(k * WIDTH + step) * (COLUMNS / WIDTH) + PACK(j)];
            }
    }
}

KERNEL(THREADS)
multiply(POINTER(const Real, a), POINTER(const Real, b), POINTER(Real, c), long total) {
    local Vector held[LARGER(A_VECTORS + B_VECTORS, C_VECTORS)];
    const long first = get_group_id(0) * (long)GROUP;
    const int count = min(total - first, (long)GROUP), id = get_local_id(0);
    load_group(held, (const global Vector *)(ADDRESS(a) + first * (ROWS * INNER)),
               (const global Vector *)(ADDRESS(b) + first * (INNER * COLUMNS)), count);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int matrix = id / (ROW_THREADS * COLUMN_THREADS);
    const int row = id / COLUMN_THREADS % ROW_THREADS, across = id % COLUMN_THREADS;
    Pack sums[HEIGHT][PACKS];
    FOR_TILE {
        sums[i][j].whole = 0;
    }
    if (matrix < count)
        multiply_tile(sums, (const local Packed *)held + matrix * (ROWS * INNER / WIDTH),
                      (const local Packed *)(held + A_VECTORS) + matrix * (INNER * COLUMNS / WIDTH),
                      row, across);

    global Real *group_c = ADDRESS(c) + first * (ROWS * COLUMNS);
#if STORES_VIA_LOCAL
    barrier(CLK_LOCAL_MEM_FENCE); // the results overwrite the operands
    local Packed *results = (local Packed *)held;
#else
    global Packed *results = (global Packed *)group_c;
#endif
    FOR_TILE {
        if (matrix < count && IS_INSIDE(i, j))
            results[(matrix * ROWS + ROW(i)) * (COLUMNS / WIDTH) + PACK(j)] = sums[i][j].whole;
    }
#if STORES_VIA_LOCAL
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < CEILING(C_VECTORS, THREADS); i++)
        if (id + i * THREADS < CEILING(count * ROWS * COLUMNS, LANES))
            ((global Vector *)group_c)[id + i * THREADS] = held[id + i * THREADS];
#endif
}

// Some rows of one matrix, where ranks meet inside it. A thread forms one element.
KERNEL(THREADS)
multiply_rows(POINTER(const Real, a), POINTER(const Real, b), POINTER(Real, c), long rows) {
    const int element = get_global_id(0), row = element / COLUMNS, column = element % COLUMNS;
    if (row >= rows)
        return;
    Real sum = 0;
    for (int k = 0; k < INNER; k++)
        sum += ADDRESS(a)[row * INNER + k] * ADDRESS(b)[k * COLUMNS + column];
    ADDRESS(c)[element] = sum;
}
