/* Finding and opening devices. */
#include "base/text.h"
#include "gpu/cuda/cuda.h"
#include "gpu/cuda/driver.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static int attribute(enum cudaDeviceAttr which, int index) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, index);
    return value;
}

/* A test setting: sends any GPU down the code paths that a Jetson Nano takes. */
static void pose_as_nano(GpuInfo *info) {
    info->capability = 53;
    info->multiprocessors = 1;
    info->threads_per_multiprocessor = 2048;
    info->fp64_slowdown = 32;
    info->memory = (size_t)4 << 30;
    info->integrated = info->watchdog = true;
    info->pci[0] = '\0';
}

static bool describe(int index, GpuInfo *info, Error *error) {
    struct cudaDeviceProp device;
    if (!cuda_ok(cudaGetDeviceProperties(&device, index), "query the GPU", error))
        return false;
    *info = (GpuInfo){
        .api = GPU_CUDA,
        .index = index,
        .capability = 10 * device.major + device.minor,
        .multiprocessors = device.multiProcessorCount,
        .threads_per_multiprocessor = device.maxThreadsPerMultiProcessor,
        .fp64_slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, index),
        .memory = device.totalGlobalMem,
        .integrated = device.integrated,
        .watchdog = attribute(cudaDevAttrKernelExecTimeout, index),
    };
    snprintf(info->name, sizeof info->name, "%s", device.name);
    gpu_set_uuid(info, (const unsigned char *)device.uuid.bytes);
    if (device.pciDomainID || device.pciBusID || device.pciDeviceID)
        snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.0", device.pciDomainID,
                 device.pciBusID, device.pciDeviceID);
    if (info->capability < CUDA_OLDEST_ARCH)
        return fail(error,
                    "this build has no code for the %s (sm_%d); build it with make CUDA_ARCH=%d, "
                    "using a CUDA toolkit that supports the chip",
                    info->name, info->capability, info->capability);
    if (text_equal(getenv("CLUSTERRUN_GPU_AS"), "nano"))
        pose_as_nano(info);
    return true;
}

static bool count_devices(int *count, Error *error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    cudaError_t status = cudaGetDeviceCount(count);
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return fail(error, "no NVIDIA driver is installed");
    if (status == cudaErrorNoDevice && visible)
        return fail(error, "CUDA_VISIBLE_DEVICES is '%s', which shows no GPU", visible);
    if (status == cudaErrorInsufficientDriver)
        return fail(error,
                    "the NVIDIA driver is for CUDA %d.%d, but this build needs %s; update the "
                    "driver, or build with the toolkit that came with it",
                    driver / 1000, driver % 1000 / 10, cuda_version());
    return cuda_ok(status, "start CUDA", error);
}

int cuda_list(GpuInfo devices[GPU_MOST_DEVICES], Error *why_none) {
    int count;
    if (!count_devices(&count, why_none))
        return 0;
    count = count < GPU_MOST_DEVICES ? count : GPU_MOST_DEVICES;
    for (int i = 0; i < count; i++)
        if (!describe(i, &devices[i], why_none))
            return 0;
    return count;
}

const char *cuda_version(void) {
    static char version[16];
    snprintf(version, sizeof version, "%d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    return version;
}

static bool is_outside_mps(int index) {
#if CUDART_VERSION >= 12030
    return !attribute(cudaDevAttrMpsEnabled, index);
#else
    (void)index;
    return false;
#endif
}

bool cuda_open(Gpu *gpu, int index, Error *error) {
    if (!cuda_ok(cudaSetDevice(index), "open the GPU", error) ||
        !describe(index, &gpu->info, error))
        return false;
    gpu->outside_mps = is_outside_mps(index);
    return true;
}

bool cuda_add_stream(Gpu *gpu, bool is_urgent, Error *error) {
    int usual = 0, urgent = 0;
    cudaStream_t stream;
    cudaDeviceGetStreamPriorityRange(&usual, &urgent);
    if (!cuda_ok(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                              is_urgent ? urgent : usual),
                 "open the GPU", error))
        return false;
    gpu->streams[gpu->stream_count++] = (GpuStream)stream;
    return true;
}

void cuda_close(Gpu *gpu) {
    for (int i = 0; i < gpu->stream_count; i++)
        cudaStreamDestroy(cuda_stream(gpu->streams[i]));
}
