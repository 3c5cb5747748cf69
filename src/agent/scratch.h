/* A temporary folder. If its agent is killed, the next one that is made beside it removes it. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path; /* NULL if there is none */
    int lock;
} Scratch;

bool scratch_make(Scratch *scratch, const char *parent, Error *error);
void scratch_remove(Scratch *scratch);
