/* An OpenCL layer, for OPENCL_LAYERS, that has every device pose as another.
 *
 *   POSE_BUS     a GPU at this PCI bus; without it, none of the following apply
 *   POSE_MEMORY  its bytes of memory, a quarter of which fit in one buffer
 *   POSE_CARD    if set, that memory is its own
 *   POSE_FAULT   "crash" or "hang", when the platforms are listed */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct _cl_icd_dispatch own;
static const struct _cl_icd_dispatch *next;

static cl_int answer(const void *value, size_t size, size_t room, void *into, size_t *needed) {
    if (needed)
        *needed = size;
    if (into && room < size)
        return CL_INVALID_VALUE;
    if (into)
        memcpy(into, value, size);
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id id, cl_device_info what, size_t room, void *into,
                          size_t *needed) {
    const char *bus = getenv("POSE_BUS"), *memory = getenv("POSE_MEMORY");
    char extensions[8192] = "cl_khr_pci_bus_info ";
    const size_t start = strlen(extensions);
    const cl_ulong bytes = memory ? (cl_ulong)strtod(memory, NULL) : (cl_ulong)1 << 32;
    switch (bus ? what : 0) {
    case CL_DEVICE_TYPE:
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), room, into,
                      needed);
    case CL_DEVICE_EXTENSIONS:
        next->clGetDeviceInfo(id, what, sizeof extensions - start, extensions + start, NULL);
        return answer(extensions, strlen(extensions) + 1, room, into, needed);
    case CL_DEVICE_PCI_BUS_INFO_KHR:
        return answer(&(cl_device_pci_bus_info_khr){.pci_bus = (cl_uint)strtol(bus, NULL, 16)},
                      sizeof(cl_device_pci_bus_info_khr), room, into, needed);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return answer(&(cl_bool){!getenv("POSE_CARD")}, sizeof(cl_bool), room, into, needed);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return answer(&bytes, sizeof bytes, room, into, needed);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return answer(&(cl_ulong){bytes / 4}, sizeof bytes, room, into, needed);
    default:
        return next->clGetDeviceInfo(id, what, room, into, needed);
    }
}

static cl_int platform_ids(cl_uint room, cl_platform_id *into, cl_uint *count) {
    const char *fault = getenv("POSE_FAULT");
    if (fault && !strcmp(fault, "crash"))
        raise(SIGKILL);
    while (fault)
        pause();
    return next->clGetPlatformIDs(room, into, count);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *into, size_t *needed) {
    return what != CL_LAYER_API_VERSION ? CL_INVALID_VALUE
                                        : answer(&(cl_layer_api_version){CL_LAYER_API_VERSION_100},
                                                 sizeof(cl_layer_api_version), room, into, needed);
}

cl_int clInitLayer(cl_uint count, const struct _cl_icd_dispatch *target, cl_uint *own_count,
                   const struct _cl_icd_dispatch **table) {
    const cl_uint known = sizeof own / sizeof(void *);
    next = target;
    own.clGetDeviceInfo = device_info;
    own.clGetPlatformIDs = platform_ids;
    *own_count = count < known ? count : known;
    *table = &own;
    return CL_SUCCESS;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
