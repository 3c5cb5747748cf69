/* Text in which {name} stands for a var or for one of a run's counts, and {{ and }} for braces. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define TEMPLATE_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* The key that holds a job's vars. */
#define VARS_KEY "vars"

/* Name -> text, from a run's settings by key: its vars, and ranks, nodes and threads. */
json_t *template_values(const json_t *settings);

/* The key whose words make a job's program. */
#define BUILD_KEY "build"

/* What only a rank that is starting knows. */
typedef struct {
    int rank;
    const char *host, *hosts, *master;
} Placeholders;

/* Adds those to such values, except where a var has the name. */
void template_add_placeholders(json_t *values, Placeholders placeholders);

/* Refuses a name that a var cannot have. */
bool template_check_name(const char *name, Error *error);

/* NULL for a name that `values` lacks. The caller frees what either returns. */
char *template_fill(const char *text, const json_t *values, Error *error);

/* Whether the text has {name} in it. */
bool template_uses(const char *text, const char *name);

/* The template that gives exactly this text. */
char *template_quote(const char *text);
