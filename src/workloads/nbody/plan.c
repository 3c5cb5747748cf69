#include "workloads/nbody/plan.h"

enum { LEAST_TILES_A_RANK = 16 };

int nbody_blocks_wanted(const GpuInfo *gpu, int threads) {
    return gpu ? 4 * gpu->multiprocessors : 16 * threads;
}

static Tiling tiling_of(int bodies, int tile) {
    return (Tiling){bodies, tile, (bodies + tile - 1) / tile};
}

static double blocks_of(Tiling tiling) {
    return (double)patch_blocks(patch_triangle(0, tiling.tiles));
}

/* Ranks own whole tiles. Each needs several, for unequal shares, and rounding must not make an
 * equal share more than 2% too large. */
static bool divides_well(Tiling tiling, int ranks) {
    const double each = ceil((double)tiling.tiles / ranks);
    return ranks == 1 ||
           (each >= LEAST_TILES_A_RANK && each * tiling.tile * ranks <= 1.02 * tiling.bodies);
}

NbodyPlan nbody_plan(int bodies, bool single, int ranks, double blocks_wanted) {
    /* The largest tile's points and sums fit a CPU's first cache; the smallest is one warp's. */
    const int largest = single ? NBODY_LARGEST_TILE : NBODY_LARGEST_TILE / 2;
    Tiling tiling = tiling_of(bodies, largest);
    while (tiling.tile > largest / 4 &&
           (blocks_of(tiling) < blocks_wanted || !divides_well(tiling, ranks)))
        tiling = tiling_of(bodies, tiling.tile / 2);
    return (NbodyPlan){tiling, single, ranks == 1 && blocks_of(tiling) < blocks_wanted / 2};
}

static TilePair pair_of(Patch patch, int64_t block) {
    int row = patch.row;
    for (int beyond = patch.row_end; beyond - row > 1;) {
        int middle = (row + beyond) / 2;
        if (patch_row_start(patch, middle) <= block)
            row = middle;
        else
            beyond = middle;
    }
    return (TilePair){row,
                      patch_first_column(patch, row) + (int)(block - patch_row_start(patch, row))};
}

Batch nbody_batch(Patch patch, Range blocks) {
    return (Batch){patch, pair_of(patch, blocks.begin), pair_of(patch, blocks.end - 1),
                   (int)range_length(blocks)};
}

Range nbody_bodies_in(Tiling tiling, Range tiles) {
    return (Range){(int64_t)fmin((double)(tiles.begin * tiling.tile), tiling.bodies),
                   (int64_t)fmin((double)(tiles.end * tiling.tile), tiling.bodies)};
}
