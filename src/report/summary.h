/* A result, or a plan, as text for a terminal. */
#pragma once

#include "result/result.h"

#include <stdio.h>

/* One run in full, or a sweep as a table. */
void summary_print(FILE *stream, const Result *result);

/* Every run's placement, memory need and launch line. */
void summary_print_plan(FILE *stream, const Result *plan);
