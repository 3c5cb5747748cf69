#include "gpu/opencl/api.h"

#include "base/length.h"
#include "base/library.h"

#define AS_SYMBOL(Result, name, ...) {"cl" #name, offsetof(ClFunctions, name)},

static const LibrarySymbol symbols[] = {CL_FUNCTIONS(AS_SYMBOL){0}};

static const Library library = {
    .title = "OpenCL",
    .file = "libOpenCL.so.1",
    .remedy = "install it with 'sudo apt install ocl-icd-libopencl1', and the GPU's OpenCL driver",
    .symbols = symbols,
};

ClFunctions cl;

bool opencl_load(Error *error) {
    return library_open(&library, &cl, error);
}

#define SMALLER "; make the job smaller, use fewer ranks on the GPU, or end other programs on it"
#define SEE_LOG "; see whether 'sudo dmesg' shows the GPU being reset, or use device=cpu"

static const struct {
    int status;
    const char *words;
} causes[] = {
    {-2, "the device is not available"},
    {-4, "out of GPU memory" SMALLER},
    {-5, "the GPU ran out of resources, or its driver ended a kernel" SEE_LOG},
    {-6, "out of host memory" SMALLER},
    {-14, "earlier work on the GPU failed" SEE_LOG},
    {-36, "earlier work on the GPU failed" SEE_LOG},
    {-54, "this GPU takes no work group so large; use device=cpu"},
    {-61, "that is more than this GPU takes in one buffer" SMALLER},
};

bool opencl_ok(int status, const char *doing, Error *error) {
    if (status == CL_SUCCESS)
        return true;
    for (size_t i = 0; i < LENGTH(causes); i++)
        if (causes[i].status == status)
            return fail(error, "cannot %s (OpenCL error %d): %s", doing, status, causes[i].words);
    return fail(error, "cannot %s (OpenCL error %d); update the GPU's driver, or use device=cpu",
                doing, status);
}
