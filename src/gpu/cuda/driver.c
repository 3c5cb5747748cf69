/* A build without CUDA has this row too, since it can plan for machines that it is told of. */
#include "gpu/cuda/driver.h"

#ifndef HAVE_CUDA
const char *cuda_version(void) {
    return NULL;
}

int cuda_list(GpuInfo devices[GPU_MOST_DEVICES], Error *why_none) {
    (void)devices;
    error_set(why_none, "this clusterrun was built without CUDA; for an NVIDIA GPU, install the "
                        "CUDA toolkit and run make again");
    return 0;
}
#endif

/* On a Nano, 230 MiB is the most that owners report. */
static GpuContextSize context_size(const GpuInfo *gpu) {
    return (GpuContextSize){230 * 0x1p20, gpu->integrated ? 0 : 512 * 0x1p20};
}

static bool show_only(int index, const char *scratch, json_t *environment, Error *error) {
    (void)scratch, (void)error;
    json_object_set_new(environment, "CUDA_VISIBLE_DEVICES",
                        gpu_narrow_variable("CUDA_VISIBLE_DEVICES", ",", index));
    return true;
}

const GpuDriver cuda_driver = {
    .title = "CUDA",
    .maps_host_memory = true,
    .sharing = &cuda_mps,
    .version = cuda_version,
    .context_size = context_size,
    .list = cuda_list,
    .show_only = show_only,
    .calls = IF_CUDA(&cuda_calls),
};
