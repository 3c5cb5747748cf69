/* CUDA's status codes as messages with remedies. */
#include "gpu/cuda/cuda.h"

#include <cuda_runtime_api.h>

static const char *remedy(cudaError_t status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "; make the job smaller, use fewer ranks on the GPU, or end other programs on it";
    case cudaErrorLaunchTimeout:
        return "; the GPU's watchdog ended a call that ran too long. Make the job smaller, use "
               "device=cpu or, on a Nano, have root write 0 to "
               "/sys/kernel/debug/gpu.0/timeouts_enabled";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
        return "; this build has no code for the GPU, so run make on that machine or set CUDA_ARCH";
    case cudaErrorInsufficientDriver:
        return "; update the NVIDIA driver, or build with the CUDA toolkit that came with it";
    case cudaErrorDevicesUnavailable:
        return "; the GPU is in exclusive mode, so use one rank on it, or sharing=mps";
    default:
        return "";
    }
}

bool cuda_ok(int status, const char *doing, Error *error) {
    return status == cudaSuccess ||
           fail(error, "cannot %s: %s%s", doing, cudaGetErrorString(status), remedy(status));
}
