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

static void add_pair(Item *map, Item *name, Item *value) {
    item_append(map, name);
    item_append(map, value);
}

/* NAME=VALUE, or NAME.FIELD=VALUE for an entry of a section or a map. */
static bool add_override(Document *document, Item *root, const char *argument,
                         const WorkloadKeys *workloads, const json_t *vars, Error *error) {
    AUTO_FREE char *copy = text_copy(argument);
    char *text = copy, *field = strsep(&text, "="), *name = strsep(&field, ".");
    if (!text)
        return fail(error,
                    "'%.80s' is not KEY=VALUE; give one job file, then overrides such as ranks=4",
                    argument);
    const Key *key = layer_key_find(name, workloads);
    if (field && key && key->type == KEY_SECTION)
        key = key_find(key->fields, field);
    Item *label = document_add(document, ITEM_TEXT, field ? field : name, argument), *value = NULL;
    if (!parse_yaml(document, key, text, argument, &value, error))
        return false;
    value = value ? value : parse_value(document, key, text, argument);
    if (field) {
        add_pair(section_of(document, root, name, argument), label, value);
        return true;
    }
    /* A declared var keeps its name from a key that was added later. It shares the name with an
     * older key of a workload, and loses it to an older key of every job. */
    const bool has_older_key = key && !key->formerly;
    const bool is_var = json_has(vars, name) && !(has_older_key && common_key_find(name));
    if (is_var)
        add_pair(section_of(document, root, VARS_KEY, argument), label, value);
    if (!is_var || has_older_key)
        add_pair(root, label, value);
    return true;
}

Item *overrides_parse(Document *document, char *const *arguments, int count,
                      const WorkloadKeys *workloads, const json_t *vars, Error *error) {
    Item *root = document_add(document, ITEM_MAP, "", "the command line");
    for (int i = 0; i < count; i++)
        if (!add_override(document, root, arguments[i], workloads, vars, error))
            return NULL;
    return root;
}
