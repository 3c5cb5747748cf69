#include "gpu/gpu.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const GpuDriver cuda_driver, opencl_driver;

const GpuDriver *gpu_driver(GpuApi api) {
    return api == GPU_OPENCL ? &opencl_driver : &cuda_driver;
}

bool gpu_has_fp64(const GpuInfo *gpu, const char *what, Error *why_not) {
    return !gpu->lacks_fp64 ||
           fail(why_not, "%s needs double precision (FP64), which the %s lacks", what, gpu->name);
}

void gpu_set_uuid(GpuInfo *gpu, const unsigned char *bytes) {
    char *uuid = gpu->uuid + sprintf(gpu->uuid, "GPU");
    for (int i = 0; i < 16; i++)
        uuid += sprintf(uuid, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                        bytes[i]);
}

bool gpu_works_in_place(const GpuInfo *gpu) {
    return gpu->integrated && gpu_driver(gpu->api)->maps_host_memory;
}

bool gpu_arrange_sharing(GpuServer *server, bool at_once, const char *scratch, json_t *environment,
                         Error *error) {
    for (int api = GPU_CUDA; api < GPU_APIS; api++) {
        const GpuSharing *sharing = gpu_driver(api)->sharing;
        if (sharing && !sharing->arrange(server, at_once, scratch, environment, error))
            return false;
    }
    return true;
}

void gpu_stop_sharing(GpuServer *server) {
    for (int api = GPU_CUDA; api < GPU_APIS; api++)
        if (gpu_driver(api)->sharing)
            gpu_driver(api)->sharing->stop(server);
}

json_t *gpu_narrow_variable(const char *variable, const char *separator, int index) {
    const char *ours = getenv(variable);
    if (index < 0 || !ours)
        return index < 0 ? json_text("") : json_sprintf("%d", index);
    AUTO_FREE char *list = text_copy(ours);
    char *rest = list, *device = strsep(&rest, separator);
    for (; index > 0; index--)
        device = strsep(&rest, separator);
    return json_text(device ? device : "");
}
