/* The results that one report shows together. */
#pragma once

#include "result/result.h"

/* Borrows both. The result has been through study_complete(). */
typedef struct {
    const char *label;
    const Result *result;
} LabelledResult;

/* No two have the same label. */
typedef LIST(LabelledResult) LabelledResults;
