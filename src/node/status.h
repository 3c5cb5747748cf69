/* How a machine is doing just now. */
#pragma once

#include "node/claims.h"

/* NAN or NULL for what it does not show. */
typedef struct {
    const char *host,
        *error;  /* set by the launcher; the latter for a node that cannot be reached */
    double load; /* the last minute's */
    int cores;
    double memory, memory_available; /* bytes */
    double gpu_use;                  /* from 0 to 1, as a mean of the GPUs */
    double cpu_celsius, gpu_celsius, watts;
    const char *power_mode;
    Claims jobs;
} NodeStatus;

extern const Schema node_status_schema;

/* Into one that is all unset. */
void node_status_read(NodeStatus *status);
