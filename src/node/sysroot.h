/* The system's own files (/proc, /sys, /etc, /dev). $CLUSTERRUN_SYSROOT replaces the root folder,
 * so that a board can be tested without owning it. Whatever returns `char *` is the caller's to
 * free. */
#pragma once

#include <glob.h>

/* Where the file with this absolute path really is. */
char *sysroot_path(const char *path);

/* The file's text, with a newline for each NUL and no white space at its end, or NULL when it
 * cannot be read. */
char *sysroot_read(const char *path);

/* The number that the file starts with, or NAN. */
double sysroot_number(const char *path);

/* The number on the line that starts with `label`, or NAN. */
double sysroot_labelled_number(const char *path, const char *label);

/* The paths that match a shell pattern, in order and as the functions above take them. Release
 * them with globfree(). */
glob_t sysroot_glob(const char *pattern);
