/* What `clusterrun bench` runs, and how each rate is shown. */
#pragma once

#include "result/run.h"

typedef struct {
    const char *title, *workload;
    const char *key, *value; /* optional: a setting that it always has */

    const char *size_key; /* NULL where the workload chooses its own size */
    int64_t first_size;   /* that the slowest board does in a moment */
    int64_t most_size;    /* on one node: past this, more repeats fill the time */
    int power;            /* the work grows with this power of the size */
    int data_power;       /* and its set-up and check with this one */
    bool is_main;         /* it is done once, gets more of the time, and takes the user's `size` */
    bool rates_nodes;     /* a rank's own time shows its node's speed */

    const char *note;   /* optional: a line for the card */
    const char *figure; /* the field of the answer to show, in place of the run's rate */
    const char *unit;
    double scale; /* from the stored number to that unit */
} BenchPart;

/* In the order in which they run. Ends with one that has no title. */
extern const BenchPart bench_parts[];

/* NULL for a run that only a newer release's bench has. */
const BenchPart *bench_part_of(const Run *run);

/* In the part's unit; NAN unless the run passed. */
double bench_rate(const BenchPart *part, const Run *run);

/* Such as "pi on the GPUs of 4 nodes". The caller frees it. */
char *bench_title(const BenchPart *part, Device device, int nodes);

/* The same for a run; NULL if it is of no part. */
char *bench_title_of(const Run *run);
