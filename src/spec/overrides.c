#include "spec/overrides.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/range.h"
#include "spec/tables.h"
#include "spec/template.h"

#include <string.h>

static void drop_lines(Item *item) {
    item->line = item->column = 0;
    for (size_t i = 0; i < item->count; i++)
        drop_lines(item->children[i]);
}

/* A range, a list of lists or an entry with fields is written as in a file. *item stays NULL for
 * any other value, which may have braces or brackets of its own. */
static bool parse_yaml(Document *document, const Key *key, const char *text, const char *argument,
                       Item **item, Error *error) {
    const bool is_lists =
        text[0] == '[' && (strstr(text, "{from:") ||
                           (key && key_holds_list(key) && text[1 + strspn(text + 1, " ")] == '['));
    /* JSON for a program, such as {"step": 5}, stays text. */
    const bool may_be_range =
        !(key && key->never_swept) && strcasestr(text, "from") && !strchr(text, '"');
    if (!is_lists && text[0] != '{')
        return true;
    Item *root = document->root;
    document->root = NULL;
    const bool parses = document_parse(document, argument, text, error);
    Item *parsed = document->root;
    document->root = root;
    if (!parses || !parsed)
        return !is_lists && !text_starts_with(text, "{from:");
    if (is_lists ||
        (key && key->type == KEY_MAP && key->fields ? item_named(parsed, key->fields->name) != NULL
                                                    : may_be_range && range_is_meant(parsed)))
        drop_lines(*item = parsed);
    return true;
}

/* A,B,C and [A, B, C] are lists. */
static Item *parse_value(Document *document, const Key *key, char *text, const char *argument) {
    bool bracketed = text[0] == '[' && text_ends_with(text, "]");
    if ((key && key->never_swept) || !(bracketed || strchr(text, ',')))
        return document_add(document, ITEM_TEXT, text, argument);
    if (bracketed) {
        text++;
        text[strlen(text) - 1] = '\0';
    }
    Item *list = document_add(document, ITEM_LIST, "", argument);
    for (char *word; (word = strsep(&text, ","));)
        item_append(list, document_add(document, ITEM_TEXT, text_trim(word), argument));
    return list;
}

static Item *section_of(Document *document, Item *map, const char *name, const char *argument) {
    for (size_t i = 0; i < map->count; i += 2)
        if (text_equal(map->children[i]->text, name) && map->children[i + 1]->kind == ITEM_MAP)
            return map->children[i + 1];
    item_append(map, document_add(document, ITEM_TEXT, name, argument));
    item_append(map, document_add(document, ITEM_MAP, "", argument));
    return map->children[map->count - 1];
}

Item *overrides_parse(Document *document, char *const *arguments, int count,
                      const WorkloadKeys *workloads, const json_t *vars, Error *error) {
    Item *root = document_add(document, ITEM_MAP, "", "the command line");
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *copy = text_copy(arguments[i]);
        char *value = copy, *name = strsep(&value, "="), *field = strchr(name, '.');
        if (!value) {
            error_set(error,
                      "'%.80s' is not KEY=VALUE; give one job file, then overrides such as "
                      "ranks=4",
                      arguments[i]);
            return NULL;
        }
        if (field)
            *field++ = '\0';
        const Key *key = layer_key_find(name, workloads);
        Item *map = root;
        if (field) {
            map = section_of(document, root, name, arguments[i]);
            key = key && key->type == KEY_SECTION ? key_find(key->fields, field) : key;
        }
        Item *pair[] = {document_add(document, ITEM_TEXT, field ? field : name, arguments[i]),
                        NULL};
        if (!parse_yaml(document, key, value, arguments[i], &pair[1], error))
            return NULL;
        pair[1] = pair[1] ? pair[1] : parse_value(document, key, value, arguments[i]);
        /* A declared var keeps its name from a key that was added later. */
        if (!field && json_has(vars, name) && key && key->formerly)
            key = NULL;
        bool is_var = !field && json_has(vars, name) && !(key && common_key_find(name));
        for (int half = 0; half < 2; half++) {
            if (is_var)
                item_append(section_of(document, root, VARS_KEY, arguments[i]), pair[half]);
            if (!is_var || key)
                item_append(map, pair[half]);
        }
    }
    return root;
}
