/* Reading YAML. It works from libyaml's events, so that a limit stops the parser at once. */
#include "spec/document.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

enum { MOST_LEVELS = 32, MOST_WEIGHT = 4 * DOCUMENT_MOST_BYTES };

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    Document *document;
    const char *path, *text;
    size_t size;
    json_t *anchors; /* name -> index in `anchored` */
    Item *anchored;
    Error *error;
} Reader;

Item *document_add(Document *document, ItemKind kind, const char *text, const char *source) {
    Item *item = memory_zeroed(1, sizeof *item);
    *item = (Item){.kind = kind,
                   .text = text_copy(text),
                   .source = source,
                   .weight = 1 + strlen(text),
                   .older = document->newest};
    return document->newest = item;
}

void item_append(Item *parent, Item *child) {
    if ((parent->count & (parent->count - 1)) == 0)
        parent->children = memory_resize(parent->children, 2 * parent->count + 1, sizeof(Item *));
    parent->children[parent->count++] = child;
    parent->weight += child->weight;
    if (parent->height <= child->height)
        parent->height = child->height + 1;
}

const Item *item_named(const Item *map, const char *name) {
    for (size_t i = 0; map->kind == ITEM_MAP && i < map->count; i += 2)
        if (strcasecmp(map->children[i]->text, name) == 0)
            return map->children[i + 1];
    return NULL;
}

void document_free(Document *document) {
    while (document->newest) {
        Item *item = document->newest;
        document->newest = item->older;
        free(item->text);
        free(item->children);
        free(item);
    }
    document->root = NULL;
}

bool document_spells_null(const char *text) {
    return !*text || text_equal(text, "~") || strcasecmp(text, "null") == 0;
}

char *item_place(const Item *item) {
    return item->line ? text_format("%s:%d:%d", item->source, item->line, item->column)
                      : text_format("%.80s", item->source);
}

void item_blame(const Item *item, Error *error) {
    AUTO_FREE char *place = item_place(item);
    error_prefix(error, "%s", place);
}

static Item item_at(const Reader *reader, yaml_mark_t mark) {
    return (Item){
        .source = reader->path, .line = (int)mark.line + 1, .column = (int)mark.column + 1};
}

static Item item_at_byte(const Reader *reader, size_t offset) {
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && i < reader->size; i++) {
        mark.line += reader->text[i] == '\n';
        mark.column = reader->text[i] == '\n' ? 0 : mark.column + 1;
    }
    return item_at(reader, mark);
}

static char *copy_line(const Reader *reader, size_t number) {
    const char *line = reader->text;
    for (; number > 0 && strchr(line, '\n'); number--)
        line = strchr(line, '\n') + 1;
    return text_format("%.*s", (int)strcspn(line, "\n"), line);
}

/* As in n[1-4] or ranks:[1, 2]. */
static bool has_attached_bracket(const char *line) {
    for (const char *c = line; (c = strchr(c, '[')); c++)
        if (c > line && !strchr(" \t[,", c[-1]))
            return true;
    return false;
}

/* libyaml says what it expected; users need to hear what they did. */
static bool explain_syntax(const Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    Item place = item_at(reader, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        place = item_at_byte(reader, parser->problem_offset);
        return fail_at(&place, reader->error, "%s; save the file as UTF-8 text", parser->problem);
    }
    AUTO_FREE char *line = copy_line(reader, parser->problem_mark.line);
    size_t indent = strspn(line, " ");
    if (line[indent] == '\t') {
        place.column = (int)indent + 1;
        return fail_at(&place, reader->error, "a tab is used as indentation; YAML needs spaces");
    }
    const char *no_break = strstr(reader->text, ":\xc2\xa0");
    Item space = item_at_byte(reader, no_break ? (size_t)(no_break + 1 - reader->text) : 0);
    if (no_break && space.line <= place.line)
        return fail_at(&space, reader->error, "this is a no-break space; type a plain one");
    if (text_starts_with(line + indent, "```"))
        return fail_at(&place, reader->error, "``` is Markdown, not YAML; remove the line");
    if (text_equal(parser->context, "while scanning a simple key")) {
        place = item_at(reader, parser->context_mark);
        return fail_at(&place, reader->error, "expected 'key: value', with a colon and a space");
    }
    const char *hint = "";
    if (has_attached_bracket(line))
        hint = "; a colon needs a space after it, and a host range needs quotes: \"jetson-[1-4]\"";
    else if (text_starts_with(parser->problem, "mapping values"))
        hint = "; check the indentation, and that here and on the line above each key is "
               "followed by a colon and a space";
    if (!parser->context || parser->context_mark.line == parser->problem_mark.line)
        return fail_at(&place, reader->error, "not valid YAML: %s%s", parser->problem, hint);
    return fail_at(&place, reader->error, "not valid YAML: %s, %s that began on line %zu%s",
                   parser->problem, parser->context, parser->context_mark.line + 1, hint);
}

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || explain_syntax(reader);
}

static void merge_map(Item *map, const Item *base, json_t *seen) {
    for (size_t i = 0; i < base->count; i += 2) {
        if (json_object_get(seen, base->children[i]->text))
            continue;
        json_object_set_new(seen, base->children[i]->text, json_true());
        item_append(map, base->children[i]);
        item_append(map, base->children[i + 1]);
    }
}

static bool merge(Item *map, Item *bases, json_t *seen, Error *error) {
    size_t count = bases->kind == ITEM_LIST ? bases->count : 1;
    for (size_t i = 0; i < count; i++) {
        const Item *base = bases->kind == ITEM_LIST ? bases->children[i] : bases;
        if (base->kind != ITEM_MAP)
            return fail_at(base, error, "<< takes a map or a list of maps");
        merge_map(map, base, seen);
    }
    return true;
}

/* Refuses repeated keys, and replaces << by what it brings. */
static bool finish_map(Item *map, Error *error) {
    json_auto_t *seen = json_object();
    Item *bases = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < map->count; i += 2) {
        Item *key = map->children[i], *value = map->children[i + 1];
        if (key->kind != ITEM_TEXT)
            return fail_at(key, error, "a key must be a word");
        if (json_object_get(seen, key->text))
            return fail_at(key, error, "'%.60s' is repeated (first on line %d); keep one",
                           key->text, (int)json_get_count(seen, key->text));
        json_set_count(seen, key->text, key->line);
        if (text_equal(key->text, "<<")) {
            bases = value;
        } else {
            map->children[kept++] = key;
            map->children[kept++] = value;
        }
    }
    map->count = kept;
    return !bases || merge(map, bases, seen, error);
}

static bool read_item(Reader *reader, int level, Item **result);

static bool read_children(Reader *reader, int level, Item *parent) {
    if (level >= MOST_LEVELS)
        return fail_at(parent, reader->error, "nested deeper than the limit of %d levels",
                       MOST_LEVELS);
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return finish_map(parent, reader->error);
        Item *child;
        if (!read_item(reader, level + 1, &child))
            return false;
        item_append(parent, child);
        if (parent->weight > MOST_WEIGHT || level + parent->height > MOST_LEVELS)
            return fail_at(parent, reader->error,
                           "with its aliases written out, this is past the limit of 4 MiB or of %d "
                           "levels",
                           MOST_LEVELS);
    }
    return false;
}

static bool read_item(Reader *reader, int level, Item **result) {
    const yaml_event_t *event = &reader->event;
    Item place = item_at(reader, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT) {
        const char *name = (const char *)event->data.alias.anchor;
        if (!json_object_get(reader->anchors, name))
            return fail_at(&place, reader->error, "*%.60s has no &%.60s before it", name, name);
        *result = reader->anchored->children[json_get_count(reader->anchors, name)];
        return true;
    }
    bool scalar = event->type == YAML_SCALAR_EVENT, list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *name = scalar ? event->data.scalar.anchor
                              : list ? event->data.sequence_start.anchor
                                     : event->data.mapping_start.anchor;
    AUTO_FREE char *anchor = name ? text_copy((const char *)name) : NULL;
    Item *item = document_add(reader->document,
                              scalar ? ITEM_TEXT
                              : list ? ITEM_LIST
                                     : ITEM_MAP,
                              scalar ? (const char *)event->data.scalar.value : "", reader->path);
    item->line = place.line;
    item->column = place.column;
    item->is_null = scalar && event->data.scalar.plain_implicit && document_spells_null(item->text);
    if (scalar && strlen(item->text) != event->data.scalar.length)
        return fail_at(item, reader->error, "a value cannot hold a NUL character");
    if (!scalar && !read_children(reader, level, item))
        return false;
    if (anchor) {
        json_set_count(reader->anchors, anchor, (int64_t)reader->anchored->count);
        item_append(reader->anchored, item);
    }
    *result = item;
    return true;
}

static bool read_stream(Reader *reader) {
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        Item *root;
        if (!advance(reader) || !read_item(reader, 0, &root))
            return false;
        if (root->kind == ITEM_TEXT && !*root->text)
            continue; /* a stray --- */
        if (reader->document->root)
            return fail_at(root, reader->error,
                           "a second document starts here; remove the --- or use two files");
        reader->document->root = root;
    }
    return false;
}

bool document_parse(Document *document, const char *path, const char *text, Error *error) {
    Reader reader = {.document = document,
                     .path = path,
                     .text = text,
                     .size = strlen(text),
                     .anchors = json_object(),
                     .anchored = document_add(document, ITEM_LIST, "", path),
                     .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, reader.size);
    bool ok = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    return ok;
}
