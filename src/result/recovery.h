/* Opening a stored result, whose launcher may still be at work or may have died. A launcher holds
 * an exclusive flock on the folder, and a reader, in result_load(), a shared one. */
#pragma once

#include "result/result.h"

/* For a command that will change the result. Waits for readers, and refuses a folder that another
 * such command holds. `lock` is for the caller to close, unless it is negative. */
bool result_lock(const char *folder, int *lock, Error *error);

/* result_load() for the holder of that lock. */
bool result_load_locked(Result *result, const char *folder, Error *error);
