/* Allocation, and variables that release what they own when they leave scope. */
#pragma once

#include "base/error.h"
#include "base/length.h"

#include <stddef.h>

/* AUTO_FREE char *text = ...; frees `text` on every way out of the block. */
#define AUTO_FREE __attribute__((cleanup(memory_release)))
void memory_release(void *variable);

/* For bookkeeping, whose size is small and bounded: running out ends the process. */
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

/* For a job's data: uninitialised, aligned for any vector, and released with free(). */
void *memory_for_data(size_t count, size_t size, Error *error);
