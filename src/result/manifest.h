/* FOLDER.inputs lies beside a folder that a run writes in, from when the folder is ready until its
 * files are home. It tells the copies of inputs from the program's own files, and is locked while
 * anything may still write there. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds FOLDER/NAME, as it is now, to `inputs`, which starts as an empty object. */
void manifest_add(json_t *inputs, const char *folder, const char *name);
bool manifest_save(const char *folder, const json_t *inputs, Error *error);

/* Where the folder is filled before it gets its name, so that it holds only copies. The caller
 * frees it. */
char *manifest_unready_folder(const char *folder);

bool manifest_exists(const char *folder);
void manifest_remove(const char *folder);

/* For a process that may write in the folder. Returns what to close afterwards, or -1. */
int manifest_lock(const char *folder);

/* Waits up to `seconds` for those processes, and removes the inputs that have not changed. */
bool manifest_drop_inputs(const char *folder, double seconds, Error *error);

/* Whether `path` is such a folder, or its manifest. */
bool manifest_protects(const char *path);
