/* A run's Settings, with its workload's own. Code that means one key uses its member; these
 * functions are for code that goes over keys. */
#pragma once

#include "workloads/workload.h"

extern const Schema settings_schema;

/* AUTO_SETTINGS Settings trial = settings_copy(...); frees it on every way out of the block. */
#define AUTO_SETTINGS __attribute__((cleanup(settings_free)))

Settings settings_copy(const Settings *settings);
void settings_free(Settings *settings);

/* Every key by name, as it is saved. */
json_t *settings_json(const Settings *settings);

/* What settings_json() has under this name, as a new reference, or NULL. */
json_t *settings_value(const Settings *settings, const char *name);

/* NULL, and an empty table, for a workload that only a newer release has. */
const Workload *settings_workload(const Settings *settings);
const Key *settings_own_keys(const Settings *settings);

/* A common key or one of the workload's, or NULL. */
const Key *settings_key(const Settings *settings, const char *name);

/* One key's value: a new reference, and null if it is not set. */
json_t *settings_get(const Settings *settings, const Key *key);

/* Takes over a value that suits the key. NULL or null unsets it. */
void settings_set(Settings *settings, const Key *key, json_t *value);

/* The member of a KEY_INPUT or KEY_OUTPUT, for reading or for text_set(). */
const char **settings_path(const Settings *settings, const Key *key);

/* Adds to settings_json()'s object what the keys that are newer than the run count as. */
void settings_add_later_keys(const Settings *settings, json_t *json);

/* A key of the workload's that is `auto`, where older releases had no choice; or NULL. Its
 * `formerly` is then one of the things that the run may do. */
const Key *settings_later_choice(const Settings *settings);

/* The name of a key that is newer than the run and came with a change of speed, or NULL. */
const char *settings_predate(const Settings *settings);

/* The key that holds the program and its arguments; NULL for a built-in workload. */
const Key *settings_command_key(const Settings *settings);
