/* Planning's check of an input file. */
#pragma once

#include "workloads/npy/npy.h"

/* Reads a whole file of square matrices, and refuses what cannot be solved in the given precision:
 * NaN, infinity, overflow, and triangles that differ by more than rounding. It holds about `bytes`
 * or an eighth of a matrix, whichever is more, twice over. */
bool eigen_file_is_symmetric(const NpyFile *file, bool single, size_t bytes, Error *error);
