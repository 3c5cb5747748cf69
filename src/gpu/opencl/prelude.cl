// What all kernels share. The Makefile puts each included file's text in its place.
#pragma once

#include "gpu/portable.h"

// Intel's compiler would run 32 threads in step on its newer GPUs, which leaves each too few
// registers. No kernel depends on the number.
#ifdef INTEL_SIMD_16
#define SIMD_HINT __attribute__((intel_reqd_sub_group_size(16)))
#else
#define SIMD_HINT
#endif

#define KERNEL(threads) kernel __attribute__((reqd_work_group_size(threads, 1, 1))) SIMD_HINT void
#define INLINE static inline __attribute__((always_inline))

// A GpuPointer as two parameters, and the address that they make.
#define POINTER(Type, name) global Type *restrict name##_buffer, ulong name##_offset
#define ADDRESS(name) (name##_buffer + name##_offset / sizeof *name##_buffer)

#ifdef SINGLE
#if SINGLE
typedef float Real;
typedef float2 Real2;
typedef float4 Real4;
#else
typedef double Real;
typedef double2 Real2;
typedef double4 Real4;
#endif
#endif
