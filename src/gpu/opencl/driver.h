/* For src/gpu/opencl only. */
#pragma once

#include "base/list.h"
#include "gpu/device.h"
#include "gpu/opencl/api.h"

typedef struct {
    GpuInfo info;
    ClPlatform platform;
    ClDevice id;
    const char *library; /* its vendor's driver */
    int ordinal;         /* among all the devices of that library */
} OpenclDevice;

/* Those that count as GPUs, each once, and in the same order in every process. */
int opencl_find(OpenclDevice devices[GPU_MOST_DEVICES], Error *why_none);
bool opencl_find_one(int index, OpenclDevice *device, Error *error);

/* How `why_none` begins when no driver has a GPU, as on most machines. */
#define OPENCL_NO_DRIVER "no OpenCL driver "

typedef struct {
    const char *source, *name; /* constants, so they are not copied */
    char *options;
    ClProgram program;
    ClKernel kernel; /* NULL in the entry that owns the program */
} Compiled;

/* A Gpu's `context`. */
typedef struct {
    ClDevice device;
    ClContext context;
    LIST(Compiled) compiled;
} OpenclContext;

void opencl_release_programs(OpenclContext *context);

extern const GpuCalls opencl_calls;
