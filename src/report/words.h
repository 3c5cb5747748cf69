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

/* "71 °C, the GPU of n1"; NULL for no node. */
char *words_for_heat(const Sensors *node);

/* "4 cores". */
char *words_for_hardware(const Study *study);

/* "runs 1, 4 to 6", from an array of ascending numbers. */
char *words_for_runs(const json_t *numbers);

/* "terms=1e9 seed=1": the workload's own settings that are set, with vars filled in. */
char *words_for_problem(const Settings *settings);

/* The program and its words with vars filled in, as for a shell; NULL for a built-in workload. */
char *words_for_command(const Settings *settings);

/* "4 ranks of 2 threads on 2 nodes, sharing 2 GPUs (mps)". */
char *words_for_layout(const Run *run);

/* Maps each setting that differs between the runs to the `folders` that tell its values apart. An
 * entry of a map is a setting of its own there, such as "vars.size". Among several runs, a mixed
 * precision is always there, so that it is shown wherever a run is named. */
json_t *words_varied_keys(Runs runs);

/* For such a key: its value, which may be NULL, and its name for people, which is part of `key`. */
json_t *words_setting_named(const Settings *settings, const char *key);
const char *words_for_key(const char *key);

/* "latency (us)"; `unit` may be NULL. */
char *words_with_unit(const char *name, const char *unit);

/* The titles of a series' x and y: "bytes", and "latency (us), lower is better". */
const char *words_for_series_x(const Run *run, const char *name);
char *words_for_series_y(const Run *run, const char *name);

/* "1591 (491 to 2462)", or where the repeats agree, their value to so many digits. */
char *words_for_metric(const Metric *metric, int digits);

/* "1.41 to 1.63"; NULL where there is no interval. */
char *words_for_interval(double low, double high);

/* "ranks=4 terms=1e9", for such a map of keys. */
char *words_for_keys(const Settings *settings, const json_t *keys);
