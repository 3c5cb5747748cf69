/* Strings. Whatever returns `char *` is the caller's to free. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Replaces a text that a struct owns with a copy of `text`. Either may be NULL. */
void text_set(const char **member, const char *text);

/* Grows *text, which may be NULL. */
void text_append(char **text, const char *format, ...) PRINTF_LIKE(2);

/* False for a NULL text. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *start);

bool text_ends_with(const char *text, const char *end);

/* 3 if it starts with UTF-8's byte order mark, otherwise 0. */
size_t text_bom_length(const char *text);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* Edits (insert, delete, change, swap neighbours) between two short words, ignoring case. */
int text_distance(const char *a, const char *b);

/* As one word for a POSIX shell; quoted only when it has to be. */
char *text_for_shell(const char *text);

/* With '?' for control characters other than tab and newline, so that it cannot steer a terminal.
 */
char *text_for_terminal(const char *text);

/* FNV-1a. */
uint64_t text_hash(const char *text);

/* "" for 1, otherwise "s". */
const char *text_plural(long long count);
