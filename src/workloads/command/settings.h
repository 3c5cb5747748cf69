/* The command workload's own settings. */
#pragma once

#include "workloads/workload.h"

typedef enum { WAIT_FOR_ALL = 1, WAIT_FOR_FIRST } WaitFor;

typedef struct {
    json_t *command, *files, *build; /* texts */
    json_t *vars, *env, *metrics;    /* name -> text */
    const char *expect;
    bool restart, in_place, torch;
    WaitFor wait_for;
    EchoChoice echo;
} CommandSettings;
