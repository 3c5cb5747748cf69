/* An input file in which {name} is filled in. Such files have braces of their own, so only a bare
 * name counts: ${name} and all other braces stay, and {{name}} gives {name}.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/memo.h"

/* The caller frees the text. An error names the file's line. */
char *template_file_fill(const char *path, const json_t *values, Error *error);

/* Whether that would succeed for all that `paths` holds (see inputs_by_name()). Files that many
 * runs name are read once. */
bool template_files_check(const json_t *paths, const json_t *values, Memo *memo, Error *error);
