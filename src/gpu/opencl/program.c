#include "gpu/opencl/program.h"

#include "base/memory.h"
#include "base/text.h"
#include "gpu/opencl/driver.h"

#include <stdlib.h>
#include <string.h>

/* With no `name`, the program's own entry. */
static const Compiled *find(const OpenclContext *own, const OpenclProgram *program,
                            const char *name) {
    FOR_EACH (entry, own->compiled)
        if (entry->source == program->source && text_equal(entry->name, name ? name : "") &&
            text_equal(entry->options, program->options))
            return entry;
    return NULL;
}

static bool fail_with_log(const Gpu *gpu, ClProgram built, int status, Error *error) {
    const OpenclContext *own = gpu->context;
    size_t size = 0;
    cl.GetProgramBuildInfo(built, own->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    AUTO_FREE char *log = memory_zeroed(size + 1, 1);
    cl.GetProgramBuildInfo(built, own->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *cause = strstr(log, "error") ? strstr(log, "error") : text_trim(log);
    return fail(error,
                "the OpenCL driver of the %s cannot compile our kernels (error %d: %.*s); update "
                "it, or use device=cpu",
                gpu->info.name, status,
                (int)strnlen(cause, 200 < strcspn(cause, "\n") ? 200 : strcspn(cause, "\n")),
                cause);
}

/* Those whose sub-groups have 16 threads or more. Other drivers do not answer. */
static bool is_newer_intel(ClDevice device) {
    size_t sizes[8] = {0};
    cl.GetDeviceInfo(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL);
    return sizes[0] == 16;
}

bool opencl_compile(const Gpu *gpu, const OpenclProgram *program, Error *error) {
    OpenclContext *own = gpu->context;
    if (find(own, program, NULL))
        return true;
    int status;
    ClProgram built = cl.CreateProgramWithSource(own->context, 1, &program->source, NULL, &status);
    if (!opencl_ok(status, "compile the kernels", error))
        return false;
    AUTO_FREE char *options =
        text_format("-cl-std=CL1.2 -w -DHAS_FP64=%d %s %s", !gpu->info.lacks_fp64,
                    is_newer_intel(own->device) ? "-DINTEL_SIMD_16" : "", program->options);
    status = cl.BuildProgram(built, 1, &own->device, options, NULL, NULL);
    if (status == CL_SUCCESS) {
        LIST_ADD(own->compiled,
                 ((Compiled){program->source, "", text_copy(program->options), built, NULL}));
        return true;
    }
    fail_with_log(gpu, built, status, error);
    cl.ReleaseProgram(built);
    return false;
}

static ClKernel kernel_of(const Gpu *gpu, const OpenclProgram *program, const char *name,
                          Error *error) {
    OpenclContext *own = gpu->context;
    const Compiled *known = find(own, program, name);
    if (known)
        return known->kernel;
    if (!opencl_compile(gpu, program, error))
        return NULL;
    int status;
    ClKernel kernel = cl.CreateKernel(find(own, program, NULL)->program, name, &status);
    if (!opencl_ok(status, "load the kernel", error))
        return NULL;
    LIST_ADD(own->compiled,
             ((Compiled){program->source, name, text_copy(program->options), NULL, kernel}));
    return kernel;
}

bool opencl_launch(const Gpu *gpu, const OpenclProgram *program, OpenclLaunch launch,
                   const OpenclArgument *arguments, GpuStream stream, Error *error) {
    ClKernel kernel = kernel_of(gpu, program, launch.kernel, error);
    if (!kernel)
        return false;
    const size_t threads = (size_t)launch.threads, all = (size_t)launch.groups * threads;
    int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && arguments[i].value; i++)
        status = cl.SetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    if (status == CL_SUCCESS && all > 0)
        status = cl.EnqueueNDRangeKernel(stream, kernel, 1, NULL, &all, &threads, CL_NO_EVENTS);
    return opencl_ok(status, "launch the kernel", error) || fail_within(error, "%s", launch.kernel);
}

void opencl_release_programs(OpenclContext *context) {
    FOR_EACH (entry, context->compiled) {
        if (entry->kernel)
            cl.ReleaseKernel(entry->kernel);
        else
            cl.ReleaseProgram(entry->program);
        free(entry->options);
    }
    free(context->compiled.items);
}
