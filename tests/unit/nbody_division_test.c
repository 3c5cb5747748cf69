/* How N-body's pairs are divided: into batches, and among any nodes and ranks with any shares. */
#include "unit.h"

#include "base/memory.h"
#include "workloads/nbody/cover.h"
#include "workloads/nbody/schedule.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 70, MOST_TILES = 300, TILE = 1024 };

/* `added` has, for each tile, the last of its blocks so far, times two and plus one for a row. */
static void check_batch(Batch batch, int64_t first_block, int64_t *added, int *partners) {
    for (int i = 0; i < batch_tile_count(batch); i++) {
        const int tile = batch_tile(batch, i);
        for (int earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(tile, batch_tile(batch, earlier));
        const Addends addends = batch_addends(batch, tile);
        const int rows = (int)fmax(addends.row_end - addends.row_begin, 0);
        for (int k = 0; k < rows + addends.slot_end - addends.slot_begin; k++) {
            const bool as_row = k >= rows;
            const int slot = as_row ? addends.slot_begin + k - rows
                                    : batch_slot(batch, addends.row_begin + k, tile);
            assert_in_range(slot, 0, batch.blocks - 1);
            const TilePair pair = batch_block(batch, slot);
            assert_int_equal(as_row ? pair.row : pair.column, tile);
            assert_true(2 * (first_block + slot) + as_row > added[tile]);
            added[tile] = 2 * (first_block + slot) + as_row;
            partners[tile]++;
        }
    }
}

TEST(every_tile_gets_each_partner_once_and_in_order_however_batches_are_cut) {
    enum { TILES = 24 };
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        const int a = (int)random_between(&seed, 0, 11),
                  a_end = (int)random_between(&seed, a + 1, 12);
        const int b = (int)random_between(&seed, a_end, TILES - 1);
        const int b_end = (int)random_between(&seed, b + 1, TILES);
        const Patch patches[] = {{a, a_end, a, a_end}, {a, a_end, b, b_end}, {b, b_end, a, a_end}};
        const Patch patch = patches[round % 3];
        const int64_t all = patch_blocks(patch), most = random_between(&seed, 1, all);
        int64_t added[TILES];
        int partners[TILES] = {0};
        memset(added, -1, sizeof added);
        for (Range left = {0, all}, blocks; left.begin < all; left.begin = blocks.end) {
            blocks = range_start(left, random_between(&seed, 1, most));
            check_batch(nbody_batch(patch, blocks), blocks.begin, added, partners);
        }
        for (int tile = 0; tile < TILES; tile++) {
            const bool in_a = tile >= a && tile < a_end, in_b = tile >= b && tile < b_end;
            assert_int_equal(partners[tile], patch_is_triangle(patch)
                                                 ? in_a * (a_end - a + 1)
                                                 : in_a * (b_end - b) + in_b * (a_end - a));
        }
    }
}

TEST(a_cover_has_every_distance_and_few_offsets) {
    static const int least[] = {0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 6, 5};
    for (int n = 1; n < 400; n += n < 40 ? 1 : 12) {
        const Cover cover = cover_find(n);
        bool found[200] = {false};
        FOR_EACH (a, cover) {
            assert_in_range(*a, a == cover.items ? 0 : a[-1] + 1, n - 1);
            FOR_EACH (b, cover)
                found[cover_distance(*a, *b, n)] = true;
        }
        for (int distance = 0; distance <= n / 2; distance++)
            assert_true(found[distance]);
        assert_true(n < (int)LENGTH(least) ? cover.count == least[n]
                                           : cover.count <= sqrt(2 * n) + 1);
        assert_true(n != 64 || cover.count == 9);
        free(cover.items);
    }
}

typedef struct {
    int ranks, nodes[MOST_RANKS];
    double shares[MOST_RANKS];
    NbodyPlan plan;
    Division division;
    Schedule schedules[MOST_RANKS];
} Layout;

static void divide(Layout *layout, int tiles) {
    layout->plan = (NbodyPlan){.tiling = {tiles * TILE - 5, TILE, tiles}, .single = true};
    layout->division = division_create(tiles, layout->ranks, layout->nodes, layout->shares);
    for (int rank = 0; rank < layout->ranks; rank++)
        layout->schedules[rank] = schedule_create(&layout->plan, &layout->division, rank);
}

static void free_layout(Layout *layout) {
    division_free(&layout->division);
    for (int rank = 0; rank < layout->ranks; rank++)
        schedule_free(&layout->schedules[rank]);
}

static void make_even(Layout *layout, int nodes, int ranks_on_each, int tiles) {
    layout->ranks = nodes * ranks_on_each;
    for (int rank = 0; rank < layout->ranks; rank++)
        layout->nodes[rank] = rank - rank % ranks_on_each,
        layout->shares[rank] = 1.0 / layout->ranks;
    divide(layout, tiles);
}

/* Nodes have any ranks, in any order. Shares are equal, or anything down to none. */
static void make_random(Layout *layout, uint64_t *seed, int tiles) {
    const bool equal = random_between(seed, 0, 2) == 0;
    const int64_t crowding = random_between(seed, 0, 4);
    double sum = 0;
    layout->ranks = (int)random_between(seed, 1, 20);
    for (int rank = 0; rank < layout->ranks; rank++) {
        const bool joins = rank > 0 && random_between(seed, 0, 3) < crowding;
        layout->nodes[rank] = joins ? layout->nodes[random_between(seed, 0, rank - 1)] : rank;
        sum += layout->shares[rank] =
            equal ? 1 : pow((double)random_between(seed, rank == 0, 9), 3);
    }
    for (int rank = 0; rank < layout->ranks; rank++)
        layout->shares[rank] /= sum;
    divide(layout, tiles);
}

/* From a rank's numbering to the job's, by way of the chunk's owner. */
static int tile_in_job(const Layout *layout, const Chunk *chunk, int tile) {
    for (const Schedule *owner = layout->schedules; owner < layout->schedules + layout->ranks;
         owner++)
        FOR_EACH (own, owner->chunks)
            if (own->number == chunk->number && own->parent.rank == NONE)
                return (int)(owner->bodies.begin / TILE + own->tiles.begin - owner->own.begin +
                             tile - chunk->tiles.begin);
    return NONE;
}

static void assert_every_pair_once(const Layout *layout) {
    const int tiles = layout->plan.tiling.tiles;
    AUTO_FREE int *counts = memory_zeroed((size_t)tiles * (size_t)tiles, sizeof *counts);
    for (const Schedule *schedule = layout->schedules; schedule < layout->schedules + layout->ranks;
         schedule++) {
        int in_job[MOST_TILES];
        const Chunk *chunk_of[MOST_TILES];
        FOR_EACH (chunk, schedule->chunks)
            for (int tile = (int)chunk->tiles.begin; tile < chunk->tiles.end; tile++)
                in_job[tile] = tile_in_job(layout, chunk, tile), chunk_of[tile] = chunk;
        for (int i = 0; i < schedule->stages.count; i++) {
            const Stage *stage = &schedule->stages.items[i];
            const Batch batch = nbody_batch(stage->patch, stage->blocks);
            for (int slot = 0; slot < batch.blocks; slot++) {
                const TilePair pair = batch_block(batch, slot);
                const int ends[] = {pair.row, pair.column};
                for (int k = 0; k < 2; k++) {
                    assert_in_range(ends[k], 0, schedule->tiling.tiles - 1);
                    const Chunk *chunk = chunk_of[ends[k]];
                    assert_true(chunk->parent.rank == NONE ||
                                (chunk->first_stage <= i && i <= chunk->last_stage));
                }
                counts[in_job[pair.row] * tiles + in_job[pair.column]]++;
            }
        }
    }
    for (int a = 0; a < tiles; a++)
        for (int b = a; b < tiles; b++)
            assert_int_equal(counts[a * tiles + b] + (a != b) * counts[b * tiles + a], 1);
}

/* Each chunk that a rank awaits is sent to it once, and crosses to its node once. */
static void assert_trees_agree(const Layout *layout) {
    static bool entered[MOST_RANKS][MOST_TILES];
    int unmatched = 0;
    memset(entered, 0, sizeof entered);
    for (int rank = 0; rank < layout->ranks; rank++) {
        unmatched += layout->schedules[rank].children.count;
        FOR_EACH (chunk, layout->schedules[rank].chunks) {
            if (chunk->parent.rank == NONE)
                continue;
            const Schedule *parent = &layout->schedules[chunk->parent.rank];
            const bool is_remote = layout->nodes[chunk->parent.rank] != layout->nodes[rank];
            int matches = 0;
            FOR_EACH (child, parent->children) {
                const Chunk *theirs = &parent->chunks.items[child->chunk];
                matches += child->peer.rank == rank && theirs->number == chunk->number &&
                           child->peer.is_remote == is_remote &&
                           (!is_remote || theirs->parent.rank == NONE) &&
                           (theirs->parent.rank == NONE || theirs->parent.is_remote);
            }
            assert_true(matches == 1 && chunk->parent.is_remote == is_remote);
            assert_false(is_remote && entered[layout->nodes[rank]][chunk->number]);
            entered[layout->nodes[rank]][chunk->number] |= is_remote;
            unmatched--;
        }
    }
    assert_int_equal(unmatched, 0);
}

TEST(every_pair_of_tiles_is_computed_once_on_any_nodes_with_any_shares) {
    static Layout layout;
    uint64_t seed = 2;
    for (int round = 1; round < 700; round++) {
        const int tiles = (int)random_between(&seed, 1, round % 2 ? 12 : 90);
        if (round <= MOST_RANKS)
            make_even(&layout, round, 1, tiles + round % 3 * round);
        else
            make_random(&layout, &seed, tiles);
        assert_every_pair_once(&layout);
        assert_trees_agree(&layout);
        free_layout(&layout);
    }
}

TEST(a_rank_computes_its_share_of_the_blocks) {
    enum { TILES = 3000 };
    static Layout layout;
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        make_random(&layout, &seed, TILES);
        for (int rank = 0; rank < layout.ranks; rank++) {
            const double done = (double)layout.schedules[rank].blocks / (TILES * (TILES + 1) / 2.0);
            const double share = layout.shares[rank];
            if (fabs(done - share) > 0.03 * share + 3.0 / TILES || (share == 0 && done > 0))
                fail_msg("round %d: rank %d does %g, not %g", round, rank, done, share);
        }
        free_layout(&layout);
    }
}

/* In single precision, by the node that sends most. */
static double bytes_a_body(int nodes, int ranks_on_each) {
    enum { TILES = 256 };
    static Layout layout;
    double sent[MOST_RANKS] = {0}, most = 0;
    make_even(&layout, nodes, ranks_on_each, TILES);
    for (int rank = 0; rank < layout.ranks; rank++)
        FOR_EACH (chunk, layout.schedules[rank].chunks) {
            if (!chunk->parent.is_remote)
                continue;
            const double bytes = 12.0 * (double)range_length(chunk->tiles) / TILES;
            most = fmax(most, sent[layout.nodes[rank]] += bytes);
            most = fmax(most, sent[layout.nodes[chunk->parent.rank]] += bytes);
        }
    free_layout(&layout);
    return most;
}

TEST(a_node_sends_a_few_groups_however_many_ranks_it_has) {
    assert_true(bytes_a_body(2, 1) == 9 && bytes_a_body(2, 4) == 9);
    assert_true(bytes_a_body(8, 1) == 9 && bytes_a_body(8, 4) == 9);
    assert_true(bytes_a_body(16, 1) == 6 && bytes_a_body(16, 4) == 6);
    assert_true(bytes_a_body(64, 1) == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_gets_each_partner_once_and_in_order_however_batches_are_cut),
        cmocka_unit_test(a_cover_has_every_distance_and_few_offsets),
        cmocka_unit_test(every_pair_of_tiles_is_computed_once_on_any_nodes_with_any_shares),
        cmocka_unit_test(a_rank_computes_its_share_of_the_blocks),
        cmocka_unit_test(a_node_sends_a_few_groups_however_many_ranks_it_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
