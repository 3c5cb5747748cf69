/* How products are formed on one kind of device. */
#pragma once

#include "workloads/matmul/problem.h"

typedef enum { STAGE_PRODUCE, STAGE_UPLOAD, STAGE_COMPUTE, STAGE_DOWNLOAD, STAGES } Stage;

/* The buffers for one block's operands and results. */
typedef struct {
    Range block;     /* the rows of C that it is for at present */
    Product product; /* of that block; only the CPU has operands here */
    void *state;     /* private to the back end */
} Slot;

/* The elements of C that a slot holds, numbered through the whole batch. */
static inline Range matmul_slot_elements(const Slot *slot) {
    int64_t columns = slot->product.columns;
    return (Range){slot->block.begin * columns, slot->block.end * columns};
}

typedef struct {
    /* A library is slow on a piece with fewer rows than this. */
    int (*least_rows)(const void *device);

    void *(*open)(Task *task, const Problem *problem, Error *error);
    void (*close)(void *device);

    /* Allocates the slot's operands. Release accepts a slot whose allocation failed. */
    bool (*allocate)(void *device, Slot *slot, Error *error);
    void (*release)(Slot *slot);

    /* Fills the results with NaN, and with `inputs_too` the operands, so that work that is left out
     * cannot hide behind an earlier repeat's data. */
    bool (*poison)(void *device, Slot *slot, bool inputs_too, Error *error);
    /* Makes or reads `rows` of an operand, which are the slot's from row `at` on. */
    bool (*put)(void *device, Slot *slot, Operand operand, Range rows, int64_t at, Error *error);
    /* Starts on a block of slot->product's rows; `wait` waits for it. */
    bool (*multiply)(void *device, Slot *slot, Range block, Error *error);
    bool (*wait)(Slot *slot, Error *error);
    /* Copies finished results, from `offset` bytes on, to ordinary host memory. */
    bool (*get)(Slot *slot, size_t offset, size_t bytes, void *into, Error *error);
    /* Adds the checksum (checksum.h) of finished resident results to *sum. */
    bool (*add_checksum)(void *device, Slot *slot, double *sum, Error *error);

    /* Both are optional. The first settles `fp64` for a rank with so many rows, on a slot that has
     * its operands. The second is of the work since it was last called. */
    bool (*choose_fp64)(void *device, Slot *slot, int64_t rows, Error *error);
    bool (*take_emulated_share)(void *device, double *share, Error *error);

    /* A streamed chunk takes: put, begin, multiply, end and, later, collect. Only collect waits; it
     * adds the device's stages to `seconds`, and the chunk's checksum to *sum. */
    bool (*begin)(void *device, Slot *slot, Error *error);
    bool (*end)(void *device, Slot *slot, Error *error);
    bool (*collect)(Slot *slot, double seconds[STAGES], double *sum, Error *error);
} MatmulBackend;

extern const MatmulBackend matmul_cpu, matmul_gpu;

/* Whether a GPU's slot also has buffers in pinned host memory, for uploads and downloads. */
static inline bool matmul_copies_chunks(const Problem *problem, const GpuInfo *gpu) {
    return problem->streamed && !gpu_works_in_place(gpu);
}

/* `put` is given at most this many elements at a time, or one row. */
enum { MATMUL_PUT_ELEMENTS = 1 << 20 };
