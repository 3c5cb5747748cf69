/* A table of a struct's members, from which it is loaded, checked, saved, copied and freed.
 *
 *   static const Field fields[] = {{FIELD(Rate, value)}, {FIELD(Rate, unit)}, {0}};
 *   const Schema rate_schema = {sizeof(Rate), fields};
 *
 * A row takes its name and type from the member, so a misspelt one does not compile. A struct that
 * was initialised, loaded or copied here owns its texts (see text_set()), lists and JSON. One that
 * is only saved may borrow them. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/list.h"
#include "base/number.h"

#include <math.h>

/* What is not measured or not set is null in JSON. In a struct it is NAN, NONE for a whole number,
 * NULL, a list without `items`, or an enum's 0. A nested struct is unset if all its members are. */
enum { NONE = -1 };
typedef enum { UNKNOWN, NO, YES } Maybe;

typedef enum {
    FIELD_TEXT,  /* const char * */
    FIELD_CHARS, /* char[N] */
    FIELD_WHOLE, /* int, int64_t or size_t; never negative in JSON */
    FIELD_REAL,
    FIELD_FLAG,
    FIELD_MAYBE,
    FIELD_ENUM,  /* 1 for the first of `words`, and so on */
    FIELD_JSON,  /* json_t *: anything */
    FIELD_TEXTS, /* json_t *: an array of strings */
    FIELD_MAP,   /* json_t *: an object */
    FIELD_REALS, /* none of them negative, without `any_sign` */
    FIELD_STRUCT,
    FIELD_LIST,
    FIELD_STORED,
} FieldType;

typedef enum {
    AS_NULL,
    AS_EMPTY, /* a list, texts or a map starts empty; a struct is saved as an object of nulls */
    LEFT_OUT,
    AS_PREVIOUS, /* null if the row above is saved, and otherwise left out */
} IfUnset;

typedef struct Schema Schema;

typedef struct {
    const char *name;
    size_t offset, size;
    FieldType type;
    const Schema *schema; /* of a struct, or of a list's items */
    const char *words;    /* with spaces. For a whole number, the first is -2, the next -3, ... */
    IfUnset if_unset;
    bool required, not_negative;
    bool any_sign;      /* of a list of numbers */
    int most;           /* of a whole number, if not 0 */
    bool unset_is_zero; /* of a whole number, in place of NONE */
    bool measured;      /* a plan leaves it out */
} Field;

/* The last member of a struct that is stored in users' files, so that what other releases wrote is
 * saved as it was found. */
typedef struct {
    json_t *unknown; /* fields that no row has, and words that their row lacks; may be NULL */
    uint64_t absent; /* a bit for each row that the file did not have */
} Stored;

struct Schema {
    size_t size;
    const Field *fields; /* ends with a row that has no name */
    const char *noun;    /* optional: messages then say "run 2" for "runs[1]" */
    /* Optional: what the rows cannot say about a loaded value. */
    bool (*check)(const void *value, Error *error);
    /* In place of `fields`, for a type with a form of its own. It is unset when all zero. */
    bool (*load)(void *value, const json_t *json, Error *error);
    json_t *(*save)(const void *value);
    void (*release)(void *value);
};

// clang-format off
#define MEMBER_OF(Type, member) (((Type *)0)->member)
#define FIELD_AS(Type, member, kind) \
    .name = #member, .offset = offsetof(Type, member), .size = sizeof MEMBER_OF(Type, member), \
    .type = (kind)
#define FIELD(Type, member) FIELD_AS(Type, member, _Generic(MEMBER_OF(Type, member), \
    const char *: FIELD_TEXT, char *: FIELD_CHARS, int: FIELD_WHOLE, int64_t: FIELD_WHOLE, \
    size_t: FIELD_WHOLE, double: FIELD_REAL, bool: FIELD_FLAG, unsigned: FIELD_ENUM, \
    json_t *: FIELD_JSON, Reals: FIELD_REALS, Stored: FIELD_STORED))
#define MAYBE(Type, member) FIELD_AS(Type, member, FIELD_MAYBE)
#define TEXTS(Type, member) FIELD_AS(Type, member, FIELD_TEXTS)
#define MAP(Type, member) FIELD_AS(Type, member, FIELD_MAP)
#define NESTED(Type, member, its) FIELD_AS(Type, member, FIELD_STRUCT), .schema = &(its)
#define LIST_OF(Type, member, its) FIELD_AS(Type, member, FIELD_LIST), .schema = &(its)
/* A member's name as text, checked by the compiler. */
#define NAME_OF(Type, member) (&#member[0 * sizeof MEMBER_OF(Type, member)])
// clang-format on

/* Leaves every member unset, whatever it held. */
void schema_init(const Schema *schema, void *value);

/* Initialises first. The error names the field. After a failure nothing is left to free. */
bool schema_load(const Schema *schema, void *value, const json_t *json, Error *error);
json_t *schema_save(const Schema *schema, const void *value);

/* Into a value that holds nothing, from one that would load. */
void schema_copy(const Schema *schema, void *to, const void *from);

/* Gives `to` the fields of `from` that no row has, in place of its own. */
void schema_keep_unknown(const Schema *schema, void *to, const void *from);

/* Leaves the value all zero, which may be freed again. */
void schema_free(const Schema *schema, void *value);

/* The same for a list of such values. */
#define LIST_FREE(schema, list) schema_free_list(&(schema), &(list))
void schema_free_list(const Schema *schema, void *list);

/* The same for one member of `owner`. A load replaces what was there; null unsets it. */
bool field_load(const Field *field, void *owner, const json_t *json, Error *error);
json_t *field_save(const Field *field, const void *owner);
void field_free(const Field *field, void *owner);
bool field_is_set(const Field *field, const void *owner);

/* Whether `json` is a word that the row lacks, as a newer release may have. It loads as unset. */
bool field_lacks_word(const Field *field, const json_t *json);

/* An enum's word; "unknown" for 0. */
Label label_word(const char *words, unsigned value);
