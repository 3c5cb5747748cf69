#include "spec/key.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "base/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LONGEST_VALUE = 4096, LONGEST_WORD = 65536 };

const Key *key_find(const Key *table, const char *name) {
    for (const Key *key = table; key->name; key++)
        if (strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

/* The word of a space-separated list that `text` is, spelled as the list spells it. */
static json_t *match_word(const char *words, const char *text) {
    for (const char *word = words; word && *word;) {
        size_t length = strcspn(word, " ");
        if (strlen(text) == length && strncasecmp(word, text, length) == 0)
            return json_stringn(word, length);
        word += length + (word[length] == ' ');
    }
    return NULL;
}

static json_t *parse_flag(const char *text) {
    json_auto_t *yes = match_word("true yes on y 1", text);
    json_auto_t *no = match_word("false no off n 0", text);
    return yes || no ? json_boolean(yes) : NULL;
}

static json_t *parse_number(const Key *key, const char *text) {
    int64_t count = 0;
    double real = 0;
    bool parsed;
    if (key->type == KEY_COUNT) {
        parsed = number_parse_count(text, &count);
        real = (double)count;
    } else {
        parsed = (key->type == KEY_DURATION && number_parse_duration(text, &real)) ||
                 (!key->needs_unit && number_parse_real(text, &real));
    }
    if (!parsed || real < key->least || real > key->most)
        return NULL;
    return key->type == KEY_COUNT ? json_integer(count) : json_real(real);
}

static json_t *parse_text(const Key *key, const char *text, Error *error) {
    json_t *value = json_string(text);
    if (!value)
        error_set(error, "%s is not UTF-8 text: %s", key->name, text);
    return value;
}

char *key_path(const char *text, const char *folder) {
    const char *home = getenv("HOME");
    bool at_home = home && text_starts_with(text, "~/");
    return path_absolute(at_home ? home : folder, at_home ? text + 2 : text);
}

bool key_holds_list(const Key *key) {
    return key->type == KEY_LIST || key->type == KEY_INPUTS || key->type == KEY_COMMAND;
}

static json_t *parse_path(const Key *key, const char *text, const char *folder, Error *error) {
    AUTO_FREE char *path = key_path(text, folder);
    if (key->type == KEY_INPUT && access(path, R_OK) != 0) {
        error_set(error, "%s: cannot read %s: %s", key->name, path, strerror(errno));
        return NULL;
    }
    return parse_text(key, path, error);
}

static const char *hint(const Key *key, const char *text) {
    if (strchr(text, ',') && key->type == KEY_COUNT)
        return "; write large numbers as 1000000 or 1e6, and a sweep as [1, 2, 4]";
    if (strchr(text, ',') && key->type == KEY_REAL)
        return "; write decimals with a point, and a sweep as [0.1, 0.2]";
    if (strchr(text, ','))
        return "; write a sweep in brackets, as [a, b]";
    if (strchr(text, '#'))
        return "; a comment needs a space before its #";
    return text_file_ascii_hint(text);
}

json_t *key_parse(const Key *key, const char *text, const char *folder, Error *error) {
    bool is_word = key->type == KEY_COMMAND || key->type == KEY_MAP; /* for another program */
    int longest = is_word ? LONGEST_WORD : LONGEST_VALUE;
    if ((!*text && !is_word) || strlen(text) > (size_t)longest) {
        error_set(error, *text ? "%s is longer than the limit of %d bytes" : "%s has no value",
                  key->name, longest);
        return NULL;
    }
    if (key->type == KEY_INPUT || key->type == KEY_OUTPUT)
        return parse_path(key, text, folder, error);
    if (key->type == KEY_TEXT || key->type == KEY_MAP || key_holds_list(key))
        return parse_text(key, text, error);

    AUTO_FREE char *copy = text_copy(text);
    const char *trimmed = text_trim(copy);
    json_t *value = key->type == KEY_FLAG ? parse_flag(trimmed) : match_word(key->words, trimmed);
    if (!value && (key->type == KEY_COUNT || key->type == KEY_REAL || key->type == KEY_DURATION))
        value = parse_number(key, trimmed);
    if (!value) {
        AUTO_FREE char *accepted = key_describe(key);
        error_set(error, "%s must be %s, not '%.60s'%s", key->name, accepted, text,
                  hint(key, text));
    }
    return value;
}

void key_fill_defaults(const Key *table, json_t *settings) {
    for (const Key *key = table; key->name; key++) {
        Error unused;
        if (!json_object_get(settings, key->name))
            json_object_set_new(settings, key->name,
                                key->fallback ? key_parse(key, key->fallback, NULL, &unused)
                                              : json_null());
    }
}

char *key_describe(const Key *key) {
    static const char *const kinds[] = {
        [KEY_COUNT] = "a whole number",
        [KEY_REAL] = "a number",
        [KEY_DURATION] = "a time such as 90s, 10m or 1h30m",
        [KEY_FLAG] = "true or false",
        [KEY_CHOICE] = "",
        [KEY_TEXT] = "text",
        [KEY_INPUT] = "a file to read",
        [KEY_OUTPUT] = "a file to write",
        [KEY_LIST] = "a list",
        [KEY_INPUTS] = "a list of files and folders",
        [KEY_COMMAND] = "a list of words",
        [KEY_SECTION] = "a map",
        [KEY_MAP] = "a map of names to text",
    };
    char *text = text_copy(kinds[key->type]);
    if (key->type == KEY_COUNT || key->type == KEY_REAL)
        text_append(&text, " from %s to %s", label_number(key->least).text,
                    label_number(key->most).text);
    AUTO_FREE char *words = key->words ? text_copy(key->words) : NULL;
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        text_append(&text, "%s%s", !*text ? "" : rest ? ", " : " or ", word);
    return text;
}

void key_find_nearest(const Key *table, const char *typo, const char **nearest) {
    for (const Key *key = table; key->name; key++) {
        int distance = text_distance(typo, key->name);
        bool close = distance <= 1 + (int)strlen(key->name) / 4 && distance < (int)strlen(typo);
        if (close && (!*nearest || distance < text_distance(typo, *nearest)))
            *nearest = key->name;
    }
}
