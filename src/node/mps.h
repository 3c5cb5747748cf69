/* NVIDIA's Multi-Process Service, under which ranks use one GPU at the same time. */
#pragma once

#include "node/node.h"
#include "spec/tables.h"

#include <sys/types.h>

MpsState mps_state(void);

/* A private server. Start it as {0}. */
typedef struct {
    pid_t control;
    json_t *environment;
} Mps;

/* Arranges for ranks to share as `sharing` says, by adding to the
 * environment that they will get. A private server keeps its pipes in `scratch`. */
bool mps_arrange(Mps *mps, Sharing sharing, const char *scratch, json_t *rank_environment,
                 Error *error);

/* Asks the private server, if any, to quit, and waits briefly for it. */
void mps_stop(Mps *mps);
