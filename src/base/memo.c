#include "base/memo.h"

#include "base/json.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct Memo {
    json_t *values; /* only as a hash table: each string is a struct's bytes */
};

Memo *memo_create(void) {
    Memo *memo = memory_zeroed(1, sizeof *memo);
    memo->values = json_object();
    return memo;
}

void memo_free(Memo *memo) {
    if (memo)
        json_decref(memo->values);
    free(memo);
}

bool memo_get(const Memo *memo, const char *name, void *value, size_t size) {
    const json_t *kept = json_object_get(memo->values, name);
    if (!kept || json_string_length(kept) != size)
        return false;
    memcpy(value, json_string_value(kept), size);
    return true;
}

void memo_put(Memo *memo, const char *name, const void *value, size_t size) {
    json_object_set_new_nocheck(memo->values, name, json_stringn_nocheck(value, size));
}
