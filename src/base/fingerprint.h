/* A name for a file's content, to tell whether a copy is up to date. The caller frees it. */
#pragma once

#include "base/error.h"

char *fingerprint_read(const char *path, Error *error);

/* The same, but it reads the file only if its inode, size or times are new to this process. For one
 * thread at a time. */
char *fingerprint_of(const char *path, Error *error);
