/* The command workload's own settings. */
#pragma once

#include "workloads/workload.h"

typedef struct {
    json_t *command, *files;      /* texts */
    json_t *vars, *env, *metrics; /* name -> text */
    const char *expect;
    bool restart, in_place;
    EchoChoice echo;
} CommandSettings;
