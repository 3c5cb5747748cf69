/* What a bench's card says besides its rates, as arrays of lines. */
#pragma once

#include "result/result.h"

/* When it ran, and on what machines. */
json_t *card_lines_above(const Result *result);

/* Power, heat, slow nodes, and all that was skipped or went wrong. */
json_t *card_lines_below(const Result *result);
