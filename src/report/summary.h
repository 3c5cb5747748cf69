/* A result, or a plan, as text for a terminal. */
#pragma once

#include "result/result.h"

#include <stdio.h>

/* One run in full, or a sweep as a table, under which `with_skips` says why runs were skipped. */
void summary_print(FILE *stream, const Result *result, bool with_skips);

/* Every run's placement, memory need and launch line. */
void summary_print_plan(FILE *stream, const Result *plan);
