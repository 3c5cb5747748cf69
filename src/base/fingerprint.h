/* Fingerprints that are remembered, so that a file is read once however often it is asked about. */
#pragma once

#include "base/error.h"

/* transfer_fingerprint(), which is called only if the file's inode, size or times are new to this
 * process. The caller frees it. For one thread at a time. */
char *fingerprint_of(const char *path, Error *error);
