/* What a study's figures show, in a few sentences that follow from the measurements alone. */
#pragma once

#include "result/result.h"

/* An array of lines, for a result that has been through study_complete(). */
json_t *findings_of(const Result *result);
