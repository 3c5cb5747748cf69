/* `scaling: weak`: the stated size is for one rank. */
#include "plan/draft.h"

#include "base/number.h"

#include <math.h>

bool draft_check_weak(const Draft *draft, Error *error) {
    if (draft->run.settings.scaling != SCALING_WEAK || !draft->workload->growth.key)
        return true;
    for (const Key *key = draft->workload->keys; key->name; key++)
        if (key->type == KEY_INPUT && *settings_path(&draft->run.settings, key))
            return fail(error,
                        "%s: weak scaling grows the problem, but the file in '%s' fixes its size; "
                        "leave out one of the two",
                        KEY_PLACE(draft->from_job->given, Settings, scaling), key->name);
    return true;
}

bool draft_grow(Draft *draft, int ranks, Error *error) {
    const Workload *workload = draft->workload;
    Settings *settings = &draft->run.settings;
    if (settings->scaling != SCALING_WEAK || !workload->growth.key)
        return true;
    const Key *key = key_find(workload->keys, workload->growth.key);
    json_t *stated = settings_get(settings, key);
    double grown = round(json_number_value(stated) * pow(ranks, 1.0 / workload->growth.power));
    draft->run.for_one_rank = json_pack("{so}", key->name, stated);
    if (grown > key->most)
        return fail(error, "weak scaling to %d ranks makes %s %s, past its limit of %s", ranks,
                    key->name, label_number(grown).text, label_number(key->most).text);
    settings_set(settings, key, json_integer((json_int_t)grown));
    return draft_resolve(draft, error);
}
