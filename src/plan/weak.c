/* `scaling: weak`: the stated size is for one rank. */
#include "plan/draft.h"

#include "base/number.h"

#include <math.h>

bool draft_check_weak(const Draft *draft, Error *error) {
    if (!json_says(draft->settings, "scaling", "weak") || !draft->workload->growth.key)
        return true;
    for (const Key *key = draft->workload->keys; key->name; key++)
        if (key->type == KEY_INPUT && json_has(draft->settings, key->name))
            return fail(error,
                        "%s: weak scaling grows the problem, but the file in '%s' fixes its size; "
                        "leave out one of the two",
                        json_get_text(json_object_get(draft->from_job, "given"), "scaling"),
                        key->name);
    return true;
}

bool draft_grow(Draft *draft, int ranks, Error *error) {
    const Workload *workload = draft->workload;
    const char *key = workload->growth.key;
    if (!json_says(draft->settings, "scaling", "weak") || !key)
        return true;
    int64_t stated = json_get_count(draft->settings, key);
    double grown = round((double)stated * pow(ranks, 1.0 / workload->growth.power));
    double most = key_find(workload->keys, key)->most;
    json_object_set_new(draft->run, "for_one_rank", json_pack("{sI}", key, (json_int_t)stated));
    if (grown > most)
        return fail(error, "weak scaling to %d ranks makes %s %s, past its limit of %s", ranks, key,
                    label_number(grown).text, label_number(most).text);
    json_set_count(draft->settings, key, (int64_t)grown);
    return !workload->resolve ||
           workload->resolve(draft->settings, json_object_get(draft->from_job, "given"), error);
}
