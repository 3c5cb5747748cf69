#include "result/versions.h"

#include "base/file.h"
#include "base/text.h"
#include "spec/template.h"

#include <string.h>

static bool is_number(const json_t *text) {
    return !isnan(number_in_text(json_string_value(text)));
}

static bool any_uses(json_t *texts, const char *name) {
    const char *field;
    json_t *text;
    size_t i;
    bool used = false;
    json_array_foreach (texts, i, text)
        used = used || (json_is_string(text) && template_uses(json_string_value(text), name));
    json_object_foreach (texts, field, text)
        used = used || (json_is_string(text) && template_uses(json_string_value(text), name));
    return used;
}

/* As in ./heat-O{level}, or for `build`, if the program gets to see the var in no other way. The
 * program's own name is filled in already. */
static bool chooses_program(const Run *run, const char *name, const char *value) {
    bool chooses = false;
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *texts = key->takes_vars ? settings_get(&run->settings, key) : NULL;
        const char *first = json_string_value(json_array_get(texts, 0));
        if (text_equal(key->name, BUILD_KEY))
            chooses = chooses || any_uses(texts, name);
        else if (any_uses(texts, name) || (key->fills_files && first))
            return false;
        else if (key->type == KEY_COMMAND && first)
            chooses = chooses || strstr(path_name(first), value);
    }
    return chooses;
}

static json_t *input_in_map(const Run *run, const Key *key, json_t *map, SameInput same) {
    json_t *input = json_object(), *value;
    const char *name;
    json_object_foreach (map, name, value)
        if (json_is_string(value) && (same == SAME_VARS || is_number(value)) &&
            !(text_equal(key->name, VARS_KEY) &&
              chooses_program(run, name, json_string_value(value))))
            json_object_set(input, name, value);
    return input;
}

static json_t *numbers_in_words(const json_t *words) {
    json_t *numbers = json_array();
    for (size_t i = 0; i < json_array_size(words); i++)
        if (is_number(json_array_get(words, i)))
            json_array_append(numbers, json_array_get(words, i));
    return numbers;
}

void versions_leave_out(const Run *run, SameInput same, json_t *conditions) {
    json_object_del(conditions, NAME_OF(Settings, api));
    if (!run_is_external(run))
        return;
    json_auto_t *all = json_copy(conditions);
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_t *value = json_object_get(all, key->name);
        json_object_del(conditions, key->name);
        if (key->type == KEY_COMMAND)
            json_object_set_new(conditions, key->name, numbers_in_words(value));
        else if (key->type == KEY_MAP && !key->never_swept)
            json_object_set_new(conditions, key->name, input_in_map(run, key, value, same));
    }
}
