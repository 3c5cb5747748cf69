/* For headers that are compiled as C, as CUDA and as OpenCL C. */
#pragma once

#ifdef __OPENCL_C_VERSION__
typedef long int64_t;
typedef ulong uint64_t;
typedef uint uint32_t;
#if HAS_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#define HAS_FP64 1
#endif

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif
