#include "report/pairs.h"

#include "base/memory.h"
#include "report/words.h"
#include "result/run.h"
#include "result/study.h"

enum { EXACT = -1, MOST_FOLDERS = 3 };

typedef struct {
    const json_t *old, *new; /* the runs */
    json_t *old_keys, *new_keys;
    Pair *pairs; /* one for each old run */
    bool *taken; /* for each new run */
} Search;

static json_t *setting_names(const json_t *runs) {
    json_t *names = json_object(), *run;
    size_t i;
    json_array_foreach (runs, i, run) {
        json_auto_t *settings = json_copy(json_object_get(run, "settings"));
        run_add_later_keys(settings);
        json_object_update_missing(names, settings);
    }
    return names;
}

/* Unless it is EXACT, only so many folders of a path count, and not what `sharing: auto` became. */
static char *identity_of(const Search *search, const json_t *run, int folders) {
    json_auto_t *conditions = study_conditions(run), *identity = json_object();
    if (folders != EXACT && json_get_flag(run, "sharing_is_auto"))
        json_object_del(conditions, "sharing");
    const char *key;
    json_t *value;
    json_object_foreach (conditions, key, value) {
        if (!json_object_get(search->old_keys, key) || !json_object_get(search->new_keys, key))
            continue; /* a key that only a later version has cannot tell runs apart */
        if (folders != EXACT && (json_is_string(value) || json_is_array(value))) {
            AUTO_FREE char *words = words_for_setting(value, folders);
            json_set_text(identity, key, words);
        } else if (json_is_number(value)) { /* 1 and 1.0 are one number */
            json_set_real(identity, key, json_number_value(value));
        } else {
            json_object_set(identity, key, value);
        }
    }
    return json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS);
}

/* Runs with one identity pair up in their order. */
static void pair_up(Search *search, int folders) {
    json_auto_t *waiting = json_object();
    for (size_t i = json_array_size(search->new); i-- > 0;) {
        if (search->taken[i])
            continue;
        AUTO_FREE char *identity = identity_of(search, json_array_get(search->new, i), folders);
        json_array_append_new(json_list_under(waiting, identity), json_integer((json_int_t)i));
    }
    for (Pair *pair = search->pairs; pair < search->pairs + json_array_size(search->old); pair++) {
        if (pair->new != SIZE_MAX)
            continue;
        AUTO_FREE char *identity =
            identity_of(search, json_array_get(search->old, pair->old), folders);
        json_t *stack = json_object_get(waiting, identity);
        size_t size = json_array_size(stack);
        if (size == 0)
            continue;
        pair->new = (size_t)json_integer_value(json_array_get(stack, size - 1));
        search->taken[pair->new] = true;
        json_array_remove(stack, size - 1);
    }
}

Pair *pairs_find(const json_t *old_runs, const json_t *new_runs, size_t *count) {
    size_t old_count = json_array_size(old_runs), new_count = json_array_size(new_runs);
    json_auto_t *old_keys = setting_names(old_runs), *new_keys = setting_names(new_runs);
    AUTO_FREE bool *taken = memory_zeroed(new_count, sizeof *taken);
    Pair *pairs = memory_zeroed(old_count + new_count, sizeof *pairs);
    for (size_t i = 0; i < old_count; i++)
        pairs[i] = (Pair){i, SIZE_MAX};
    Search search = {old_runs, new_runs, old_keys, new_keys, pairs, taken};
    pair_up(&search, EXACT);
    /* Files may have moved, yet fast/heat should find fast/heat before it takes slow/heat. */
    for (int folders = MOST_FOLDERS; folders >= 0; folders--)
        pair_up(&search, folders);
    *count = old_count;
    for (size_t i = 0; i < new_count; i++)
        if (!taken[i])
            pairs[(*count)++] = (Pair){SIZE_MAX, i};
    return pairs;
}
