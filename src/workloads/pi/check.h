/* The check on pi, which shares no arithmetic with the kernels. */
#pragma once

#include "base/error.h"
#include "workloads/pi/series.h"

/* The sum of a range of terms, to about 1e-18 of its own size. */
long double pi_reference(Range terms);

/* The whole sum must be within 2e-15. */
bool pi_total_is_right(int64_t terms, double total, Error *why_not);

/* A far slice is below the total's rounding, so it is checked by itself. Merged, it must be within
 * 1e-14 of its own size. Plain terms are rounded before they cancel, so there it must be within
 * 2^-52 of the sum of their magnitudes. */
bool pi_slice_is_right(PiMethod method, Range terms, double sum, Error *why_not);
