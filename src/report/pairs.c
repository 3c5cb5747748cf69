#include "report/pairs.h"

#include "base/memory.h"
#include "report/words.h"
#include "result/study.h"
#include "result/versions.h"

enum { ANY_VERSION = -2, EXACT = -1, MOST_FOLDERS = 3 };

typedef struct {
    Runs new;
    json_t *old_keys, *new_keys;
    Pairs pairs; /* one for each old run */
    bool *taken; /* for each new run */
} Search;

static json_t *setting_names(Runs runs) {
    json_t *names = json_object();
    FOR_EACH (run, runs) {
        json_object_update_missing(names, run->settings.loaded);
        settings_add_later_keys(&run->settings, names);
    }
    return names;
}

/* Unless it is EXACT, only so many folders of a path count, and neither `api` nor what `sharing:
 * auto` became. And `auto` for a later key is taken for what older releases did. */
static char *identity_of(const Search *search, const Run *run, int folders) {
    json_auto_t *conditions = study_conditions(run), *identity = json_object();
    if (folders != EXACT && run->sharing_is_auto)
        json_object_del(conditions, NAME_OF(Settings, sharing));
    if (folders != EXACT)
        json_object_del(conditions, NAME_OF(Settings, api));
    const Key *choice = settings_later_choice(&run->settings);
    if (folders != EXACT && choice)
        json_set_text(conditions, choice->name, choice->formerly);
    if (folders == ANY_VERSION)
        versions_leave_out(run, SAME_VARS, conditions);
    const char *key;
    json_t *value;
    json_object_foreach (conditions, key, value) {
        if (!json_object_get(search->old_keys, key) || !json_object_get(search->new_keys, key))
            continue; /* a key that only a later version has cannot tell runs apart */
        if (folders != EXACT && (json_is_string(value) || json_is_array(value))) {
            AUTO_FREE char *words = words_for_setting(value, folders > 0 ? folders : 0);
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
static void pair_up(const Search *search, int folders) {
    json_auto_t *waiting = json_object();
    for (int i = search->new.count; i-- > 0;) {
        if (search->taken[i])
            continue;
        AUTO_FREE char *identity = identity_of(search, &search->new.items[i], folders);
        json_array_append_new(json_list_under(waiting, identity), json_integer(i));
    }
    FOR_EACH (pair, search->pairs) {
        if (pair->new)
            continue;
        AUTO_FREE char *identity = identity_of(search, pair->old, folders);
        json_t *stack = json_object_get(waiting, identity);
        size_t size = json_array_size(stack);
        if (size == 0)
            continue;
        json_int_t index = json_integer_value(json_array_get(stack, size - 1));
        pair->new = &search->new.items[index];
        search->taken[index] = true;
        json_array_remove(stack, size - 1);
    }
}

Pairs pairs_find(Runs old, Runs new, bool *as_versions) {
    json_auto_t *old_keys = setting_names(old), *new_keys = setting_names(new);
    AUTO_FREE bool *taken = memory_zeroed(new.count, sizeof *taken);
    Pairs pairs = {0};
    FOR_EACH (run, old)
        LIST_ADD(pairs, (Pair){run, NULL});
    Search search = {new, old_keys, new_keys, pairs, taken};
    pair_up(&search, EXACT);
    /* Files may have moved, yet fast/heat should find fast/heat before it takes slow/heat. */
    for (int folders = MOST_FOLDERS; folders >= 0; folders--)
        pair_up(&search, folders);
    /* Only then, since a program that NEW lacks among others that it has is missing, not replaced.
     */
    bool any_paired = false;
    FOR_EACH (pair, pairs)
        any_paired = any_paired || pair->new;
    *as_versions = !any_paired;
    if (*as_versions)
        pair_up(&search, ANY_VERSION);
    for (int i = 0; i < new.count; i++)
        if (!taken[i])
            LIST_ADD(pairs, (Pair){NULL, &new.items[i]});
    return pairs;
}
