/* Bodies are cut into tiles. A block is all pairs between a row tile and a column tile, and a patch
 * is a rectangle or a triangle of blocks, numbered row by row. Each block writes its two tiles'
 * sums into a slot of its own, and slots are added to the running sums in the blocks' order. So the
 * bits do not depend on which thread or stream took a block, or on where the batches were cut. */
#pragma once

#include "gpu/portable.h"

/* Kernels see arrays of floats or doubles: points (x, y, z, mass) and sums (x, y, z). Both are
 * stored in groups, one component after another, so that a vector or a warp loads one component. */
enum { NBODY_GROUP = 32, POINT_PARTS = 4, SUM_PARTS = 3 };

PORTABLE int nbody_at(int body, int parts, int part) {
    return body / NBODY_GROUP * NBODY_GROUP * parts + part * NBODY_GROUP + body % NBODY_GROUP;
}

typedef struct {
    int bodies;
    int tile, tiles; /* bodies in a tile, and how many tiles there are */
} Tiling;

PORTABLE int tiling_slot_values(Tiling tiling) {
    return 2 * SUM_PARTS * tiling.tile;
}

typedef struct {
    int row, column;
} TilePair;

/* A rectangle's rows and columns have no tile in common. A triangle's are the same tiles, and it
 * has only the blocks whose column is no earlier than their row. */
typedef struct {
    int row, row_end, column, column_end;
} Patch;

PORTABLE Patch patch_triangle(int tile, int tile_end) {
    const Patch patch = {tile, tile_end, tile, tile_end};
    return patch;
}

PORTABLE bool patch_is_triangle(Patch patch) {
    return patch.row == patch.column;
}

PORTABLE int patch_first_column(Patch patch, int row) {
    return patch_is_triangle(patch) ? row : patch.column;
}

/* The number of the row's first block. */
PORTABLE int64_t patch_row_start(Patch patch, int row) {
    const int64_t rows = row - patch.row, width = patch.column_end - patch.column;
    return rows * width - (patch_is_triangle(patch) ? rows * (rows - 1) / 2 : 0);
}

PORTABLE int64_t patch_blocks(Patch patch) {
    return patch_row_start(patch, patch.row_end);
}

/* Consecutive blocks, computed at once. Slot k holds the row's sums, then the column's. */
typedef struct {
    Patch patch;
    TilePair first, last;
    int blocks;
} Batch;

PORTABLE TilePair batch_block(Batch batch, int slot) {
    TilePair pair = {batch.first.row, batch.first.column + slot};
    const int end = batch.patch.column_end, shortening = patch_is_triangle(batch.patch);
    for (int width = end - patch_first_column(batch.patch, pair.row); pair.column >= end;
         pair.row++)
        pair.column -= width -= shortening;
    return pair;
}

/* The slot that a block has, or would have if the batch reached it. */
PORTABLE int batch_slot(Batch batch, int row, int column) {
    const Patch patch = batch.patch;
    const int twice_the_stride = patch_is_triangle(patch)
                                     ? 2 * patch.column_end - batch.first.row - row - 1
                                     : 2 * (patch.column_end - patch.column);
    return (row - batch.first.row) * twice_the_stride / 2 + column - batch.first.column;
}

/* A batch adds to no tiles but [first.row, gap) and [after_gap, end). */
typedef struct {
    int gap, after_gap, end;
} TouchedTiles;

PORTABLE TouchedTiles batch_touched_tiles(Batch batch) {
    const int rows = batch.last.row - batch.first.row + 1;
    TouchedTiles touched;
    touched.end = rows == 1 ? batch.last.column + 1 : batch.patch.column_end;
    if (patch_is_triangle(batch.patch)) {
        touched.gap = rows == 1   ? batch.first.row + 1
                      : rows == 2 ? batch.last.column + 1
                                  : touched.end;
        touched.after_gap = batch.first.column > touched.gap ? batch.first.column : touched.gap;
    } else {
        touched.gap = batch.last.row + 1;
        touched.after_gap = rows == 1 ? batch.first.column : batch.patch.column;
    }
    return touched;
}

PORTABLE int batch_tile_count(Batch batch) {
    TouchedTiles touched = batch_touched_tiles(batch);
    return touched.gap - batch.first.row + touched.end - touched.after_gap;
}

PORTABLE int batch_tile(Batch batch, int index) {
    TouchedTiles touched = batch_touched_tiles(batch);
    int tile = batch.first.row + index;
    return tile < touched.gap ? tile : tile - touched.gap + touched.after_gap;
}

/* What a batch holds for one tile, in the order of adding: as the column of the rows
 * [row_begin, row_end), then as the row of the slots [slot_begin, slot_end). */
typedef struct {
    int row_begin, row_end, slot_begin, slot_end;
} Addends;

PORTABLE Addends batch_addends(Batch batch, int tile) {
    const Patch patch = batch.patch;
    Addends addends = {0, 0, 0, 0};
    if (tile >= patch.column && tile < patch.column_end) {
        addends.row_begin = batch.first.row + (tile < batch.first.column);
        addends.row_end = batch.last.row + (tile <= batch.last.column);
        if (patch_is_triangle(patch) && addends.row_end > tile + 1)
            addends.row_end = tile + 1;
    }
    if (tile >= batch.first.row && tile <= batch.last.row) {
        addends.slot_begin =
            tile == batch.first.row ? 0 : batch_slot(batch, tile, patch_first_column(patch, tile));
        addends.slot_end =
            tile == batch.last.row ? batch.blocks : batch_slot(batch, tile, patch.column_end);
    }
    return addends;
}

/* A potential sum uses only the first of its three parts. */
typedef enum { LAW_FORCE, LAW_POTENTIAL } NbodyLaw;

/* A force that is not finite is recorded as a number that orders by step, then by body. The
 * smallest is the first, and so the cause of the others. */
#define NBODY_NO_FAULT UINT64_MAX
enum { NBODY_FAULT_BODY_BITS = 27 };

PORTABLE uint64_t nbody_fault(int64_t step, int body) {
    return (uint64_t)step << NBODY_FAULT_BODY_BITS | (uint64_t)body;
}
