/* The files that a run reads, whichever type of key names them. */
#pragma once

#include "base/memo.h"
#include "spec/key.h"

/* The absolute paths in a run's value of this key: none for most types, and none for a program that
 * is found on the PATH. Those of KEY_INPUTS may be folders. */
json_t *inputs_of(const Key *key, const json_t *value);

/* Makes a path absolute, yet keeps the name that it has in a run's folder: data/a.txt becomes
 * FOLDER/./data/a.txt, as for rsync --relative. The caller frees it. */
char *input_path(const char *text, const char *folder);

/* That name: what follows the last "/./", or else the last "/". "." is the run's folder itself. */
const char *input_name(const char *path);

/* Whether a key of type KEY_INPUTS or KEY_COMMAND can use what is at this path. */
bool input_check_file(const Key *key, const char *path, Error *error);

/* The part of a program's argument that may name a file in `folder`: all of it, or else what
 * follows its first '='. */
const char *input_in_argument(const char *word, const char *folder);

/* Whether this relative path stays below where it starts, and is not that folder itself. */
bool input_is_below(const char *path);

/* What these paths put in a run's folder, with folders opened up: name -> path. A folder's own name
 * ends in a slash. NULL if two would have one name, or there are too many. Result folders below
 * them are left out. */
json_t *inputs_by_name(const json_t *paths, Error *error);

/* Whether that would succeed. A folder that many runs name is opened up once. */
bool inputs_check(const json_t *paths, Memo *memo, Error *error);
