#include "report/axes.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/words.h"
#include "result/samples.h"

#include <stdlib.h>
#include <string.h>

/* Where a result does not say what was swept and several of these vary as one, the first names it.
 */
static const char *const layout_keys[] = {
    NAME_OF(Settings, ranks_per_gpu), NAME_OF(Settings, ranks_per_node), NAME_OF(Settings, nodes),
    NAME_OF(Settings, ranks), NAME_OF(Settings, threads)};

enum { SWEPT, NOT_SWEPT = SWEPT + 2, LAYOUT, LAST = LAYOUT + LENGTH(layout_keys) };

static int layout_place(const char *key) {
    for (size_t i = 0; i < LENGTH(layout_keys); i++)
        if (text_equal(key, layout_keys[i]))
            return (int)i;
    return NONE;
}

static bool was_swept(const Sweep *sweep, const char *key) {
    AUTO_FREE char *whole = text_format("%.*s", (int)strcspn(key, "."), key);
    FOR_EACH (each, sweep->runs)
        if (json_includes(each->run->swept, whole))
            return true;
    return false;
}

/* Lower is the more likely to be what the user varied, and not what followed from that. */
static int priority_of(const Sweep *sweep, const char *key) {
    if (was_swept(sweep, key))
        return SWEPT;
    if (layout_place(key) != NONE)
        return LAYOUT + layout_place(key);
    const bool is_common = common_key_find(key) && !text_equal(key, NAME_OF(Settings, device)) &&
                           !text_equal(key, NAME_OF(Settings, workload));
    return is_common ? LAST : NOT_SWEPT - text_equal(key, NAME_OF(Settings, device));
}

double sweep_number(const SweptRun *run, const Axis *axis) {
    json_auto_t *value = words_setting_named(&run->stated, axis->key);
    return json_is_number(value) ? json_number_value(value)
                                 : number_in_text(json_string_value(value));
}

/* `tuples` has each run's values so far. Adds this key's, if that tells more runs apart. */
static void try_axis(Sweep *sweep, const char *key, char **tuples, size_t *told_apart) {
    json_auto_t *values = json_object(), *seen = json_object();
    Axis axis = {.key = key, .is_numeric = true, .is_layout = layout_place(key) != NONE};
    AUTO_FREE size_t *lengths = memory_zeroed((size_t)sweep->runs.count, sizeof *lengths);
    for (int i = 0; i < sweep->runs.count; i++) {
        json_auto_t *value = words_setting_named(&sweep->runs.items[i].stated, key);
        AUTO_FREE char *text = words_for_value(value);
        lengths[i] = strlen(tuples[i]);
        text_append(&tuples[i], "\n%s", text);
        json_object_set_new(values, text, json_true());
        json_object_set_new(seen, tuples[i], json_true());
        /* A GPU's own counts are null on the CPU. */
        axis.is_numeric &=
            !value || json_is_null(value) || isfinite(sweep_number(&sweep->runs.items[i], &axis));
    }
    axis.distinct = (int)json_object_size(values) - json_has(values, "-");
    axis.is_numeric &= axis.distinct > 1;
    if (json_object_size(seen) > *told_apart)
        LIST_ADD(sweep->axes, axis);
    for (int i = 0; json_object_size(seen) == *told_apart && i < sweep->runs.count; i++)
        tuples[i][lengths[i]] = '\0';
    *told_apart = json_object_size(seen);
}

static int most_values_first(const void *left, const void *right) {
    const Axis *a = left, *b = right;
    const int difference = b->is_numeric * b->distinct - a->is_numeric * a->distinct;
    return difference ? difference : strcmp(a->key, b->key);
}

static void find_axes(Sweep *sweep) {
    AUTO_FREE char **tuples = memory_zeroed((size_t)sweep->runs.count, sizeof *tuples);
    json_auto_t *labels = json_object(), *priorities = json_object();
    for (int i = 0; i < sweep->runs.count; i++) {
        tuples[i] = text_copy(sweep->runs.items[i].label);
        json_object_set_new(labels, tuples[i], json_true());
    }
    size_t told_apart = json_object_size(labels);
    const char *key;
    json_t *unused;
    json_object_foreach (sweep->varied, key, unused)
        json_set_count(priorities, key, priority_of(sweep, key));
    for (int priority = SWEPT; priority <= LAST; priority++)
        json_object_foreach (sweep->varied, key, unused)
            if (json_get_count(priorities, key) == priority)
                try_axis(sweep, key, tuples, &told_apart);
    for (int i = 0; i < sweep->runs.count; i++)
        free(tuples[i]);
    if (sweep->axes.items)
        qsort(sweep->axes.items, (size_t)sweep->axes.count, sizeof(Axis), most_values_first);
}

Sweep sweep_of(LabelledResults results) {
    Sweep sweep = {.varied = NULL};
    Runs stated = {0}; /* borrows */
    FOR_EACH (each, results) {
        const Runs runs = each->result->runs;
        FOR_EACH (run, runs) {
            if (!samples_are_usable(run))
                continue;
            const SweptRun one = {results.count > 1 ? each->label : "", (int)(run - runs.items) + 1,
                                  run, run_stated_settings(run)};
            LIST_ADD(sweep.runs, one);
            LIST_ADD(stated, *run);
            stated.items[stated.count - 1].settings = one.stated;
        }
    }
    sweep.varied = words_varied_keys(stated);
    json_object_del(sweep.varied, NAME_OF(Settings, name));
    free(stated.items);
    find_axes(&sweep);
    return sweep;
}

void sweep_free(Sweep *sweep) {
    FOR_EACH (each, sweep->runs)
        settings_free(&each->stated);
    free(sweep->runs.items);
    free(sweep->axes.items);
    json_decref(sweep->varied);
}

char *sweep_line_name(const Sweep *sweep, const SweptRun *run, const Axis *along) {
    json_auto_t *keys = json_object();
    FOR_EACH (axis, sweep->axes)
        if (axis != along)
            json_object_set(keys, axis->key, json_object_get(sweep->varied, axis->key));
    if (run_is_mixed(run->run))
        json_set_count(keys, PRECISION_KEY, 0);
    AUTO_FREE char *words = words_for_keys(&run->stated, keys);
    return text_format("%s%s%s", run->label, *run->label && *words ? ": " : "", words);
}

const Axis *sweep_layout_axis(const Sweep *sweep) {
    const Axis *only = NULL;
    FOR_EACH (axis, sweep->axes) {
        if (axis->is_layout && (only || !axis->is_numeric))
            return NULL;
        only = axis->is_layout ? axis : only;
    }
    return only;
}
