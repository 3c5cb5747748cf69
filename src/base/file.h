/* Files and paths. Whatever returns `char *` is the caller's to free. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

/* The whole file, with a NUL added; refused past `limit` bytes. `size` may be NULL. */
char *file_read(const char *path, size_t limit, size_t *size, Error *error);

/* The number that a short file, such as one in /sys, starts with; otherwise NAN. */
double file_read_number(const char *path);

/* Written under a temporary name, so that `path` is either whole or as it was. */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} AtomicFile;

bool atomic_file_open(AtomicFile *file, const char *path, Error *error);
/* Reports any write that failed. Either of these ends the file; discard accepts an ended one. */
bool atomic_file_commit(AtomicFile *file, Error *error);
void atomic_file_discard(AtomicFile *file);

/* Removes the file if it is the temporary one of a writer that has died. */
void atomic_file_remove_if_abandoned(const char *path);

/* The same for those in a folder that were to get a name which starts with `start`. */
void atomic_file_remove_abandoned(const char *folder, const char *start);

bool file_write(const char *path, const void *bytes, size_t size, Error *error);

/* Writes the file's bytes to a descriptor. Sets errno on a failure. */
bool file_copy_into(const char *from, int out);

/* Atomically. The copy has the same permissions, and its owner may also read and write it. */
bool file_copy(const char *from, const char *to, Error *error);

/* With its parents, like mkdir -p. */
bool folder_make(const char *path, Error *error);

/* With all that is in it, read-only folders too. Links are not followed. */
void folder_remove(const char *path);

/* Makes the renames in it outlast a power cut. */
void folder_sync(const char *path);

/* Whether there is anything of this name, be it a link that leads nowhere. */
bool path_exists(const char *path);

/* Whether our output or our errors go to this file. */
bool path_is_our_stream(const char *path);

/* A text that differs once the file has been changed or replaced; NULL if there is no such file. */
char *path_stamp(const char *path);

/* Makes ~/.cache/clusterrun/.NAME, which with its dot never expires, and returns its path. */
char *folder_in_cache(const char *name, Error *error);

mode_t file_umask(void);

/* `path` made absolute, starting from `folder` or, when that is NULL, the current folder. */
char *path_absolute(const char *folder, const char *path);
char *path_folder(const char *path);
const char *path_name(const char *path);

/* The running program's file. */
char *path_of_self(void);

/* As an argument in a command that the user may paste: quoted, and never like an option. */
char *path_for_shell(const char *path);

/* The program of this name on the PATH, or NULL. */
char *path_search(const char *name);
