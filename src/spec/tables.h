/* The keys that do not belong to one workload. */
#pragma once

#include "gpu/gpu.h"
#include "spec/key.h"

#define DEVICE_WORDS "auto gpu cpu hybrid"
typedef enum { DEVICE_AUTO = 1, DEVICE_GPU, DEVICE_CPU, DEVICE_HYBRID } Device;
#define SHARING_WORDS "auto mps timeslice"
typedef enum { SHARING_UNSET, SHARING_AUTO, SHARING_MPS, SHARING_TIMESLICE } Sharing;
typedef enum { BIND_CORES = 1, BIND_NONE } Bind;
typedef enum { BALANCE_UNSET, BALANCE_AUTO, BALANCE_EVEN, BALANCE_MEASURED } Balance;
typedef enum { BUSY_SHARE = 1, BUSY_WAIT, BUSY_REFUSE } Busy;
typedef enum { SCALING_STRONG = 1, SCALING_WEAK } Scaling;

/* What a count may be until planning has settled it. One that is not set is NONE. */
#define COUNT_WORDS "auto all doubling"
enum { COUNT_AUTO = -2, COUNT_ALL = -3, COUNT_DOUBLING = -4 };

/* One run's keys. workloads/settings.h loads and saves them. */
typedef struct {
    const char *workload, *name;
    Device device;
    GpuApi api; /* as the job gave it; each rank's Seat has its own */
    int nodes, ranks, ranks_per_node, ranks_per_gpu, threads, streams;
    Sharing sharing;
    Bind bind;
    bool oversubscribe;
    Balance balance;
    int repeat, warmup;
    Scaling scaling;
    double timeout;
    bool memory_check;
    Busy busy;
    bool concurrent;

    void *own;      /* the workload's settings struct; NULL for one that this release lacks */
    json_t *loaded; /* keeps the keys' order, and those that this release lacks */
} Settings;

/* Of every run; `workload`'s choices come from the workloads' own table. */
extern const Key common_keys[];

/* Of the whole job, so not of a case. */
extern const Key job_keys[];

/* In either of those. */
const Key *common_key_find(const char *name);

extern const Key cluster_keys[];

typedef struct {
    const char *partition, *account, *gres;
    double time;
    bool exclusive;
    json_t *options;
} SlurmSettings;

extern const Key slurm_keys[];
