#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

int64_t json_get_count(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

double json_get_real(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

bool json_has(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

bool json_says(const json_t *object, const char *key, const char *text) {
    return text_equal(json_get_text(object, key), text);
}

json_t *json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    AUTO_FREE char *ascii = text_copy(text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(ascii);
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

void json_set_count(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

void json_set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_finite(value));
}

void json_set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, json_text(text));
}

json_t *json_list_under(json_t *object, const char *key) {
    if (!json_has(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

void json_append_text(json_t *array, const char *text) {
    json_array_append_new(array, json_text(text));
}

void json_append_once(json_t *array, const char *text) {
    if (!json_includes(array, text))
        json_append_text(array, text);
}

bool json_includes(const json_t *array, const char *text) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(json_string_value(json_array_get(array, i)), text))
            return true;
    return false;
}

char *json_join(const json_t *array, const char *separator) {
    char *text = text_copy("");
    for (size_t i = 0; i < json_array_size(array); i++)
        text_append(&text, "%s%s", i ? separator : "", json_string_value(json_array_get(array, i)));
    return text;
}
