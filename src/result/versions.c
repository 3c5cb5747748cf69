#include "result/versions.h"

#include "base/text.h"

#include <string.h>

static bool is_number(const json_t *text) {
    double real;
    int64_t count;
    const char *typed = json_string_value(text);
    return typed && (number_parse_real(typed, &real) || number_parse_count(typed, &count));
}

/* A number in the program's own name, as in ./heat-O{level}, chooses the program. */
static json_t *numbers_in_map(json_t *map, const char *program) {
    json_t *numbers = json_object(), *value;
    const char *name, *file = program ? strrchr(program, '/') : NULL;
    json_object_foreach (map, name, value)
        if (is_number(value) && !(file && text_ends_with(file, json_string_value(value))))
            json_object_set(numbers, name, value);
    return numbers;
}

static json_t *numbers_in_words(const json_t *words) {
    json_t *numbers = json_array();
    for (size_t i = 0; i < json_array_size(words); i++)
        if (is_number(json_array_get(words, i)))
            json_array_append(numbers, json_array_get(words, i));
    return numbers;
}

void versions_leave_out(const Run *run, json_t *conditions) {
    const char *program = NULL;
    json_object_del(conditions, NAME_OF(Settings, api));
    if (!run_is_external(run))
        return;
    json_auto_t *all = json_copy(conditions);
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_t *value = json_object_get(all, key->name);
        json_object_del(conditions, key->name);
        if (key->type == KEY_COMMAND && !program) {
            program = json_string_value(json_array_get(value, 0));
            json_object_set_new(conditions, key->name, numbers_in_words(value));
        } else if (key->type == KEY_MAP && !key->never_swept) {
            json_object_set_new(conditions, key->name, numbers_in_map(value, program));
        }
    }
}
