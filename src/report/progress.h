/* How far a long job has come: a bar on a terminal, a line now and then elsewhere, and a file for
 * `fetch`. */
#pragma once

#include "result/result.h"

/* Times are NAN where nothing tells them. */
typedef struct {
    int run, runs;                  /* the first counts from 1 */
    const char *keys;               /* that tell the run from the others; may be NULL */
    double fraction, elapsed, left; /* of that run */
    double job_left;
} Standing;

extern const Schema standing_schema;

/* "run 2 of 6 (ranks=2): 40% after 12 s, ...". The caller frees it. */
char *standing_words(const Standing *standing);

/* In the result's folder. A failure to save it is no fault. */
void standing_save(const Standing *standing, const char *folder);
bool standing_load(Standing *standing, const char *folder);
void standing_remove(const char *folder);

/* Of one run. Start it as {0}. */
typedef struct {
    double began, drawn_at;
    double first_fraction, first_at; /* the time left is reckoned from here, past the set-up */
    bool visible;
    int lines; /* printed so far */
} Progress;

/* Returns the seconds left, or NAN. */
double progress_note(Progress *progress, double fraction);

/* After that. It does nothing except on a terminal. */
void progress_draw(Progress *progress, const char *label, double fraction, double left);

/* Whether a line is due, where there is no terminal. */
bool progress_wants_line(Progress *progress);

/* Erases the bar. */
void progress_clear(Progress *progress);
