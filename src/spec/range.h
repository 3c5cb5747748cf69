/* {from: 1, to: 50}, with `step` or `times`, in place of a sweep's list. */
#pragma once

#include "spec/document.h"

/* Whether the user meant this for a range, be it a good one or not. */
bool range_is_meant(const Item *item);

/* Its values as texts, in an array. */
json_t *range_values(const Item *item, Error *error);
