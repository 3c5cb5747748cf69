/* One run as tables (see table.h). */
#pragma once

#include "result/result.h"

/* Its answer and times, a row for each, without titles. */
json_t *one_run_facts(const Run *run);

/* NULL unless its workload gives that field of the answer a unit. The caller frees it. */
char *one_run_answer_with_unit(const Run *run, const char *field);

/* An array of tables: its workload's grids. */
json_t *one_run_grids(const Run *run);

/* Its first ranks. */
json_t *one_run_ranks(const Result *result, const Run *run, int most);

/* Those that need a row or column of their own. A built-in workload's show as its answer. */
Metrics one_run_printed_metrics(const Run *run);
