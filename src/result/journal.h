/* Saving a sweep run by run, at a cost that does not grow with it. Changed runs are appended to
 * result.journal, a line of JSON each. Its first line has a checksum of the result.json that it
 * follows, so it counts for nothing once anyone has replaced that. */
#pragma once

#include "result/result.h"

/* Starts as {0}. */
typedef struct {
    bool is_open; /* it and result.json hold all that has been saved */
    int64_t room; /* the bytes that it may still take before result.json is rewritten */
} Journal;

/* Saves the whole result, and for a large sweep begins a new journal. */
bool journal_begin(Journal *journal, const Result *result, const char *folder, Error *error);

/* Saves a result in which only this run has changed, and the entries of `inputs` that are in
 * `changed_inputs`. */
bool journal_add(Journal *journal, const Result *result, int run, json_t *changed_inputs,
                 const char *folder, Error *error);

/* Applies a journal's whole lines to `document`, if it follows the `text` that this came from. */
void journal_replay(const char *journal, const char *text, json_t *document);
