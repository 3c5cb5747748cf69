/* A temporary folder. If its agent is killed, the next one that is made beside it removes it. */
#pragma once

#include "base/error.h"

typedef struct {
    char *path; /* NULL if there is none */
    int lock;
} Scratch;

bool scratch_make(Scratch *scratch, const char *parent, Error *error);

/* In the first of $TMPDIR, /tmp and the like that has room or, failing that, the first at all. */
bool scratch_make_temporary(Scratch *scratch, Error *error);

void scratch_remove(Scratch *scratch);

/* NAN for NULL, or if it cannot be found. */
double disk_free_bytes(const char *folder);
