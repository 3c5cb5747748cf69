/* One stream of an attached program: every byte is passed on, in whole lines where it has them. */
#pragma once

#include "workloads/task.h"

/* Start it with the first two. */
typedef struct {
    Task *task;
    bool on_stderr;
    char *held; /* a line that has not ended */
    size_t size;
} Lines;

void lines_feed(Lines *lines, const char *bytes, size_t size);

/* Passes on what is held, and frees it. More may be fed afterwards. */
void lines_flush(Lines *lines);
