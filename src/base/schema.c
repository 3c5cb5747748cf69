#include "base/schema.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef LIST(char) AnyList;

#define FOR_EACH_ROW(field, schema)                                                                \
    for (const Field *(field) = (schema)->fields; (field) && (field)->name; (field)++)
#define MEMBER(type) (*(type *)((char *)owner + field->offset)) // NOLINT

/* A list of any item type, by value: C lets only memcpy() read one struct as another. */
static AnyList list_at(const Field *field, const void *owner) {
    AnyList list;
    memcpy(&list, &MEMBER(char), sizeof list);
    return list;
}

static Stored *stored_of(const Schema *schema, const void *owner) {
    FOR_EACH_ROW (field, schema)
        if (field->type == FIELD_STORED)
            return &MEMBER(Stored);
    return NULL;
}

Label label_word(const char *words, unsigned value) {
    Label label = {"unknown"};
    for (unsigned i = 1; i < value; i++)
        words += strcspn(words, " ") + 1;
    if (value)
        snprintf(label.text, sizeof label.text, "%.*s", (int)strcspn(words, " "), words);
    return label;
}

/* From 1; 0 if it is not there. */
static int word_number(const char *words, const char *word) {
    for (int number = 1; words && word && *words; number++) {
        size_t length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return number;
        words += length + (words[length] == ' ');
    }
    return 0;
}

bool field_lacks_word(const Field *field, const json_t *json) {
    return field->words && field->type != FIELD_TEXT && json_is_string(json) &&
           !word_number(field->words, json_string_value(json));
}

static int64_t get_whole(const Field *field, const void *owner) {
    return field->size == sizeof(int) ? MEMBER(int) : MEMBER(int64_t);
}

static void set_whole(const Field *field, void *owner, int64_t value) {
    if (field->size == sizeof(int))
        MEMBER(int) = (int)value;
    else
        MEMBER(int64_t) = value;
}

/* Of a member that is all zero. */
static void field_init(const Field *field, void *owner) {
    if (field->type == FIELD_WHOLE)
        set_whole(field, owner, field->unset_is_zero ? 0 : NONE);
    else if (field->type == FIELD_REAL)
        MEMBER(double) = NAN;
    else if (field->type == FIELD_STRUCT)
        schema_init(field->schema, &MEMBER(char));
    else if (field->if_unset == AS_EMPTY && field->type != FIELD_LIST)
        MEMBER(json_t *) = field->type == FIELD_MAP ? json_object() : json_array();
}

void schema_init(const Schema *schema, void *value) {
    memset(value, 0, schema->size);
    FOR_EACH_ROW (field, schema)
        field_init(field, value);
}

void field_free(const Field *field, void *owner) {
    if (field->type == FIELD_TEXT) {
        free(MEMBER(char *));
    } else if (field->type == FIELD_JSON || field->type == FIELD_TEXTS ||
               field->type == FIELD_MAP) {
        json_decref(MEMBER(json_t *));
    } else if (field->type == FIELD_STORED) {
        json_decref(MEMBER(Stored).unknown);
    } else if (field->type == FIELD_STRUCT) {
        schema_free(field->schema, &MEMBER(char));
    } else if (field->type == FIELD_LIST || field->type == FIELD_REALS) {
        AnyList list = list_at(field, owner);
        for (int i = 0; field->schema && i < list.count; i++)
            schema_free(field->schema, list.items + i * field->schema->size);
        free(list.items);
    }
    memset(&MEMBER(char), 0, field->size);
}

void schema_free(const Schema *schema, void *value) {
    if (schema->release)
        schema->release(value);
    FOR_EACH_ROW (field, schema)
        field_free(field, value);
    memset(value, 0, schema->size);
}

void schema_free_list(const Schema *schema, void *list) {
    field_free(&(Field){.size = sizeof(AnyList), .type = FIELD_LIST, .schema = schema}, list);
}

bool field_is_set(const Field *field, const void *owner) {
    switch (field->type) {
    case FIELD_WHOLE:
        return get_whole(field, owner) != (field->unset_is_zero ? 0 : NONE);
    case FIELD_REAL:
        return isfinite(MEMBER(double));
    case FIELD_STORED:
        return MEMBER(Stored).unknown;
    case FIELD_LIST:
        return field->if_unset == AS_EMPTY ? list_at(field, owner).count > 0
                                           : list_at(field, owner).items != NULL;
    case FIELD_STRUCT:
        FOR_EACH_ROW (inner, field->schema)
            if (field_is_set(inner, &MEMBER(char)))
                return true;
        if (field->schema->fields)
            return false;
        break;
    default:
        if (field->if_unset == AS_EMPTY)
            return json_array_size(MEMBER(json_t *)) + json_object_size(MEMBER(json_t *)) > 0;
    }
    for (size_t i = 0; i < field->size; i++)
        if ((&MEMBER(char))[i])
            return true;
    return false;
}

static json_t *save_list(const Field *field, AnyList list) {
    json_t *array = json_array();
    for (int i = 0; i < list.count; i++)
        json_array_append_new(
            array, field->schema ? schema_save(field->schema, list.items + i * field->schema->size)
                                 : json_finite(((const double *)(void *)list.items)[i]));
    return array;
}

json_t *field_save(const Field *field, const void *owner) {
    if (field->type != FIELD_FLAG && field->if_unset != AS_EMPTY && !field_is_set(field, owner))
        return json_null();
    switch (field->type) {
    case FIELD_TEXT:
        return json_text(MEMBER(char *));
    case FIELD_CHARS:
        return json_text(&MEMBER(char));
    case FIELD_WHOLE:
        return get_whole(field, owner) >= 0 || !field->words
                   ? json_integer(get_whole(field, owner))
                   : json_text(label_word(field->words, NONE - get_whole(field, owner)).text);
    case FIELD_REAL:
        return json_real(MEMBER(double));
    case FIELD_FLAG:
        return json_boolean(MEMBER(bool));
    case FIELD_MAYBE:
        return json_boolean(MEMBER(Maybe) == YES);
    case FIELD_ENUM:
        return json_text(label_word(field->words, MEMBER(unsigned)).text);
    case FIELD_STRUCT:
        return schema_save(field->schema, &MEMBER(char));
    case FIELD_REALS:
    case FIELD_LIST:
        return save_list(field, list_at(field, owner));
    default:
        return MEMBER(json_t *) ? json_incref(MEMBER(json_t *)) : json_null();
    }
}

json_t *schema_save(const Schema *schema, const void *value) {
    if (schema->save)
        return schema->save(value);
    const Stored *stored = stored_of(schema, value);
    json_t *object = json_object();
    FOR_EACH_ROW (field, schema) {
        bool left_out =
            field->if_unset == LEFT_OUT ||
            (field->if_unset == AS_PREVIOUS && !json_object_get(object, field[-1].name)) ||
            (stored && (stored->absent >> (field - schema->fields) & 1 ||
                        json_object_get(stored->unknown, field->name)));
        if (field->type != FIELD_STORED && (!left_out || field_is_set(field, value)))
            json_object_set_new_nocheck(object, field->name, field_save(field, value));
    }
    if (stored && stored->unknown)
        json_object_update_missing(object, stored->unknown);
    return object;
}

/* What the value should have been, or NULL if it is that. */
static const char *mismatch(const Field *field, const json_t *json) {
    double number = json_number_value(json);
    double most = field->most ? field->most : field->size == sizeof(int) ? INT_MAX : 0x1p62;
    bool all_texts = json_is_array(json), all_amounts = all_texts;
    for (size_t i = 0; field->type != FIELD_LIST && i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        all_texts = all_texts && json_is_string(item);
        all_amounts = all_amounts && json_is_number(item) &&
                      (field->any_sign || json_number_value(item) >= 0);
    }
    switch (field->type) {
    case FIELD_WHOLE: /* tools such as jq write large ones as reals */
        return json_is_number(json) && number >= 0 && number <= most && number == floor(number)
                   ? NULL
                   : "a count";
    case FIELD_REAL:
        return !json_is_number(json)               ? "a number"
               : field->not_negative && number < 0 ? "a number of 0 or more"
                                                   : NULL;
    case FIELD_FLAG:
    case FIELD_MAYBE:
        return json_is_boolean(json) ? NULL : "true or false";
    case FIELD_TEXTS:
        return all_texts ? NULL : "a list of texts";
    case FIELD_REALS:
        return all_amounts ? NULL : "a list of numbers";
    case FIELD_LIST:
        return json_is_array(json) ? NULL : "a list";
    case FIELD_MAP:
    case FIELD_STRUCT:
        return json_is_object(json) || (field->schema && field->schema->load) ? NULL : "a map";
    case FIELD_JSON:
        return NULL;
    default:
        return json_is_string(json) ? NULL : "text";
    }
}

static bool load_struct(const Schema *schema, void *value, const json_t *json, Error *error);

static bool load_list(const Field *field, void *owner, const json_t *json, Error *error) {
    const Schema *schema = field->schema;
    size_t size = schema ? schema->size : sizeof(double), count = json_array_size(json);
    AnyList list = {memory_zeroed(count, size), (int)count, (int)count};
    memcpy(&MEMBER(char), &list, sizeof list);
    for (size_t i = 0; i < count; i++) {
        void *item = list.items + i * size;
        if (!schema)
            *(double *)item = json_number_value(json_array_get(json, i));
        else if (!load_struct(schema, item, json_array_get(json, i), error))
            return schema->noun ? fail_within(error, "%s %zu", schema->noun, i + 1)
                                : fail_within(error, "%s[%zu]", field->name, i);
    }
    return true;
}

bool field_load(const Field *field, void *owner, const json_t *json, Error *error) {
    field_free(field, owner);
    int word = word_number(field->words, json_string_value(json));
    if (!json || json_is_null(json) || field_lacks_word(field, json) ||
        (word && field->type == FIELD_REAL)) {
        field_init(field, owner);
        return true;
    }
    const char *expected = word ? NULL : mismatch(field, json);
    if (expected)
        return fail(error, "%s is not %s", field->name, expected);
    switch (field->type) {
    case FIELD_TEXT:
        MEMBER(char *) = text_copy(json_string_value(json));
        return true;
    case FIELD_CHARS:
        snprintf(&MEMBER(char), field->size, "%s", json_string_value(json));
        return true;
    case FIELD_WHOLE:
        set_whole(field, owner,
                  word                    ? NONE - word
                  : json_is_integer(json) ? json_integer_value(json)
                                          : (int64_t)json_real_value(json));
        return true;
    case FIELD_REAL:
        MEMBER(double) = json_number_value(json);
        return true;
    case FIELD_FLAG:
        MEMBER(bool) = json_is_true(json);
        return true;
    case FIELD_MAYBE:
    case FIELD_ENUM:
        MEMBER(unsigned) = word ? word : json_is_true(json) ? YES : NO;
        return true;
    case FIELD_STRUCT:
        return load_struct(field->schema, &MEMBER(char), json, error) ||
               fail(error, "%s.%s", field->name, error->text);
    case FIELD_REALS:
    case FIELD_LIST:
        return load_list(field, owner, json, error);
    default:
        MEMBER(json_t *) = json_deep_copy(json);
        return true;
    }
}

static void note_unknown(const Schema *schema, Stored *stored, const json_t *json) {
    json_t *unknown = json_copy((json_t *)json);
    FOR_EACH_ROW (field, schema) {
        const json_t *value = json_object_get(json, field->name);
        stored->absent |= (uint64_t)!value << (field - schema->fields);
        bool keep = field_lacks_word(field, value) || field->type == FIELD_STORED ||
                    (json_is_null(value) && field->if_unset != AS_NULL);
        if (!keep)
            json_object_del(unknown, field->name);
    }
    stored->unknown = json_object_size(unknown) > 0 ? json_incref(unknown) : NULL;
    json_decref(unknown);
}

/* Into a value that is all zero. */
static bool load_struct(const Schema *schema, void *value, const json_t *json, Error *error) {
    if (schema->load)
        return schema->load(value, json, error);
    FOR_EACH_ROW (field, schema) {
        const json_t *member = json_object_get(json, field->name);
        if (field->type == FIELD_STORED)
            note_unknown(schema, stored_of(schema, value), json);
        else if (!field_load(field, value, member, error))
            return false;
        if (field->required && (!member || json_is_null(member)))
            return fail(error, "%s is missing", field->name);
    }
    return !schema->check || schema->check(value, error);
}

bool schema_load(const Schema *schema, void *value, const json_t *json, Error *error) {
    memset(value, 0, schema->size);
    if (load_struct(schema, value, json, error))
        return true;
    schema_free(schema, value);
    return false;
}

void schema_copy(const Schema *schema, void *to, const void *from) {
    json_auto_t *json = schema_save(schema, from);
    Error error;
    if (schema_load(schema, to, json, &error))
        return;
    fprintf(stderr, "clusterrun: internal error: %s\n", error.text);
    abort();
}

void schema_keep_unknown(const Schema *schema, void *to, const void *from) {
    json_t *unknown = json_copy(stored_of(schema, from)->unknown);
    FOR_EACH_ROW (field, schema)
        json_object_del(unknown, field->name);
    json_decref(stored_of(schema, to)->unknown);
    stored_of(schema, to)->unknown = unknown;
}
