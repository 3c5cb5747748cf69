/* Folders with all that is in them. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* The plain files, links and folders below `folder`, as paths from there, each folder before its
 * contents and with a slash at its end. NULL if there are more than `most`, or a part cannot be
 * read. */
json_t *tree_list(const char *folder, size_t most, Error *error);

/* The same through links, without the folders for whose path `is_left_out` is true. */
json_t *tree_list_except(const char *folder, bool (*is_left_out)(const char *path), size_t most,
                         Error *error);

/* Whether `name` is a path with no '.', '..' or empty part, other than a slash at its end. */
bool tree_name_is_below(const char *name);

/* Whether ROOT/NAME is below `root`, with no link on the way to it. */
bool tree_leads_inside(const char *root, const char *name);

/* Gives its owner the right to read all that is in the folder. */
void tree_let_owner_read(const char *folder);

/* Makes the folders that lead to ROOT/NAME, and lets their owner write in them. It refuses a name
 * that is not below, and a link on the way, so the path cannot lead outside `root`. */
bool tree_make_way(const char *root, const char *name, Error *error);

/* Removes those of the folders that lead to ROOT/NAME which are empty, but never `root`. */
void tree_remove_empty_parents(const char *root, const char *name);
