/* One rank's rows of the product. Resident data has a slot for each of its blocks, filled once.
 * Streamed data passes through a ring of slots in chunks, and no result is kept. */
#pragma once

#include "base/pace.h"
#include "workloads/matmul/backend.h"

enum { WORKER_MOST_SLOTS = GPU_MOST_STREAMS + 2 };

typedef struct {
    int64_t chunk_rows; /* whole matrices */
    int slots;
} Ring;

/* For a rank with `rows` of C to form, on `gpu` or (NULL) the CPU. */
Ring worker_ring(const Settings *settings, int64_t rows, const GpuInfo *gpu);

typedef struct {
    const Problem *problem;
    Task *task;
    Range rows;
    double seconds[STAGES], checksum; /* of the last streamed pass */

    const MatmulBackend *backend;
    void *device;
    Pace pace; /* in rows */
    Slot slots[WORKER_MOST_SLOTS];
    int slot_count;

    int64_t chunk_rows, next_row, chunks_begun, chunks_done;
    Slot *finished; /* the slot that worker_get last read from */
} Worker;

/* Puts resident operands in place and loads the kernels. `rows` must not be empty. Close accepts a
 * worker that failed to open, or is all zeros. */
bool worker_open(Worker *worker, const Problem *problem, Task *task, Range rows, Error *error);
void worker_close(Worker *worker);

/* Overwrites with NaN all that the next pass has to produce. */
bool worker_poison(Worker *worker, Error *error);

bool worker_run(Worker *worker, Error *error);

/* Of the last pass, by worker_run or, for streamed data, by worker_get; see checksum.h. */
bool worker_checksum(Worker *worker, double *checksum, Error *error);

/* Of the passes since it was last called: the part of their work that was emulated FP64. */
bool worker_take_emulated_share(Worker *worker, double *share, Error *error);

/* After a run, copies results to the host. Ask for all the rows in order, any number of times;
 * streamed ones are computed again each time. */
bool worker_get(Worker *worker, Range rows, void *into, Error *error);
