/* opencl-programs FOLDER HAS_FP64 SIZE...: writes each OpenCL program as the workloads would have a
 * driver compile it, with matmul's for these sizes. Prints a line for each: its file and options.
 */
#include "base/text.h"
#include "gpu/opencl/program.h"
#include "workloads/linpack/backend.h"
#include "workloads/matmul/gpu_kernels.h"
#include "workloads/memory/gpu_kernels.h"
#include "workloads/nbody/gpu_kernels.h"
#include "workloads/nbody/plan.h"
#include "workloads/pi/gpu_kernels.h"

#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(opencl_compile) __wrap_opencl_compile;
__typeof__(opencl_launch) __wrap_opencl_launch;

static const char *folder;

bool __wrap_opencl_compile(const Gpu *gpu, const OpenclProgram *program, Error *error) {
    (void)error;
    static json_t *seen;
    char key[512], path[512];
    seen = seen ? seen : json_object();
    snprintf(key, sizeof key, "%p %s", (const void *)program->source, program->options);
    if (json_has(seen, key))
        return true;
    json_object_set_new(seen, key, json_true());
    snprintf(path, sizeof path, "%s/%zu.cl", folder, json_object_size(seen));
    FILE *file = fopen(path, "w");
    if (!file || fputs(program->source, file) < 0 || fclose(file) != 0)
        exit(EXIT_FAILURE);
    printf("%s %s -cl-std=CL1.2 -DHAS_FP64=%d\n", path, program->options, !gpu->info.lacks_fp64);
    return true;
}

bool __wrap_opencl_launch(const Gpu *gpu, const OpenclProgram *program, OpenclLaunch launch,
                          const OpenclArgument *arguments, GpuStream stream, Error *error) {
    (void)launch, (void)arguments, (void)stream;
    return __wrap_opencl_compile(gpu, program, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void write_nbody(const Gpu *gpu, bool single) {
    Error error;
    const GpuPointer nowhere = {NULL, 0};
    const int largest = nbody_plan(1, single, 1, 0).tiling.tile;
    for (int tile = nbody_plan(1, single, 1, 1e9).tiling.tile; tile <= largest; tile *= 2) {
        const NbodyShape shape = {.tiling = {1, tile, 1}, .single = single};
        const NbodyGpu on = {.gpu = gpu, .shape = &shape};
        nbody_opencl.blocks(&on, LAW_FORCE, (Batch){.blocks = 1}, nowhere, NULL, &error);
        if (tile == largest)
            nbody_opencl.load(&on, (Range){0, 1}, false, NULL, &error);
    }
}

int main(int argc, char **argv) {
    Error error;
    if (argc < 3)
        return EXIT_FAILURE;
    folder = argv[1];
    Gpu gpu = {.info.lacks_fp64 = text_equal(argv[2], "0")};
    stream_opencl.copy(&gpu, (GpuPointer){NULL, 0}, (GpuPointer){NULL, 0}, 0, NULL, &error);
    if (!gpu.info.lacks_fp64) {
        pi_opencl.sum(&gpu, PI_MERGED, (Range){0, 1}, (GpuPointer){NULL, 0}, 1, NULL, &error);
        nbody_opencl.reference(&gpu, &(GpuReferencePairs){.target_count = 1}, NULL, &error);
    }
    for (int single = gpu.info.lacks_fp64; single < 2; single++) {
        write_nbody(&gpu, single);
        if (!gpu.info.lacks_fp64)
            linpack_opencl.transpose(&(Processor){.gpu = &gpu}, LANE_BULK, (Matrix){0},
                                     (Matrix){.single = single}, &error);
        for (int i = 3; i < argc; i++) {
            const int size = (int)strtol(argv[i], NULL, 10);
            matmul_opencl.close(
                matmul_opencl.open(&gpu, &(Product){size, size, size, single, .count = 1}, &error));
        }
    }
    return EXIT_SUCCESS;
}
