/* The command workload's own settings. */
#pragma once

#include "workloads/workload.h"

typedef enum { WAIT_FOR_ALL = 1, WAIT_FOR_FIRST } WaitFor;

typedef struct {
    json_t *command, *files, *templates, *build; /* texts */
    json_t *vars, *env;                          /* name -> text */
    json_t *metrics, *series;                    /* name -> a pattern, or a map that has one */
    const char *expect;
    bool restart, in_place, torch;
    WaitFor wait_for;
    EchoChoice echo;
} CommandSettings;
