/* Short forms of common Jansson calls. Getters give 0, false or NULL for what is missing or null.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

int64_t json_get_count(const json_t *object, const char *key);
double json_get_real(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
const char *json_get_text(const json_t *object, const char *key);

/* Whether the key holds anything but null, and whether it holds this text. */
bool json_has(const json_t *object, const char *key);
bool json_says(const json_t *object, const char *key, const char *text);

/* Values that are always valid JSON: NULL, NaN and infinity become null, and text that is not UTF-8
 * gets '?' for its high bytes. */
json_t *json_text(const char *text);
json_t *json_finite(double value);

void json_set_count(json_t *object, const char *key, int64_t value);
void json_set_real(json_t *object, const char *key, double value);
void json_set_text(json_t *object, const char *key, const char *text);

/* The array under this key, which is made if there is none. */
json_t *json_list_under(json_t *object, const char *key);

/* Appends to an array of strings. */
void json_append_text(json_t *array, const char *text);
void json_append_once(json_t *array, const char *text);

/* Whether an array of strings has this one. */
bool json_includes(const json_t *array, const char *text);

/* Its strings with `separator` between them, for the caller to free; "" if it is empty or NULL. */
char *json_join(const json_t *array, const char *separator);
