/* One line of a text table, as people and programs write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_FIELDS = 64 };

typedef struct {
    char *text[MOST_FIELDS]; /* trimmed, and without quotes */
    int count;               /* less any empty ones at the end; may exceed MOST_FIELDS */
    int with_empty;
} Fields;

/* Cuts the line at its comment, and returns the comment's text or NULL. */
char *fields_cut_comment(char *line);

/* Puts spaces over each bracket that follows a word, as in "vx [km / s]". */
void fields_blank_units(char *line);

bool fields_leave_a_quote_open(const char *line);

/* Splits in place, by whichever separator the line uses. */
void fields_split(char *line, Fields *fields);

typedef enum {
    MARK_NONE,
    MARK_POINT,
    MARK_COMMA,
    MARK_COMMA_OR_THOUSANDS, /* 1,234 */
} DecimalMark;

/* A finite decimal number, whose exponent may start with D. */
bool fields_parse_number(const char *text, double *value, DecimalMark *mark);

typedef struct {
    int64_t count; /* of bodies; 0 if the line does not start with one */
    bool is_alone;
} StatedCount;

/* Such as "3", "3 bodies", "Number of particles: 3" and "N = 3, t = 0". */
StatedCount fields_stated_count(const Fields *fields);
