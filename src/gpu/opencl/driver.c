/* OpenCL's row in the table of drivers. */
#include "gpu/opencl/driver.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *version(void) {
    Error unused;
    return opencl_load(&unused) ? "1.2" : NULL;
}

/* The host's part is mostly the compiler. The device's grows with its size. */
static GpuContextSize context_size(const GpuInfo *gpu) {
    return (GpuContextSize){400 * 0x1p20,
                            gpu->integrated ? 0 : fmin(512 * 0x1p20, (double)gpu->memory / 32)};
}

static int list(GpuInfo infos[GPU_MOST_DEVICES], Error *why_none) {
    OpenclDevice devices[GPU_MOST_DEVICES];
    const int count = opencl_find(devices, why_none);
    for (int i = 0; i < count; i++)
        infos[i] = devices[i].info;
    return count;
}

/* OpenCL has no common way to hide some of a driver's devices. */
static const struct {
    const char *library, *variable, *separator;
} selectors[] = {
    {"libnvidia-opencl", "CUDA_VISIBLE_DEVICES", ","},
    {"libamdocl", "GPU_DEVICE_ORDINAL", ","},
    {"libigdrcl", "ZE_AFFINITY_MASK", ","},
    {"libpocl", "POCL_DEVICES", " "},
};

static void select_device(const OpenclDevice *device, json_t *environment) {
    for (size_t i = 0; i < LENGTH(selectors); i++) {
        const char *variable = selectors[i].variable, *separator = selectors[i].separator;
        /* PoCL's list has names and not numbers, and without one it has a single device. */
        if (strstr(device->library, selectors[i].library) &&
            (*separator == ',' || getenv(variable)))
            json_object_set_new(environment, variable,
                                gpu_narrow_variable(variable, separator, device->ordinal));
    }
}

/* The loader is pointed to a folder that names the one driver. */
static bool show_only(int index, const char *scratch, json_t *environment, Error *error) {
    AUTO_FREE char *folder = text_format("%s/opencl-%d", scratch, (int)getpid());
    AUTO_FREE char *path = text_format("%s/own.icd", folder);
    json_set_text(environment, "OCL_ICD_VENDORS", folder);
    json_set_text(environment, "OCL_ICD_FILENAMES", NULL);
    OpenclDevice device;
    if (!folder_make(folder, error) || (index >= 0 && !opencl_find_one(index, &device, error)))
        return false;
    if (index < 0)
        return true;
    select_device(&device, environment);
    AUTO_FREE char *line = text_format("%s\n", device.library);
    return file_write(path, line, strlen(line), error);
}

const GpuDriver opencl_driver = {
    .title = "OpenCL",
    .version = version,
    .context_size = context_size,
    .list = list,
    .show_only = show_only,
    .calls = &opencl_calls,
};
