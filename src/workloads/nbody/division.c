#include "workloads/nbody/division.h"

#include "base/memory.h"
#include "workloads/nbody/cover.h"

#include <stdlib.h>

/* Shares count as equal if none is below this much of their mean. */
#define NEARLY_EQUAL 0.97

/* The nodes of a job, or the ranks of a node, and the tiles that they divide. */
typedef struct {
    Range tiles;
    int count;
    const double *shares;
    bool are_equal;
} Members;

static Members members_of(Range tiles, const Reals *shares) {
    double sum = 0, least = INFINITY;
    FOR_EACH (share, *shares)
        sum += *share, least = fmin(least, *share);
    return (Members){tiles, shares->count, shares->items,
                     least * shares->count >= NEARLY_EQUAL * sum};
}

static Range part_of(const Members *members, int member, Range tiles) {
    if (members->are_equal)
        return range_part(tiles, member, members->count);
    const Task sharing = {.ranks = members->count, .shares = members->shares};
    return range_shift(task_slice(&sharing, member, range_length(tiles)), tiles.begin);
}

static Range group_of(const Members *members, int member) {
    return part_of(members, member % members->count, members->tiles);
}

static void add_patch(Patches *patches, Range rows, Range columns) {
    if (range_length(rows) > 0 && range_length(columns) > 0)
        LIST_ADD(*patches,
                 (Patch){(int)rows.begin, (int)rows.end, (int)columns.begin, (int)columns.end});
}

/* Two groups that lie half way round from each other meet on two members, which take half each. */
static void add_groups(Patches *patches, const Members *members, int member, int row_offset,
                       int column_offset) {
    Range rows = group_of(members, member + row_offset);
    Range columns = group_of(members, member + column_offset);
    if (2 * (row_offset - column_offset) != members->count)
        add_patch(patches, rows, columns);
    else if ((member + row_offset) % members->count > (member + column_offset) % members->count)
        add_patch(patches, range_part(rows, 0, 2), columns);
    else
        add_patch(patches, rows, range_part(columns, 1, 2));
}

/* Equal shares: one pair of groups at each distance, out of the few groups of a difference cover.
 * Each group is paired with those that arrive before it. The member's own group comes last in the
 * last such round, so that the other groups' sums are finished, and can leave, one by one. */
static void add_cover_patches(Patches *patches, const Members *members, int member) {
    const int n = members->count;
    const Cover cover = cover_find(n);
    AUTO_FREE int *offsets = cover.items;
    AUTO_FREE bool *taken = memory_zeroed((size_t)n, sizeof *taken);
    for (int late = 1; late < cover.count; late++)
        for (int turn = 0; turn < late; turn++) {
            const int early = late + 1 < cover.count ? turn : (turn + 1) % late;
            const int distance = cover_distance(offsets[early], offsets[late], n);
            if (!taken[distance])
                add_groups(patches, members, member, offsets[late], offsets[early]);
            taken[distance] = true;
        }
}

static void add_foreign_rows(Patches *patches, Range rows, Range columns, Range own) {
    add_patch(patches, range_overlap(rows, (Range){own.end, rows.end}), columns);
    add_patch(patches, range_overlap(rows, (Range){rows.begin, own.begin}), columns);
}

/* Unequal shares: with the tiles in a ring, each of the member's own is paired with the half of the
 * ring that follows it, so that its work is in proportion to its group. The ring is cut into arcs
 * that have one owner and lie opposite one owner; two opposite arcs split their pairs. */
static void add_ring_patches(Patches *patches, const Members *members, int member) {
    const Range all = members->tiles, own = group_of(members, member);
    const int64_t half = (range_length(all) + 1) / 2, middle = all.begin + half;
    for (int other = 0; other < members->count; other++) {
        const Range theirs = group_of(members, other);
        const Range low = range_overlap(range_overlap(own, (Range){all.begin, middle}),
                                        range_shift(theirs, -half));
        const Range high = range_overlap(own, range_shift(theirs, half));
        add_foreign_rows(patches, (Range){low.end, range_part(range_shift(low, half), 0, 2).end},
                         low, own);
        add_foreign_rows(patches, (Range){high.end, all.end}, high, own);
        add_foreign_rows(patches, (Range){all.begin, high.begin - half}, high, own);
        add_foreign_rows(patches, range_shift(high, -half), range_part(high, 1, 2), own);
    }
    /* An odd number of tiles leaves the last of the first half with none opposite. */
    add_foreign_rows(patches, (Range){middle, all.end},
                     range_overlap(own, (Range){all.end - half, middle}), own);
}

/* The member's part of all pairs between different groups. */
static Patches patches_of(const Members *members, int member) {
    Patches patches = {0};
    (members->are_equal ? add_cover_patches : add_ring_patches)(&patches, members, member);
    return patches;
}

/* Cutting the columns gives a rank its own bodies where they are the node's. A narrow patch is cut
 * the other way, since its parts would round badly. */
static void add_part(Patches *patches, Patch patch, const Members *ranks, int rank) {
    const Range rows = {patch.row, patch.row_end}, columns = {patch.column, patch.column_end};
    if (range_length(rows) > 3 * range_length(columns))
        add_patch(patches, part_of(ranks, rank, rows), columns);
    else
        add_patch(patches, rows, part_of(ranks, rank, columns));
}

static Reals shares_on(int node, int ranks, const int *nodes, const double *shares) {
    Reals on_node = {0};
    for (int rank = node; rank < ranks; rank++)
        if (nodes[rank] == node)
            LIST_ADD(on_node, shares[rank]);
    return on_node;
}

Division division_create(int tiles, int ranks, const int *nodes, const double *shares) {
    Division division = {ranks, memory_zeroed((size_t)ranks, sizeof(RankWork))};
    Reals node_shares = {0};
    for (int node = 0; node < ranks; node++) {
        double sum = 0;
        for (int rank = node; rank < ranks; rank++)
            sum += nodes[rank] == node ? shares[rank] : 0;
        if (nodes[node] == node)
            LIST_ADD(node_shares, sum);
    }
    const Members job = members_of((Range){0, tiles}, &node_shares);
    for (int node = 0, node_index = 0; node < ranks; node++) {
        if (nodes[node] != node)
            continue;
        const Reals rank_shares = shares_on(node, ranks, nodes, shares);
        const Members local = members_of(group_of(&job, node_index), &rank_shares);
        const Patches between_nodes = patches_of(&job, node_index++);
        for (int rank = node, index = 0; rank < ranks; rank++) {
            if (nodes[rank] != node)
                continue;
            RankWork *work = &division.work[rank];
            *work = (RankWork){node, group_of(&local, index), patches_of(&local, index)};
            FOR_EACH (patch, between_nodes)
                add_part(&work->patches, *patch, &local, index);
            index++;
        }
        free(between_nodes.items);
        free(rank_shares.items);
    }
    free(node_shares.items);
    return division;
}

void division_free(Division *division) {
    for (int rank = 0; rank < division->ranks; rank++)
        free(division->work[rank].patches.items);
    free(division->work);
    *division = (Division){0};
}
