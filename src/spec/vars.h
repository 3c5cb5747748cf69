/* For src/spec only: a job's vars, and the keys whose text may use them. */
#pragma once

#include "spec/layer.h"

/* An object with a field for each var that the job file declares, in any of its cases. */
json_t *vars_declared(const Item *root);

/* Whether any text in the layer has this var filled in. */
bool vars_is_used(const Layer *layer, const char *name);

/* Refuses a name in braces that the run does not have. In the paths of KEY_INPUTS and KEY_COMMAND
 * it also fills the vars in, and makes the paths absolute. Likewise in the words of a build.
 * Other text waits for placement. */
bool vars_apply(const Entry *entry, json_t *settings, Error *error);
