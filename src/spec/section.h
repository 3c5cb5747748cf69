/* A document's items, read as the values of keys. Errors name the item's place. */
#pragma once

#include "spec/document.h"
#include "spec/key.h"

/* One value: a list or a map only where the key's type is one. */
json_t *section_read_value(const Key *key, const Item *item, const char *folder, Error *error);

/* A map, as an object of the keys that it sets. A null sets none, but counts as an empty section.
 */
json_t *section_read(const Key *table, const Item *map, const char *folder, Error *error);

/* False unless the item is a map. `example` shows one. */
bool section_expect_map(const Item *item, const char *example, Error *error);

/* Always false. `nearest` may be NULL. */
bool section_refuse_key(const Item *name, const char *nearest, Error *error);

/* One entry of a KEY_MAP: text or, where the key has `fields`, a map of those. */
json_t *section_read_entry(const Key *key, const char *name, const Item *item, Error *error);
