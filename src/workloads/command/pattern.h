/* POSIX extended regular expressions, and the shorthands that people bring from Perl and Python:
 * \d, \s and \w (in brackets too), \b, \t and (?:...). What would mean something else than it does
 * there is refused. */
#pragma once

#include "base/error.h"

#include <regex.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    regex_t regex;
    uint32_t capturing; /* bit n: group n is the user's, and not a (?:...) */
} Pattern;

/* Offsets in the text. The value is the first group that took part or, with no groups, the match.
 */
typedef struct {
    size_t begin, end, value_begin, value_end;
    size_t second_begin, second_end; /* of the next group that took part; 0 without one */
} Match;

/* Free it only after a success. */
bool pattern_compile(Pattern *pattern, const char *text, Error *error);
void pattern_free(Pattern *pattern);

/* How many groups are the user's. */
int pattern_groups(const Pattern *pattern);

/* `flags` are regexec()'s. With no `match` to fill in, it is much faster. */
bool pattern_find(const Pattern *pattern, const char *text, int flags, Match *match);
