/* A key is one table row. The parser, overrides, help and docs/keys.md all come from it. */
#pragma once

#include "base/error.h"
#include "base/schema.h"

/* In settings these are a JSON integer, real, real (seconds), boolean, string (four times), array
 * of strings (three times) and object (twice). A key with no value and no default is null. */
typedef enum {
    KEY_COUNT,
    KEY_REAL,
    KEY_DURATION,
    KEY_FLAG,
    KEY_CHOICE,
    KEY_TEXT,
    KEY_INPUT,  /* a file to read: every rank gets a path that it can open */
    KEY_OUTPUT, /* a file to write: rank 0 gets a path, and the launcher brings the file home */
    KEY_LIST,
    KEY_INPUTS,  /* files and folders that are put in a run's folder: see spec/inputs.h */
    KEY_COMMAND, /* a program, which is an input if it is given by path, and its arguments */
    KEY_SECTION,
    KEY_MAP, /* text under names of the user's choice; each is overridden and swept on its own */
} KeyType;

/* Starts the row of a key that fills this member of a settings struct: an int or int64_t, a double,
 * a bool, an enum in the order of `words` from 1, a text, or JSON for a list or map. */
#define KEY(Type, member) .name = #member, .field = {FIELD(Type, member)}

/* Where the user set that key, such as "job.yaml:3:1", or NULL. */
#define KEY_PLACE(given, Type, member) json_get_text(given, NAME_OF(Type, member))

typedef struct Key {
    const char *name;
    Field field;
    KeyType type;
    double least, most;   /* for counts, reals and durations; both ends are allowed */
    const char *words;    /* the choices, or what may stand for a number: "all doubling" */
    const char *fallback; /* the default, as a user would type it */
    const char *formerly; /* of a key added later: what an older run that lacks it counts as */
    bool changed_speed;   /* since that key was added, times are not comparable with older ones */
    /* Of a count of steps that --resume may raise, to go on from the run's checkpoint: the key that
     * has a run leave one. */
    const char *extends_with;
    const char *help;            /* one line */
    bool incidental;             /* no part of the problem, so --resume and compare ignore it */
    bool gpu_only;               /* null in a run on the CPU */
    bool never_swept;            /* takes one value, commas and all */
    bool uses_folder;            /* the job's own, which is then saved with it */
    bool needs_unit;             /* a duration for which a bare number would be ambiguous */
    bool takes_vars;             /* see spec/template.h; KEY_INPUTS and KEY_COMMAND must have it */
    bool fills_files;            /* of KEY_INPUTS: see spec/template_file.h */
    const char *exclusive_group; /* keys with the same word here exclude each other */
    const struct Key
        *fields; /* of a section, or of a map's entry: its text is then the first of them */
    /* Optional: refuses text, or an entry of a map, that the type alone would let through. */
    bool (*check)(const char *name, const char *text, Error *error);
} Key;

/* Tables end with a row that has no name. Case is ignored. */
const Key *key_find(const Key *table, const char *name);

/* One value from its text; a path starts from `folder` (NULL for the current one). */
json_t *key_parse(const Key *key, const char *text, const char *folder, Error *error);

/* A path as users type it, made absolute. The caller frees it. */
char *key_path(const char *text, const char *folder);

bool key_holds_list(const Key *key);

/* Gives every key that `settings` lacks its default, or null. */
void key_fill_defaults(const Key *table, json_t *settings);

/* What the key accepts, in words: "a whole number from 1 to 1e15". The caller frees it. */
char *key_describe(const Key *key);

/* Keeps in *nearest, which starts as NULL, the name most like `typo`, if any is close. */
void key_find_nearest(const Key *table, const char *typo, const char **nearest);
