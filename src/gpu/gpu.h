/* A table of GPU drivers: what each can tell of its devices, and how programs share them. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#include <stddef.h>
#include <sys/types.h>

/* For a table entry that exists only in a build with CUDA. */
#ifdef HAVE_CUDA
#define IF_CUDA(pointer) (pointer)
#else
#define IF_CUDA(pointer) NULL
#endif

#define GPU_API_WORDS "auto cuda opencl"
typedef enum { GPU_API_UNSET, GPU_API_AUTO, GPU_CUDA, GPU_OPENCL } GpuApi;

enum { GPU_APIS = GPU_OPENCL + 1, GPU_MOST_DEVICES = 64, GPU_MOST_STREAMS = 32 };

/* A count that the driver does not give is 0. */
typedef struct {
    GpuApi api;
    int index; /* among the devices that this driver lists */
    char name[80];
    char uuid[48];  /* the same in every process and under every driver; may be empty */
    char pci[16];   /* empty where the GPU has no real address, as on a Jetson */
    int capability; /* 53 for sm_53 */
    int multiprocessors;
    int threads_per_multiprocessor;
    int fp64_slowdown; /* how many times slower double is than single */
    bool lacks_fp64;
    size_t memory;
    size_t largest_buffer;
    bool integrated; /* shares the CPU's memory */
    bool watchdog;   /* kills long kernels */
} GpuInfo;

/* True of every Jetson. Some kernels then spend other instructions to save FP64 ones. */
static inline bool gpu_has_slow_fp64(const GpuInfo *gpu) {
    return gpu->fp64_slowdown >= 16;
}

/* For a workload's `runs_on`. `what` is the subject of "... needs double precision". */
bool gpu_has_fp64(const GpuInfo *gpu, const char *what, Error *why_not);

/* Writes 16 bytes as NVIDIA's tools do: "GPU-1a2b3c4d-...". */
void gpu_set_uuid(GpuInfo *gpu, const unsigned char *bytes);

/* Of the server under which ranks use one GPU at the same time. MPS_RUNNING is the machine's own.
 */
typedef enum { MPS_UNKNOWN, MPS_RUNNING, MPS_INSTALLED, MPS_ABSENT } MpsState;

/* A private such server. Start it as {0}. */
typedef struct {
    pid_t control;
    json_t *environment;
} GpuServer;

typedef struct {
    MpsState (*state)(void);
    /* Has ranks share `at_once` or by turns, by adding to the environment that they will get. A
     * private server keeps its pipes in `scratch`. */
    bool (*arrange)(GpuServer *server, bool at_once, const char *scratch, json_t *environment,
                    Error *error);
    void (*stop)(GpuServer *server);
} GpuSharing;

/* What an open device costs each process, in bytes and before any data. */
typedef struct {
    double host, device;
} GpuContextSize;

typedef struct {
    const char *title;         /* "CUDA" */
    bool maps_host_memory;     /* kernels can work on pinned memory in place */
    const GpuSharing *sharing; /* NULL where ranks can only take turns */

    /* "13.0", or NULL if this build or this machine lacks the driver. */
    const char *(*version)(void);
    GpuContextSize (*context_size)(const GpuInfo *gpu);
    /* The visible devices, without opening any. With 0, `why_none` has the cause and remedy. */
    int (*list)(GpuInfo devices[GPU_MOST_DEVICES], Error *why_none);
    /* Adds to `environment` what shows a program only that device, or with a negative index none.
     * It may write in the folder `scratch`. */
    bool (*show_only)(int index, const char *scratch, json_t *environment, Error *error);
    const struct GpuCalls *calls; /* see device.h */
} GpuDriver;

/* Results and plans that name no driver mean CUDA. */
const GpuDriver *gpu_driver(GpuApi api);

/* Whether a kernel reads host memory as fast as the device's, so that copies gain nothing. */
bool gpu_works_in_place(const GpuInfo *gpu);

/* GpuSharing's calls, for every driver that has them. */
bool gpu_arrange_sharing(GpuServer *server, bool at_once, const char *scratch, json_t *environment,
                         Error *error);
void gpu_stop_sharing(GpuServer *server);

/* For drivers whose `variable` lists the visible devices, with `separator` between them: the value
 * that leaves only the one at `index` of those that this process sees. */
json_t *gpu_narrow_variable(const char *variable, const char *separator, int index);
