/* Following a log file, as tail -f does. */
#pragma once

#include <stddef.h>

/* Prints a growing file's whole lines on standard error, from `*shown`, which it moves on. */
void log_follow(const char *path, size_t *shown);
