// Forces and potentials by tiles (see tiles.h). Compiled with SINGLE, TILE and HELD.
//
// A work group does one block, and each pair once. A thread holds HELD rows in its registers. The
// columns pass through local memory a chunk at a time, and in turn t thread i takes the columns at
// place i + t. So no two threads add to one column's sum at a time and the order is fixed, however
// many threads the device runs in step.
#include "gpu/opencl/prelude.cl"
#include "workloads/nbody/tiles.h"

#define THREADS (TILE / HELD)
#define CHUNK (TAKEN * THREADS)

// UNIT_MASSES leaves out multiplications by 1, so it changes no bit.
typedef enum { ANY_MASSES, UNIT_MASSES, DIAGONAL } PairKind;

typedef struct {
    Real x, y, z;
} Sum;

typedef struct {
    Real4 points[CHUNK], sums[CHUNK]; // a point's `w` is its mass
    int has_other_masses;
} Chunk;

#if SINGLE
#define inverse_root native_rsqrt
#else
#define inverse_root rsqrt
#endif

INLINE Real4 load_point(const global Real *points, int body) {
    points += nbody_at(body, POINT_PARTS, 0);
    return (Real4)(points[0], points[NBODY_GROUP], points[2 * NBODY_GROUP],
                   points[3 * NBODY_GROUP]);
}

INLINE void store_sum(global Real *sums, int body, bool adds, Real x, Real y, Real z) {
    sums += nbody_at(body, SUM_PARTS, 0);
    sums[0] = adds ? sums[0] + x : x;
    sums[NBODY_GROUP] = adds ? sums[NBODY_GROUP] + y : y;
    sums[2 * NBODY_GROUP] = adds ? sums[2 * NBODY_GROUP] + z : z;
}

// One turn. On the diagonal a row is paired only with later columns: `lead` is how much later the
// first column is than the first row.
INLINE void add_pairs(NbodyLaw law, PairKind kind, const Real4 *rows, Sum *sums, local Chunk *chunk,
                      int place, int lead, Real softening) {
#pragma unroll
    for (int j = 0; j < TAKEN; j++) {
        const Real4 column = chunk->points[j * THREADS + place];
        Real4 theirs = 0;
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            const Real dx = column.x - rows[i].x, dy = column.y - rows[i].y,
                       dz = column.z - rows[i].z;
            const Real y = inverse_root(mad(dz, dz, mad(dy, dy, mad(dx, dx, softening))));
            Real strength = law == LAW_FORCE ? y * y * y : y;
            if (kind == DIAGONAL && lead <= (i - j) * THREADS)
                strength = 0;
            const Real on_row = kind == UNIT_MASSES ? strength : strength * column.w;
            const Real on_column = kind == UNIT_MASSES ? strength : strength * rows[i].w;
            if (law == LAW_POTENTIAL) {
                sums[i].x += on_row;
                theirs.x += on_column;
                continue;
            }
            sums[i].x = mad(on_row, dx, sums[i].x);
            sums[i].y = mad(on_row, dy, sums[i].y);
            sums[i].z = mad(on_row, dz, sums[i].z);
            theirs.z = mad(-on_column, dz, theirs.z);
            theirs.y = mad(-on_column, dy, theirs.y);
            theirs.x = mad(-on_column, dx, theirs.x);
        }
        const Real4 before = chunk->sums[j * THREADS + place];
        chunk->sums[j * THREADS + place] = (Real4)(before.xyz + theirs.xyz, before.w);
    }
}

INLINE void add_block(NbodyLaw law, Batch batch, int bodies, const global Real *points,
                      Real softening, global Real *slots, local Chunk *chunk) {
    const int id = get_local_id(0);
    const TilePair pair = batch_block(batch, get_group_id(0));
    global Real *row_sums = slots + get_group_id(0) * (2 * SUM_PARTS * TILE);
    Real4 rows[HELD];
    bool unit_masses = law == LAW_FORCE;
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        rows[i] = load_point(points, pair.row * TILE + i * THREADS + id);
        unit_masses &= rows[i].w == 1;
    }
    if (id == 0)
        chunk->has_other_masses = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int first = 0; first < min(TILE, bodies - pair.column * TILE); first += CHUNK) {
        for (int place = id; place < CHUNK; place += THREADS) {
            const Real4 column = load_point(points, pair.column * TILE + first + place);
            chunk->points[place] = column;
            chunk->sums[place] = 0;
            unit_masses &= column.w == 1;
        }
        if (!unit_masses)
            atomic_or(&chunk->has_other_masses, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        const bool has_other_masses = chunk->has_other_masses;
        Sum sums[HELD] = {{0, 0, 0}};
#pragma unroll 1
        for (int turn = 0; turn < THREADS; turn++) {
            const int place = (id + turn) & (THREADS - 1);
            if (pair.row == pair.column)
                add_pairs(law, DIAGONAL, rows, sums, chunk, place, first + place - id, softening);
            else if (law == LAW_POTENTIAL || has_other_masses)
                add_pairs(law, ANY_MASSES, rows, sums, chunk, place, 0, softening);
            else
                add_pairs(law, UNIT_MASSES, rows, sums, chunk, place, 0, softening);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        for (int place = id; place < CHUNK; place += THREADS) {
            const Real4 sum = chunk->sums[place];
            store_sum(row_sums + SUM_PARTS * TILE, first + place, false, sum.x, sum.y, sum.z);
        }
#pragma unroll
        for (int i = 0; i < HELD; i++)
            store_sum(row_sums, i * THREADS + id, first > 0, sums[i].x, sums[i].y, sums[i].z);
    }
}

KERNEL(THREADS)
forces(Batch batch, int bodies, POINTER(const Real, points), Real softening, POINTER(Real, slots)) {
    local Chunk chunk;
    add_block(LAW_FORCE, batch, bodies, ADDRESS(points), softening, ADDRESS(slots), &chunk);
}

KERNEL(THREADS)
potentials(Batch batch, int bodies, POINTER(const Real, points), Real softening,
           POINTER(Real, slots)) {
    local Chunk chunk;
    add_block(LAW_POTENTIAL, batch, bodies, ADDRESS(points), softening, ADDRESS(slots), &chunk);
}
