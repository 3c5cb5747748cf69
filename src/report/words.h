/* Parts of a result, put into words. The caller frees what is returned. */
#pragma once

#include "result/run.h"

/* A setting or an answer; "-" for null. */
char *words_for_value(const json_t *value);

/* Shorter, for a table: lists and maps as words, and files with only so many of their folders. */
char *words_for_setting(const json_t *value, int folders);

/* "3.92x", which is not to be freed. */
Label words_for_factor(double factor);

/* "12.3 ms", or "-" if it was not measured; likewise. */
Label words_for_seconds(double seconds);

/* Of a run or a result, which may have a word that only a newer release knows; likewise. */
Label words_for_status(Status status, Stored stored);

/* "5.23e9 terms/s"; NULL if it was not measured. */
char *words_for_rate(Rate rate);

/* "4 cores". */
char *words_for_hardware(const Study *study);

/* "runs 1, 4 to 6", from an array of ascending numbers. */
char *words_for_runs(const json_t *numbers);

/* "terms=1e9 seed=1": the workload's own settings that are set. */
char *words_for_problem(const Settings *settings);

/* "4 ranks of 2 threads on 2 nodes, sharing 2 GPUs (mps)". */
char *words_for_layout(const Run *run);

/* Maps each setting that differs between the runs to the `folders` that tell its values apart. */
json_t *words_varied_keys(Runs runs);

/* "ranks=4 terms=1e9", for such a map of keys. */
char *words_for_keys(const Settings *settings, const json_t *keys);
