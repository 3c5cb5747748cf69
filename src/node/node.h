/* What one machine has; docs/results.md describes the fields. */
#pragma once

#include "base/schema.h"
#include "gpu/gpu.h"

#include <hwloc.h>

typedef struct {
    hwloc_bitmap_t cpus; /* its hardware threads that are online and allowed */
    int numa;            /* counted from 0 */
    int speed;           /* larger is faster; only the order means anything */
    int holders;         /* other jobs; set for planning, and not saved or copied */
} Core;

/* CUDA's come first, in its order, and then those that only OpenCL sees. */
typedef struct {
    GpuInfo info;                 /* from the first driver that sees it, and without `index` */
    int opencl_index;             /* NONE where OpenCL was not asked, or does not see it */
    size_t opencl_largest_buffer; /* where `info` is CUDA's */
    hwloc_bitmap_t near_cpus;     /* NULL where all are as near, as for a GPU with no PCI address */
    int holders;                  /* as a core's */
    Stored stored;
} NodeGpu;

/* A Jetson. */
typedef struct {
    const char *model;         /* "NVIDIA Jetson Nano Developer Kit"; NULL on other machines */
    const char *chip;          /* "Tegra X1", "Tegra X2", "Xavier", "Orin" or "Thor" */
    const char *l4t, *jetpack; /* "32.7.4" and "4" */
    const char *power_mode;    /* "5W" */
    const char *faster_mode;   /* the highest mode, when the names show it to be above this */
    int faster_mode_id;        /* for `nvpmodel -m` */
    Maybe mode_is_low;    /* there is a faster mode, and this one is below the default, if any */
    int cpus_off_by_mode; /* how many this mode switches off */
    const char *offline_cpus; /* "2-3"; NULL when all are online */
    Stored stored;
} Board;

/* An IPv4 address that is up. */
typedef struct {
    const char *name, *address;
    int prefix;
    int megabits; /* 0 where the driver gives no speed, as for Wi-Fi */
    bool carries_login;
} Interface;

typedef LIST(Interface) Interfaces;

/* One of the owner's settings for Open MPI. */
typedef enum { MPI_FROM_ENVIRONMENT = 1, MPI_FROM_USER, MPI_FROM_SYSTEM } MpiOrigin;
typedef struct {
    const char *name, *value, *place; /* for messages: a file's path, or "the environment" */
    MpiOrigin origin;
} MpiSetting;

typedef LIST(MpiSetting) MpiSettings;

typedef struct {
    const char *clusterrun, *mpi, *cuda, *hwloc, *kernel, *mpirun;
    Stored stored;
} Versions;

typedef struct {
    const char *host;
    Board board;
    const char *architecture, *isa;
    LIST(NodeGpu) gpus; /* without `items` if no driver was asked */
    MpsState mps;
    const char *why_no_gpu;
    Maybe gpu_unusable; /* whether it has one all the same */
    const char *cpu, *cpus;
    int cores;
    double memory_available, memory_not_for_gpu;
    json_t *busy_with;
    const char *mpirun, *why_no_mpirun;
    Versions versions;
    int slots; /* a limit on the cores from a hostfile or Slurm; see node_slots() */

    /* For planning and launching. A result has none of these. */
    LIST(Core) topology; /* as many as `cores` */
    const char *why_no_cuda, *why_no_opencl;
    Interfaces interfaces;
    bool login_by_loopback;
    MpiSettings mpi_settings;

    Stored stored;
} Node;

typedef LIST(Node) Nodes;

extern const Schema node_schema, board_schema, interface_schema, mpi_setting_schema;

/* With nothing known but its name. */
Node node_create(const char *host);
Node node_copy(const Node *node);
void node_free(Node *node);

/* Leaves it known to have no GPU. */
void node_clear_gpus(Node *node);

/* One of which nothing is known yet, and which every driver is taken to see. The pointer holds
 * until the next is added. */
NodeGpu *node_add_described_gpu(Node *node);

/* The one that this driver has at `index`, or NULL. */
const NodeGpu *node_gpu(const Node *node, GpuApi api, int index);

/* A copy for a result. */
Node node_summary(const Node *node);

/* The most cores that a job may use. */
int node_slots(const Node *node);

/* Those that no other job holds; of the cores, at most node_slots(). */
int node_free_cores(const Node *node);
int node_free_gpus(const Node *node);

/* Bitmaps as Linux CPU lists, such as "0-3,8". NULL stands for all CPUs. The caller frees both.
 * What is no such list gives no CPUs. */
char *cpus_to_text(hwloc_const_bitmap_t cpus);
hwloc_bitmap_t cpus_from_text(const char *list);
