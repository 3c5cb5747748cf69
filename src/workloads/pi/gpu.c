#include "base/memory.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/kernels.h"

#include <stdlib.h>

/* Enough warps to keep a multiprocessor's arithmetic units busy. */
enum { GRID_PER_MULTIPROCESSOR = 4 };

typedef struct {
    const Gpu *gpu;
    PiFraction fraction;
    int grid;
    PiSum *partials;
    unsigned *finished;
    PiSum *totals; /* pinned, so that the kernels write them to the host with no copy to wait for */
} State;

static void destroy(void *opaque) {
    State *state = opaque;
    gpu_free(state->partials);
    gpu_free(state->finished);
    gpu_free_pinned(state->totals);
    free(state);
}

static void *create(const Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->gpu = task->gpu;
    state->fraction = pi_fraction();
    state->grid = GRID_PER_MULTIPROCESSOR * task->gpu->info.multiprocessors;
    size_t streams = (size_t)task->gpu->stream_count;
    if ((state->partials = gpu_alloc(streams * (size_t)state->grid * sizeof(PiSum), error)) &&
        (state->finished = gpu_alloc(streams * sizeof(unsigned), error)) &&
        (state->totals = gpu_alloc_pinned(streams * sizeof(PiSum), error)) &&
        gpu_zero(state->finished, streams * sizeof(unsigned), task->gpu->streams[0], error) &&
        gpu_wait(error))
        return state;
    destroy(state);
    return NULL;
}

static bool sum_terms(void *opaque, Range terms, PiSum *sum, Error *error) {
    State *state = opaque;
    int streams = state->gpu->stream_count;
    PiPiece whole = pi_piece(terms.begin, terms.end);
    Range blocks = {whole.first_block, whole.first_block + whole.blocks};
    for (int i = 0; i < streams; i++) {
        Range part = range_part(blocks, i, streams);
        PiPiece piece = i == 0 ? whole : (PiPiece){0};
        piece.first_block = part.begin;
        piece.blocks = part.end - part.begin;
        PiScratch scratch = {state->partials + i * state->grid, state->finished + i,
                             state->totals + i};
        pi_launch(&state->fraction, piece, scratch, state->grid, state->gpu->streams[i]);
    }
    if (!gpu_launched("pi", error) || !gpu_wait(error))
        return false;
    *sum = (PiSum){0, 0};
    for (int i = 0; i < streams; i++)
        *sum = pi_join(*sum, state->totals[i]);
    return true;
}

const PiBackend pi_gpu = {.create = create, .sum = sum_terms, .destroy = destroy};
