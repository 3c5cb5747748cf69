/* For src/spec only. A job is layers of keys: the file, a case, the command line. */
#pragma once

#include "spec/document.h"
#include "spec/job_types.h"

enum { LAYER_MOST_ENTRIES = 256 };

typedef struct {
    const Key *key; /* see layer_key_find() */
    const Item *name, *value;
    const char *folder; /* where its paths start */
    const char *field;  /* each name in a KEY_MAP is an entry of its own; otherwise NULL */
} Entry;

typedef struct {
    Entry items[3 * LAYER_MOST_ENTRIES]; /* room to lay all three together */
    int count;
} Layer;

/* The row of this name in the common tables, or else in the first workload's that has one. */
const Key *layer_key_find(const char *name, const WorkloadKeys *workloads);

/* Refuses keys that no table has, repeated ones and those that exclude each other. */
bool layer_read(Layer *layer, const Item *map, const char *folder, const WorkloadKeys *workloads,
                Error *error);

const Entry *layer_find(const Layer *layer, const char *name);

/* Sets object[KEY], or object[KEY][FIELD]. Takes the value over. */
void entry_store(const Entry *entry, json_t *object, json_t *value);

/* Whether it is ~ or null, which takes its key back to the default. A value that is merely left out
 * may have been forgotten, and is refused later. */
bool entry_unsets(const Entry *entry);

/* Entries that unset remove their key from `below`, and are not added to it. */
void layer_lay_over(Layer *below, const Layer *above);

/* The values as they were typed, with paths made absolute, less those that `above` replaces. */
json_t *layer_as_typed(const Layer *layer, const Layer *above);
