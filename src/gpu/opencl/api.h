/* The part of OpenCL 1.2 that we use. It is declared here, so that a build needs no OpenCL headers,
 * and opened at run time, so that the program starts without it. The values are Khronos's. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct ClPlatform *ClPlatform;
typedef struct ClDevice *ClDevice;
typedef struct ClContext *ClContext;
typedef struct GpuQueue *ClQueue; /* so a GpuStream is one */
typedef struct ClProgram *ClProgram;
typedef struct ClKernel *ClKernel;
typedef struct ClEvent *ClEvent;
typedef void *ClBuffer;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MAP_READ_AND_WRITE = 3,
    CL_PLATFORM_VENDOR = 0x0903,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_AVAILABLE = 0x1027,
    CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    CL_DEVICE_QUEUE_PROPERTIES = 0x102A,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_DEVICE_OPENCL_C_VERSION = 0x103D,
    CL_DEVICE_UUID_KHR = 0x106A,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_END = 0x1283,
    CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV = 0x4005,
    CL_DEVICE_PCI_BUS_ID_NV = 0x4008,
    CL_DEVICE_PCI_SLOT_ID_NV = 0x4009,
    CL_DEVICE_PCI_DOMAIN_ID_NV = 0x400A,
    CL_DEVICE_TOPOLOGY_AMD = 0x4037,
    CL_DEVICE_BOARD_NAME_AMD = 0x4038,
    CL_DEVICE_SUB_GROUP_SIZES_INTEL = 0x4108,
    CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F,
};

/* The last three parameters of a call that queues work. */
#define CL_EVENTS unsigned, const ClEvent *, ClEvent *
#define CL_NO_EVENTS 0, NULL, NULL
#define CL_ANSWER size_t, void *, size_t *

#define CL_FUNCTIONS(X)                                                                            \
    X(int, GetPlatformIDs, unsigned, ClPlatform *, unsigned *)                                     \
    X(int, GetPlatformInfo, ClPlatform, unsigned, CL_ANSWER)                                       \
    X(int, GetDeviceIDs, ClPlatform, uint64_t, unsigned, ClDevice *, unsigned *)                   \
    X(int, GetDeviceInfo, ClDevice, unsigned, CL_ANSWER)                                           \
    X(ClContext, CreateContext, const intptr_t *, unsigned, const ClDevice *, void *, void *,      \
      int *)                                                                                       \
    X(int, ReleaseContext, ClContext)                                                              \
    X(ClQueue, CreateCommandQueue, ClContext, ClDevice, uint64_t, int *)                           \
    X(int, ReleaseCommandQueue, ClQueue)                                                           \
    X(int, Flush, ClQueue)                                                                         \
    X(int, Finish, ClQueue)                                                                        \
    X(ClBuffer, CreateBuffer, ClContext, uint64_t, size_t, void *, int *)                          \
    X(int, ReleaseMemObject, ClBuffer)                                                             \
    X(void *, EnqueueMapBuffer, ClQueue, ClBuffer, unsigned, uint64_t, size_t, size_t, CL_EVENTS,  \
      int *)                                                                                       \
    X(int, EnqueueUnmapMemObject, ClQueue, ClBuffer, void *, CL_EVENTS)                            \
    X(int, EnqueueWriteBuffer, ClQueue, ClBuffer, unsigned, size_t, size_t, const void *,          \
      CL_EVENTS)                                                                                   \
    X(int, EnqueueReadBuffer, ClQueue, ClBuffer, unsigned, size_t, size_t, void *, CL_EVENTS)      \
    X(int, EnqueueFillBuffer, ClQueue, ClBuffer, const void *, size_t, size_t, size_t, CL_EVENTS)  \
    X(int, EnqueueMarkerWithWaitList, ClQueue, CL_EVENTS)                                          \
    X(int, EnqueueBarrierWithWaitList, ClQueue, CL_EVENTS)                                         \
    X(int, EnqueueNDRangeKernel, ClQueue, ClKernel, unsigned, const size_t *, const size_t *,      \
      const size_t *, CL_EVENTS)                                                                   \
    X(int, WaitForEvents, unsigned, const ClEvent *)                                               \
    X(int, GetEventInfo, ClEvent, unsigned, CL_ANSWER)                                             \
    X(int, GetEventProfilingInfo, ClEvent, unsigned, CL_ANSWER)                                    \
    X(int, ReleaseEvent, ClEvent)                                                                  \
    X(ClProgram, CreateProgramWithSource, ClContext, unsigned, const char *const *,                \
      const size_t *, int *)                                                                       \
    X(int, BuildProgram, ClProgram, unsigned, const ClDevice *, const char *, void *, void *)      \
    X(int, GetProgramBuildInfo, ClProgram, ClDevice, unsigned, CL_ANSWER)                          \
    X(int, ReleaseProgram, ClProgram)                                                              \
    X(ClKernel, CreateKernel, ClProgram, const char *, int *)                                      \
    X(int, SetKernelArg, ClKernel, unsigned, size_t, const void *)                                 \
    X(int, ReleaseKernel, ClKernel)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define CL_AS_POINTER(Result, name, ...) Result (*name)(__VA_ARGS__);

typedef struct {
    CL_FUNCTIONS(CL_AS_POINTER)
} ClFunctions;

/* Filled by opencl_load(). */
extern ClFunctions cl;

bool opencl_load(Error *error);

/* True for CL_SUCCESS. `doing` completes "cannot ...". */
bool opencl_ok(int status, const char *doing, Error *error);
