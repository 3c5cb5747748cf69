/* Bodies are cut into tiles. A block is all pairs between a row tile and a column tile that is no
 * earlier; blocks are numbered row by row. Each block writes its two tiles' sums into a slot of its
 * own, and slots are added to the running sums in the blocks' order. So the bits do not depend on
 * which thread or stream took a block, or on where the batches were cut. */
#pragma once

#include "workloads/nbody/body.h"

typedef struct {
    int bodies;
    int tile, tiles; /* bodies in a tile, and how many tiles there are */
} Tiling;

typedef struct {
    int row, column;
} TilePair;

/* Consecutive blocks, computed at once. Slot k holds the row's sums, then the column's. */
typedef struct {
    TilePair first, last;
    int blocks;
} Batch;

NBODY_INLINE int64_t tiling_row_start(Tiling tiling, int row) {
    return (int64_t)row * (2 * tiling.tiles - row + 1) / 2;
}

NBODY_INLINE int tiling_slot_values(Tiling tiling) {
    return 2 * SUM_PARTS * tiling.tile;
}

NBODY_INLINE TilePair batch_block(Tiling tiling, Batch batch, int slot) {
    TilePair pair = {batch.first.row, batch.first.column + slot};
    while (pair.column >= tiling.tiles)
        pair.column -= tiling.tiles - ++pair.row;
    return pair;
}

/* The slot that a block has, or would have if the batch reached it. */
NBODY_INLINE int batch_slot(Tiling tiling, Batch batch, int row, int column) {
    int rows = row - batch.first.row;
    return rows * (2 * tiling.tiles - batch.first.row - row - 1) / 2 + column - batch.first.column;
}

/* A batch adds to the tiles [first.row, gap) and [after_gap, end). */
typedef struct {
    int gap, after_gap, end;
} TouchedTiles;

NBODY_INLINE TouchedTiles batch_touched_tiles(Tiling tiling, Batch batch) {
    int rows = batch.last.row - batch.first.row + 1;
    TouchedTiles touched;
    touched.gap = rows == 1   ? batch.first.row + 1
                  : rows == 2 ? batch.last.column + 1
                              : tiling.tiles;
    touched.after_gap = batch.first.column > touched.gap ? batch.first.column : touched.gap;
    touched.end = rows == 1 ? batch.last.column + 1 : tiling.tiles;
    return touched;
}

NBODY_INLINE int batch_tile_count(Tiling tiling, Batch batch) {
    TouchedTiles touched = batch_touched_tiles(tiling, batch);
    return touched.gap - batch.first.row + touched.end - touched.after_gap;
}

NBODY_INLINE int batch_tile(Tiling tiling, Batch batch, int index) {
    TouchedTiles touched = batch_touched_tiles(tiling, batch);
    int tile = batch.first.row + index;
    return tile < touched.gap ? tile : tile - touched.gap + touched.after_gap;
}

/* What a batch holds for one tile, in the order of adding: as the column of the rows
 * [row_begin, row_end), then as the row of the slots [slot_begin, slot_end). */
typedef struct {
    int row_begin, row_end, slot_begin, slot_end;
} Addends;

NBODY_INLINE Addends batch_addends(Tiling tiling, Batch batch, int tile) {
    Addends addends = {batch.first.row + (tile < batch.first.column),
                       batch.last.row + (tile <= batch.last.column), 0, 0};
    if (addends.row_end > tile + 1)
        addends.row_end = tile + 1;
    if (tile <= batch.last.row) {
        addends.slot_begin = tile == batch.first.row ? 0 : batch_slot(tiling, batch, tile, tile);
        addends.slot_end =
            tile == batch.last.row ? batch.blocks : batch_slot(tiling, batch, tile, tiling.tiles);
    }
    return addends;
}

/* A potential sum uses only the first of its three parts. */
typedef enum { LAW_FORCE, LAW_POTENTIAL } NbodyLaw;

/* One device's arrays, padded to whole tiles. `void *` is float or double, as `single` says. */
typedef struct {
    Tiling tiling;
    bool single;
    bool slow_fp64;
    double softening_squared;
    Body *bodies; /* not padded */
    Body *saved;  /* a copy from before the run's last step or launch, for the check */
    void *points;
    double *running; /* zero between evaluations */
    void *forces;    /* the whole job's sums */
    uint64_t *fault;
    char *step_buffer; /* the states between fused steps; see kernels_fused.cu */
} NbodyArrays;
