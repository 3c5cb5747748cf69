/* All that planning needs to know of a table, whatever a run's settings are. */
#pragma once

#include "base/memo.h"
#include "workloads/nbody/body_table.h"

/* Two bodies, by their places in the file. */
typedef struct {
    bool found;
    Label first, second;
} BodyPair;

typedef struct {
    int count;
    BodyPair same_point[2]; /* as the kernels would see them: [1] in single precision */
    BodyPair twins;         /* at one place, and of one mass that is not zero */
    BodyPair same_name, other_date;
    bool is_ephemeris; /* names repeat and dates repeat, but no name has a date twice */
} Survey;

/* Reads the table unless the memo knows it. Gives up when a signal is caught. */
bool survey_table(Memo *memo, const char *path, Survey *survey, Error *error);
