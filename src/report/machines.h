/* The facts about a result's nodes that bear on its times. */
#pragma once

#include "result/result.h"

/* The node of this name, or NULL. */
const Node *machines_find(const Result *result, const char *host);

/* See table.h: a row for each fact. */
json_t *machines_table(const Result *result);

/* For two results, an array of lines such as "n1: power mode was MAXN, and is 5W". */
json_t *machines_differences(const Result *old, const Result *new);

/* Adds such a line for each key whose value differs between two maps. `place` may be empty. */
void machines_list_changes(json_t *lines, const char *place, const json_t *old, const json_t *new);
