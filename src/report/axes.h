/* What a sweep varied: the fewest settings that tell its runs apart. */
#pragma once

#include "report/labelled.h"

typedef struct {
    const char *key; /* as words_varied_keys() has it: "size", or "vars.size" */
    int distinct;    /* values */
    bool is_numeric, is_layout;
} Axis;

/* One run that passed, with its settings as they were stated. */
typedef struct {
    const char *label; /* of its result; empty if there is only one */
    int number;        /* in its result, from 1 */
    const Run *run;
    Settings stated;
} SweptRun;

typedef struct {
    LIST(SweptRun) runs;
    LIST(Axis) axes; /* numeric ones first, and of those the one with the most values */
    json_t *varied;
} Sweep;

Sweep sweep_of(LabelledResults results);
void sweep_free(Sweep *sweep);

/* NaN where the run has no such number. */
double sweep_number(const SweptRun *run, const Axis *axis);

/* The name of the line that the run lies on: its values on all axes but `along`, which may be NULL.
 * The caller frees it. */
char *sweep_line_name(const Sweep *sweep, const SweptRun *run, const Axis *along);

/* The one count of nodes, ranks or threads that was swept; NULL if none was, or several. */
const Axis *sweep_layout_axis(const Sweep *sweep);
