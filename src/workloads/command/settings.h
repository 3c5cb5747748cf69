/* The command workload's own settings. */
#pragma once

#include "base/json.h"

typedef struct {
    json_t *command, *files;      /* texts */
    json_t *vars, *env, *metrics; /* name -> text */
    const char *expect;
    bool restart;
} CommandSettings;
