/* What a rank computes on: its cores or its GPU. On a GPU the calls are queued, and on the CPU they
 * are done at once, in memory that is its own mirror. After a failure, all calls do nothing. */
#pragma once

#include "workloads/linpack/backend.h"
#include "workloads/task.h"

/* Close follows in any case. With `single`, the factors are floats. */
void processor_open(Processor *processor, Task *task, const Layout *layout, bool single);
void processor_close(Processor *processor);

/* False, with its error, if any call has failed. */
bool processor_is_ok(const Processor *processor, Error *error);

/* Releasing accepts what is all zero. */
void processor_allocate(Processor *processor, GpuArray *array, size_t bytes,
                        GpuResidence residence);
void processor_release(Processor *processor, GpuArray *array);
GpuEvent processor_create_event(Processor *processor);
void processor_destroy_event(Processor *processor, GpuEvent event);

void processor_record(Processor *processor, Lane lane, GpuEvent event);
void processor_follow(Processor *processor, Lane lane, GpuEvent event);
bool processor_has_reached(Processor *processor, GpuEvent event);
void processor_wait(Processor *processor, Lane lane);

/* Between the two sides of a mirrored array. */
void processor_upload(Processor *processor, Lane lane, GpuPointer to, const void *from,
                      size_t bytes);
void processor_download(Processor *processor, Lane lane, void *to, GpuPointer from, size_t bytes);

/* Copies `from.columns` elements of `count` rows: those that `moves` names, or without it the
 * first. No row is both read and written. */
void processor_copy_rows(Processor *processor, Lane lane, Matrix to, Matrix from, GpuPointer moves,
                         int count);
void processor_transpose(Processor *processor, Lane lane, Matrix to, Matrix from);
/* Multiplies each row by its own of `scales`, which are doubles, and rounds it to floats. */
void processor_narrow(Processor *processor, Lane lane, Matrix to, Matrix from, GpuPointer scales);

/* As in gpu/cuda/solver.h and blas.h. */
void processor_factor(Processor *processor, Matrix columns, GpuPointer pivots, GpuPointer info);
void processor_solve_lower(Processor *processor, Lane lane, Matrix factors, Matrix b);
void processor_subtract_product(Processor *processor, Lane lane, Matrix c, Matrix a, Matrix b);
void processor_solve_vector(Processor *processor, Matrix factors, bool is_lower, GpuPointer x);
void processor_multiply_vector(Processor *processor, Matrix a, GpuPointer x, GpuPointer y);

/* The products' multiply-adds since the last call, by the way in which they were done. */
typedef struct {
    double emulated, native;
} ProductWork;
ProductWork processor_take_work(Processor *processor);
