/* Plain structs kept by name, so that what is slow to find out is found out once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Memo Memo;

Memo *memo_create(void);
/* Accepts NULL. */
void memo_free(Memo *memo);

/* False, leaving `value` as it is, if there is nothing under this name. */
bool memo_get(const Memo *memo, const char *name, void *value, size_t size);
void memo_put(Memo *memo, const char *name, const void *value, size_t size);
