/* Moves what a run in place wrote on other nodes to the user's folder. */
#pragma once

#include "result/attempts.h"

#include <time.h>

#define DELIVERY_WARNING "did not replace "
#define DELIVERY_NOTE "the older files that it replaced are in "
#define REPLACED_FOLDER ".replaced"

typedef struct {
    const char *folder;
    struct timespec began;
    const json_t *originals; /* of the copies that the program had: name -> our path */
} Destination;

/* A file there that has changed since `began` stays, and ours gets another name beside it, with a
 * warning. An older one that the program had no copy of is kept in REPLACED_FOLDER. After a
 * failure, what was not moved is still in the result folder. */
bool deliver_files(RunFiles files, Destination to, Error *error);
