#include "workloads/nbody/plan.h"

/* A smaller band's messages would take less time than their latency. */
enum { LEAST_BAND_BODIES = 4096 };

int nbody_blocks_wanted(const GpuInfo *gpu, int threads) {
    return gpu ? 4 * gpu->multiprocessors : 16 * threads;
}

static Tiling tiling_of(int bodies, int tile) {
    return (Tiling){bodies, tile, (bodies + tile - 1) / tile};
}

NbodyPlan nbody_plan(int bodies, bool single, int ranks, double blocks_wanted) {
    /* The largest tile's points and sums fit a CPU's first cache; the smallest is one warp's. */
    const int largest = single ? NBODY_LARGEST_TILE : NBODY_LARGEST_TILE / 2;
    NbodyPlan plan = {tiling_of(bodies, largest), 1, single, false};
    if (ranks > 1) {
        plan.bands =
            (int)fmin(fmax(floor((double)bodies / LEAST_BAND_BODIES), 1), NBODY_MOST_BANDS);
        /* Shares are rounded to whole blocks in every band, which must not unbalance them. */
        blocks_wanted = fmax(blocks_wanted, 64.0 * plan.bands * ranks);
    }
    while (plan.tiling.tile > largest / 4 &&
           (double)tiling_row_start(plan.tiling, plan.tiling.tiles) < blocks_wanted)
        plan.tiling = tiling_of(bodies, plan.tiling.tile / 2);
    plan.is_small =
        ranks == 1 && (double)tiling_row_start(plan.tiling, plan.tiling.tiles) < blocks_wanted / 2;
    return plan;
}

static Range band_rows(const NbodyPlan *plan, int band) {
    return range_part((Range){0, plan->tiling.tiles}, band, plan->bands);
}

Range nbody_band_blocks(const NbodyPlan *plan, int band) {
    Range rows = band_rows(plan, band);
    return (Range){tiling_row_start(plan->tiling, (int)rows.begin),
                   tiling_row_start(plan->tiling, (int)rows.end)};
}

Range nbody_band_values(const NbodyPlan *plan, int band) {
    Range rows = band_rows(plan, band);
    return (Range){rows.begin * plan->tiling.tile * SUM_PARTS,
                   rows.end * plan->tiling.tile * SUM_PARTS};
}

static TilePair pair_of(Tiling tiling, int64_t block) {
    int row = 0;
    for (int beyond = tiling.tiles; beyond - row > 1;) {
        int middle = (row + beyond) / 2;
        if (tiling_row_start(tiling, middle) <= block)
            row = middle;
        else
            beyond = middle;
    }
    return (TilePair){row, row + (int)(block - tiling_row_start(tiling, row))};
}

Batch nbody_batch(const NbodyPlan *plan, Range blocks) {
    return (Batch){pair_of(plan->tiling, blocks.begin), pair_of(plan->tiling, blocks.end - 1),
                   (int)range_length(blocks)};
}
