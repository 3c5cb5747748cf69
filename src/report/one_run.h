/* One run as tables (see table.h). */
#pragma once

#include "result/result.h"

/* Its answer and times, a row for each, without titles. */
json_t *one_run_facts(const Run *run);

/* Its first ranks. */
json_t *one_run_ranks(const Result *result, const Run *run, int most);
