/* Compiling and launching kernels. A program is compiled when it is first used, and kept for as
 * long as the GPU is open. */
#pragma once

#include "gpu/device.h"

#include <stdint.h>

typedef struct {
    const char *source; /* the Makefile turns workloads/A/B.cl into `const char A_B_cl[]` */
    char options[256];  /* HAS_FP64 is defined as well */
} OpenclProgram;

typedef struct {
    const void *value;
    size_t size;
} OpenclArgument;

// clang-format off
#define OPENCL_VALUE(Type, value) {&(Type){(value)}, sizeof(Type)}
#define OPENCL_FROM(value) {&(value), sizeof(value)}
/* For a kernel's POINTER(Type, name); see prelude.cl. */
#define OPENCL_POINTER(pointer) \
    OPENCL_VALUE(void *, (pointer).buffer), OPENCL_VALUE(uint64_t, (pointer).offset)
#define OPENCL_ARGUMENTS(...) (const OpenclArgument[]){__VA_ARGS__, {NULL, 0}}
// clang-format on

typedef struct {
    const char *kernel;
    int64_t groups; /* with none, nothing is launched */
    int threads;    /* in each */
} OpenclLaunch;

static inline int64_t opencl_groups(int64_t items, int each) {
    return (items + each - 1) / each;
}

bool opencl_compile(const Gpu *gpu, const OpenclProgram *program, Error *error);
bool opencl_launch(const Gpu *gpu, const OpenclProgram *program, OpenclLaunch launch,
                   const OpenclArgument *arguments, GpuStream stream, Error *error);
