/* One item of a result's "runs"; docs/results.md describes the fields. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A queued run with nothing measured. Takes over `settings`. */
json_t *run_create(json_t *settings);

/* Whether a field came from a Verdict's `extra`, and is not one that every run has. */
bool run_is_workloads_field(const char *name);

/* A copy of its settings. Under weak scaling it has the stated size, not the one that it grew to.
 */
json_t *run_stated_settings(const json_t *run);

/* Adds to `settings`, a run's or a copy, what the keys that are newer than the run count as. */
void run_add_later_keys(json_t *settings);

/* The name of a key that is newer than the run and came with a change of speed, or NULL. */
const char *run_predates(const json_t *run);

/* `reason` may be NULL. */
void run_end(json_t *run, const char *status, const char *reason);

/* A note explains a choice; a warning bears on the figures. */
void run_note(json_t *run, const char *format, ...) PRINTF_LIKE(2);
void run_warn(json_t *run, const char *format, ...) PRINTF_LIKE(2);

/* For `sharing: auto` where MPS is not to be had. */
void run_fall_back_to_turns(json_t *run, const char *why);

/* Whether its ranks have yet to measure their shares. */
bool run_needs_measuring(const json_t *run);

/* Gives the ranks these shares, an array, or with NULL leaves them theirs, for good. */
void run_fix_shares(json_t *run, const json_t *shares);

/* Ends the run as ok or wrong, from the report that each rank made (see rank/execute.h), or as
 * failed if those are damaged. */
void run_complete(json_t *run, const json_t *reports, const char *rate_unit, double work);

void run_set_phase(json_t *run, const char *phase, double seconds);

/* How many different GPUs its ranks are on: by UUID, since two may each see another device as 0. */
int run_gpu_count(const json_t *run);
int run_gpu_rank_count(const json_t *run);
