#include "workloads/nbody/schedule.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

/* Between nodes, small chunks let a stage start soon after the first bytes have arrived. Within a
 * node, fewer and larger ones cost less. */
enum { NETWORK_CHUNK_BYTES = 24 << 10, LOCAL_CHUNK_BYTES = 1 << 20 };
/* Larger systems have larger chunks: their steps are long enough to hide any of them. */
enum { CHUNKS_A_NODE = 16 };
/* With fewer own bodies, one more launch costs a GPU more than half of their pairs would hide. */
enum { LEAST_BODIES_TO_SPLIT = 8192 };

/* All of the job's chunks, in the job's numbering of tiles. */
typedef struct {
    LIST(Range) tiles;
    int *of_tile, *owners;
    int least_to_split; /* the own tiles from which a rank takes its own pairs in two stages */
} JobChunks;

static JobChunks cut_chunks(const NbodyPlan *plan, const Division *division) {
    const int tiles = plan->tiling.tiles;
    int nodes = 0;
    for (int rank = 0; rank < division->ranks; rank++)
        nodes += division->work[rank].node == rank;
    const double tile_bytes = (double)nbody_sums_size(plan, 1);
    const double most =
        fmax(floor((nodes > 1 ? NETWORK_CHUNK_BYTES : LOCAL_CHUNK_BYTES) / tile_bytes),
             ceil((double)tiles / nodes / CHUNKS_A_NODE));
    JobChunks chunks = {.of_tile = memory_zeroed((size_t)tiles, sizeof(int)),
                        .owners = memory_zeroed((size_t)tiles, sizeof(int)),
                        .least_to_split = division->ranks > 1
                                              ? LEAST_BODIES_TO_SPLIT / plan->tiling.tile
                                              : INT_MAX};
    for (int rank = 0; rank < division->ranks; rank++) {
        const Range own = division->work[rank].own;
        for (int64_t tile = own.begin; tile < own.end; tile++)
            chunks.of_tile[tile] = rank; /* until it is cut, below */
    }
    for (int64_t next = 0; next < tiles;) {
        const int owner = chunks.of_tile[next];
        const Range own = division->work[owner].own;
        const int parts = (int)ceil((double)range_length(own) / most);
        for (int part = 0; part < parts; part++) {
            const Range chunk = range_part(own, part, parts);
            for (; next < chunk.end; next++)
                chunks.of_tile[next] = chunks.tiles.count;
            chunks.owners[chunks.tiles.count] = owner;
            LIST_ADD(chunks.tiles, chunk);
        }
    }
    return chunks;
}

/* The chunks that these tiles, of which there is at least one, lie in. */
static Range chunks_of(const JobChunks *chunks, int tile, int tile_end) {
    return (Range){chunks->of_tile[tile], chunks->of_tile[tile_end - 1] + 1};
}

static void add_stage(Schedule *schedule, Patch patch, Range blocks) {
    if (range_length(blocks) == 0)
        return;
    LIST_ADD(schedule->stages, (Stage){patch, blocks});
    schedule->blocks += range_length(blocks);
    if (range_length(blocks) > schedule->largest_stage)
        schedule->largest_stage = range_length(blocks);
}

/* Half of the rank's own pairs hide the wait for the first positions, and the other half that for
 * the last sums. Between them, each stage takes the rows of one chunk, so that it can start when
 * that chunk arrives, and the chunk's sums can leave when it ends. */
static Schedule list_stages(const RankWork *work, const JobChunks *chunks) {
    Schedule schedule = {0};
    const Patch own = patch_triangle((int)work->own.begin, (int)work->own.end);
    const bool splits = range_length(work->own) >= chunks->least_to_split;
    const int64_t blocks = patch_blocks(own), early = splits ? blocks / 2 : blocks;
    add_stage(&schedule, own, (Range){0, early});
    FOR_EACH (whole, work->patches)
        for (Patch patch = *whole; patch.row < whole->row_end; patch.row = patch.row_end) {
            const Range chunk = chunks->tiles.items[chunks->of_tile[patch.row]];
            patch.row_end = chunk.end < whole->row_end ? (int)chunk.end : whole->row_end;
            add_stage(&schedule, patch, (Range){0, patch_blocks(patch)});
        }
    add_stage(&schedule, own, (Range){early, blocks});
    return schedule;
}

/* How one rank uses one chunk. */
typedef struct {
    bool is_used;
    int first_stage, last_stage;
    double due;
} Use;

static void note_use(Use *uses, Range chunks, int stage, double due) {
    for (Use *use = uses + chunks.begin; use < uses + chunks.end; use++) {
        if (!use->is_used)
            *use = (Use){.is_used = true, .first_stage = stage, .due = due};
        use->last_stage = stage;
    }
}

/* One for each of the job's chunks. */
static Use *find_uses(const RankWork *work, const JobChunks *chunks) {
    Use *uses = memory_zeroed((size_t)chunks->tiles.count, sizeof *uses);
    const Schedule schedule = list_stages(work, chunks);
    int64_t done = 0;
    for (int stage = 0; stage < schedule.stages.count; stage++) {
        const Patch patch = schedule.stages.items[stage].patch;
        const double due = (double)done / (double)schedule.blocks;
        note_use(uses, chunks_of(chunks, patch.row, patch.row_end), stage, due);
        note_use(uses, chunks_of(chunks, patch.column, patch.column_end), stage, due);
        done += range_length(schedule.stages.items[stage].blocks);
    }
    free(schedule.stages.items);
    return uses;
}

/* All that the trees are built from. */
typedef struct {
    const Division *division;
    JobChunks chunks;
    Use **uses; /* by rank, then by chunk */
} Needs;

/* The rank through which a node gets a chunk, or NONE, and when the node first needs it. Its ranks
 * take turns, to spread the copying and adding. */
static Child find_relay(const Needs *needs, int node, int chunk) {
    const Division *division = needs->division;
    Child relay = {.peer = {NONE, true}, .due = 1};
    int users = 0;
    for (int rank = node; rank < division->ranks; rank++)
        users += division->work[rank].node == node && needs->uses[rank][chunk].is_used;
    if (users == 0)
        return relay;
    for (int rank = node, user = 0; user < users; rank++) {
        if (division->work[rank].node != node || !needs->uses[rank][chunk].is_used)
            continue;
        relay.due = fmin(relay.due, needs->uses[rank][chunk].due);
        if (user++ == chunk % users)
            relay.peer.rank = rank;
    }
    return relay;
}

static void add_chunk(Schedule *schedule, const Needs *needs, int me, int number) {
    const RankWork *work = needs->division->work;
    const int owner = needs->chunks.owners[number], node = work[me].node;
    const int source = work[owner].node == node ? owner : find_relay(needs, node, number).peer.rank;
    const Use *use = &needs->uses[me][number];
    const int index = schedule->chunks.count, first = schedule->tiling.tiles;
    schedule->tiling.tiles += (int)range_length(needs->chunks.tiles.items[number]);
    Chunk chunk = {number, {first, schedule->tiling.tiles}, {NONE, false}, NONE, NONE};
    if (owner != me) {
        chunk.parent = source == me ? (Peer){owner, true} : (Peer){source, false};
        chunk.first_stage = use->first_stage, chunk.last_stage = use->last_stage;
    }
    LIST_ADD(schedule->chunks, chunk);
    for (int rank = 0; source == me && rank < needs->division->ranks; rank++) {
        Child child = {.peer.rank = NONE};
        if (work[rank].node == node && rank != me && needs->uses[rank][number].is_used)
            child = (Child){.peer.rank = rank, .due = needs->uses[rank][number].due};
        else if (owner == me && work[rank].node == rank && rank != node)
            child = find_relay(needs, rank, number);
        child.chunk = index;
        if (child.peer.rank != NONE)
            LIST_ADD(schedule->children, child);
    }
}

static int compare_urgency(const void *left, const void *right) {
    const Child *a = left, *b = right;
    if (a->due != b->due)
        return a->due < b->due ? -1 : 1;
    return a->chunk != b->chunk ? a->chunk - b->chunk : a->peer.rank - b->peer.rank;
}

/* From the job's numbering of tiles to the rank's. */
static void renumber(Schedule *schedule, const JobChunks *chunks, Range own) {
    AUTO_FREE int *shifts = memory_zeroed((size_t)chunks->tiles.count, sizeof *shifts);
    for (int number = 0, held = 0; number < chunks->tiles.count; number++)
        if (held < schedule->chunks.count && schedule->chunks.items[held].number == number)
            shifts[number] = (int)(schedule->chunks.items[held++].tiles.begin -
                                   chunks->tiles.items[number].begin);
    FOR_EACH (stage, schedule->stages) {
        const Patch patch = stage->patch;
        const int rows = shifts[chunks->of_tile[patch.row]];
        const int columns = shifts[chunks->of_tile[patch.column]];
        stage->patch = (Patch){patch.row + rows, patch.row_end + rows, patch.column + columns,
                               patch.column_end + columns};
    }
    if (range_length(own) > 0)
        schedule->own = range_shift(own, shifts[chunks->of_tile[own.begin]]);
}

Schedule schedule_create(const NbodyPlan *plan, const Division *division, int rank) {
    const RankWork *work = &division->work[rank];
    Needs needs = {division, cut_chunks(plan, division),
                   memory_zeroed((size_t)division->ranks, sizeof(Use *))};
    for (int other = 0; other < division->ranks; other++)
        needs.uses[other] = find_uses(&division->work[other], &needs.chunks);
    Schedule schedule = list_stages(work, &needs.chunks);
    schedule.tiling.tile = plan->tiling.tile;
    schedule.bodies = nbody_bodies_in(plan->tiling, work->own);
    /* A rank's own pairs make it a user of its own chunks. */
    for (int number = 0; number < needs.chunks.tiles.count; number++) {
        if (!needs.uses[rank][number].is_used)
            continue;
        add_chunk(&schedule, &needs, rank, number);
        schedule.tiling.bodies +=
            (int)range_length(nbody_bodies_in(plan->tiling, needs.chunks.tiles.items[number]));
    }
    if (schedule.children.count > 0)
        qsort(schedule.children.items, (size_t)schedule.children.count, sizeof(Child),
              compare_urgency);
    renumber(&schedule, &needs.chunks, work->own);
    for (int other = 0; other < division->ranks; other++)
        free(needs.uses[other]);
    free(needs.uses);
    free(needs.chunks.tiles.items);
    free(needs.chunks.of_tile);
    free(needs.chunks.owners);
    return schedule;
}

void schedule_free(Schedule *schedule) {
    free(schedule->stages.items);
    free(schedule->chunks.items);
    free(schedule->children.items);
    *schedule = (Schedule){0};
}
