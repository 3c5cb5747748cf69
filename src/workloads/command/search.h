/* Finds the last match, or every match, of one pattern in a stream of any bytes, line by line, in
 * fixed memory. A line ends at a newline, a carriage return or a NUL. */
#pragma once

#include "base/json.h"
#include "workloads/command/pattern.h"

/* A longer line is searched in windows that overlap, which finds every match up to that length. */
enum { SEARCH_WINDOW = 4096, SEARCH_OVERLAP = 512, SEARCH_LONGEST_VALUE = 100 };
enum { SEARCH_MOST_POINTS = 10000 };

/* Start it as {0}, and compile its pattern. */
typedef struct {
    Pattern pattern;
    bool needs_value; /* a match with an empty value is passed over */
    /* If set: gets both groups of every match, as pairs of texts, up to one past the most. */
    json_t *points;

    bool found;
    double found_at;
    char value[SEARCH_LONGEST_VALUE + 2]; /* cut one byte past the longest */

    char text[SEARCH_WINDOW + 1];
    size_t size;
    bool in_mid_line;
    double fed_at;
} Search;

/* `now` only marks when a match came. */
void search_feed(Search *search, const char *bytes, size_t size, double now);

/* At the end of the stream, which need not be the end of a line. */
void search_finish(Search *search);
