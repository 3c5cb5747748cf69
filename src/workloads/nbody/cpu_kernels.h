/* The CPU's kernels, for single_simd.c and double_simd.c. Each first defines Real, its vector
 * RealVector of LANES lanes, the matching Mask, inverse_root(), and inverse_cube(), which may leave
 * out a cube_factor.
 */
#pragma once

#include "workloads/nbody/backend.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A column's sums restart from zero after this many rows. Otherwise, once a heavy body's term is in
 * a sum, the terms of a whole tile of light ones could each be lost to rounding. */
enum { ROWS_A_RUN = 128, GROUP_VECTORS = NBODY_GROUP / LANES };

/* One body in every lane, and its sums. */
typedef struct {
    RealVector x, y, z, mass, sum_x, sum_y, sum_z;
} Lanes;

ALWAYS_INLINE RealVector broadcast(Real value) {
    return value - (RealVector){0};
}

ALWAYS_INLINE Lanes load_row(const Real *points, int body) {
    const Real *point = points + nbody_at(body, POINT_PARTS, 0);
    return (Lanes){.x = broadcast(point[0]),
                   .y = broadcast(point[NBODY_GROUP]),
                   .z = broadcast(point[2 * NBODY_GROUP]),
                   .mass = broadcast(point[3 * NBODY_GROUP])};
}

ALWAYS_INLINE Real add_lanes(RealVector vector) {
    typedef Real Narrow __attribute__((vector_size(16)));
    union {
        RealVector whole;
        Narrow parts[SIMD_BYTES / 16];
    } split = {vector};
    Narrow sum = split.parts[0];
    for (int i = 1; i < SIMD_BYTES / 16; i++)
        sum += split.parts[i];
    Real total = sum[0];
    for (size_t i = 1; i < 16 / sizeof(Real); i++)
        total += sum[i];
    return total;
}

ALWAYS_INLINE void store_row(const Lanes *row, Real factor, Real *sums, int body) {
    sums += nbody_at(body, SUM_PARTS, 0);
    sums[0] = factor * add_lanes(row->sum_x);
    sums[NBODY_GROUP] = factor * add_lanes(row->sum_y);
    sums[2 * NBODY_GROUP] = factor * add_lanes(row->sum_z);
}

ALWAYS_INLINE void add_pairs(NbodyLaw law, Lanes *row, Lanes *column, RealVector softening,
                             Mask wanted) {
    RealVector dx = column->x - row->x, dy = column->y - row->y, dz = column->z - row->z;
    RealVector square = softening + dx * dx + dy * dy + dz * dz;
    RealVector strength = law == LAW_FORCE ? inverse_cube(square) : inverse_root(square);
    strength = (RealVector)((Mask)strength & wanted);
    RealVector on_row = strength * column->mass, on_column = strength * row->mass;
    if (law == LAW_POTENTIAL) {
        row->sum_x += on_row, column->sum_x += on_column;
        return;
    }
    row->sum_x += on_row * dx, column->sum_x -= on_column * dx;
    row->sum_y += on_row * dy, column->sum_y -= on_column * dy;
    row->sum_z += on_row * dz, column->sum_z -= on_column * dz;
}

/* All pairs between two rows and a group of columns. On the diagonal, only the columns after
 * `lead`, the first row's place in the group. Two rows, since each pair is a long chain and AVX2's
 * 16 registers hold no more. Starting the next pairs early gains up to 15% there, but adds three
 * subtractions, which Arm pays for in full. */
ALWAYS_INLINE void add_group(NbodyLaw law, Lanes *first, Lanes *second, const RealVector *points,
                             RealVector *sums, RealVector softening, bool diagonal, int lead) {
    RealVector place = {0};
    for (int lane = 0; lane < LANES; lane++)
        place[lane] = (Real)lane;
    for (int i = 0; i < GROUP_VECTORS; i++, points++, sums++, place += (Real)LANES) {
        Lanes column = {
            points[0], points[GROUP_VECTORS], points[2 * GROUP_VECTORS], points[3 * GROUP_VECTORS],
            sums[0],   sums[GROUP_VECTORS],   sums[2 * GROUP_VECTORS]};
        add_pairs(law, first, &column, softening,
                  diagonal ? (Mask)(place > (Real)lead) : ~(Mask){0});
        add_pairs(law, second, &column, softening,
                  diagonal ? (Mask)(place > (Real)(lead + 1)) : ~(Mask){0});
        sums[0] = column.sum_x;
        sums[GROUP_VECTORS] = column.sum_y;
        sums[2 * GROUP_VECTORS] = column.sum_z;
    }
}

static int bodies_in(Tiling tiling, int tile) {
    int left = tiling.bodies - tile * tiling.tile;
    return left < tiling.tile ? left : tiling.tile;
}

/* The values that the tile's bodies take up in an array of sums. */
static int values_in(Tiling tiling, int tile) {
    return (bodies_in(tiling, tile) + NBODY_GROUP - 1) / NBODY_GROUP * NBODY_GROUP * SUM_PARTS;
}

ALWAYS_INLINE void block_by_law(const NbodyArrays *arrays, NbodyLaw law, TilePair pair,
                                Real *row_sums) {
    const Tiling tiling = arrays->shape.tiling;
    const Real *points = arrays->points;
    const Real *rows = points + pair.row * tiling.tile * POINT_PARTS;
    const RealVector *columns =
        (const RealVector *)(points + pair.column * tiling.tile * POINT_PARTS);
    const int row_count = bodies_in(tiling, pair.row), values = values_in(tiling, pair.column);
    const int groups = values / (NBODY_GROUP * SUM_PARTS);
    const RealVector softening = broadcast((Real)arrays->shape.softening_squared);
    const Real factor = law == LAW_FORCE ? cube_factor : 1;
    RealVector *column_sums = (RealVector *)(row_sums + tiling.tile * SUM_PARTS);
    RealVector run[NBODY_LARGEST_TILE * SUM_PARTS / LANES];
    memset(run, 0, (size_t)values * sizeof(Real));
    memset(column_sums, 0, (size_t)values * sizeof(Real));
    for (int row = 0; row < row_count; row += 2) {
        Lanes first = load_row(rows, row), second = load_row(rows, row + 1);
        int group = pair.row == pair.column ? row / NBODY_GROUP : 0;
        const RealVector *next = columns + group * GROUP_VECTORS * POINT_PARTS;
        RealVector *sums = run + group * GROUP_VECTORS * SUM_PARTS;
        if (pair.row == pair.column) {
            add_group(law, &first, &second, next, sums, softening, true, row % NBODY_GROUP);
            group++, next += GROUP_VECTORS * POINT_PARTS, sums += GROUP_VECTORS * SUM_PARTS;
        }
        for (; group < groups;
             group++, next += GROUP_VECTORS * POINT_PARTS, sums += GROUP_VECTORS * SUM_PARTS)
            add_group(law, &first, &second, next, sums, softening, false, 0);
        store_row(&first, factor, row_sums, row);
        store_row(&second, factor, row_sums, row + 1);
        if ((row + 2) % ROWS_A_RUN == 0 || row + 2 >= row_count)
            for (int i = 0; i < values / LANES; i++) {
                column_sums[i] += factor * run[i];
                run[i] = (RealVector){0};
            }
    }
}

static void block(const NbodyArrays *arrays, NbodyLaw law, TilePair pair, void *slot) {
    if (law == LAW_FORCE)
        block_by_law(arrays, LAW_FORCE, pair, slot);
    else
        block_by_law(arrays, LAW_POTENTIAL, pair, slot);
}

static void add_values(double *restrict running, const Real *restrict values, int count) {
    for (int i = 0; i < count; i++)
        running[i] += values[i];
}

static void gather(const NbodyArrays *arrays, Batch batch, int tile, const void *slots) {
    const Tiling tiling = arrays->shape.tiling;
    const Addends addends = batch_addends(batch, tile);
    const int stride = tiling_slot_values(tiling), count = values_in(tiling, tile);
    const Real *row_sums = slots, *column_sums = row_sums + stride / 2;
    double *running = arrays->running + tile * tiling.tile * SUM_PARTS;
    for (int row = addends.row_begin; row < addends.row_end; row++)
        add_values(running, column_sums + batch_slot(batch, row, tile) * stride, count);
    for (int slot = addends.slot_begin; slot < addends.slot_end; slot++)
        add_values(running, row_sums + slot * stride, count);
}

static void deliver(DeliveryArrays delivery) {
    double *running = delivery.running;
    const Real *addend = delivery.addend;
    for (int i = 0; i < delivery.values; i++)
        ((Real *)delivery.into)[i] = (Real)(addend ? running[i] + addend[i] : running[i]);
    memset(running, 0, (size_t)delivery.values * sizeof(double));
}

/* The bodies start a group. */
static void load(const NbodyArrays *arrays, Range bodies, bool masses) {
    const Real *shared = arrays->shared_points;
    Real *points = arrays->points;
    for (int first = (int)bodies.begin; first < bodies.end; first += NBODY_GROUP) {
        const int64_t count = range_length(range_start((Range){first, bodies.end}, NBODY_GROUP));
        for (int part = 0; part < SUM_PARTS; part++)
            memcpy(&points[nbody_at(first, POINT_PARTS, part + masses)],
                   &shared[nbody_at(first, SUM_PARTS, part)], (size_t)count * sizeof(Real));
    }
}

static uint64_t move_bodies(const NbodyArrays *arrays, const NbodyMove *move, Range bodies) {
    const Real *forces = arrays->forces;
    Real *points = arrays->points, *shared = arrays->shared_points;
    uint64_t fault = NBODY_NO_FAULT;
    for (int i = (int)bodies.begin; i < bodies.end; i++) {
        for (int axis = 0; axis < 3 && (move->closes || move->opens); axis++) {
            Real sum = forces[nbody_at(i, SUM_PARTS, axis)];
            if (!isfinite(sum) && fault == NBODY_NO_FAULT)
                fault = nbody_fault(move->step, i);
            nbody_move_axis(&arrays->bodies[i], axis, sum, move);
        }
        const int held = arrays->shape.own_first + i;
        for (int part = 0; part < POINT_PARTS; part++)
            points[nbody_at(held, POINT_PARTS, part)] =
                (Real)nbody_point_part(&arrays->bodies[i], &move->view, part);
        for (int part = 0; shared && part < SUM_PARTS; part++)
            shared[nbody_at(held, SUM_PARTS, part)] =
                points[nbody_at(held, POINT_PARTS, part + move->shares_masses)];
    }
    return fault;
}

static const NbodyCpuKernels kernels = {
    .block = block, .gather = gather, .deliver = deliver, .load = load, .move = move_bodies};
