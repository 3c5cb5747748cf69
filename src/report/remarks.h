/* What is said under a result's tables, as arrays of lines. */
#pragma once

#include "result/result.h"

/* Boards, energy sources, notes and warnings, each once however many runs have it. */
json_t *remarks_of(const Result *result);

/* Why runs did not pass. */
json_t *remarks_on_failures(const Result *result);

/* Only why runs were skipped, each reason once. */
json_t *remarks_on_skips(const Result *result);
