/* YAML as a tree whose nodes know where they were written. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum { DOCUMENT_MOST_BYTES = 1 << 20 };

typedef enum { ITEM_TEXT, ITEM_LIST, ITEM_MAP } ItemKind;

/* An alias is a second pointer to the same item. Merge keys (<<) are already resolved. */
typedef struct Item {
    ItemKind kind;
    char *text;
    bool is_null;           /* ~, null or nothing, without quotes; `text` has it as written */
    struct Item **children; /* a map's are key, value, key, value, ...; keys are text */
    size_t count;
    const char *source; /* the file, or the argument that an override came from */
    int line, column;   /* 0 in an argument */
    size_t weight;      /* about its bytes, were every alias written out */
    int height;
    struct Item *older; /* in the document's list of all its items */
} Item;

/* Start it as {0}. */
typedef struct {
    Item *root; /* NULL for an empty file */
    Item *newest;
} Document;

/* Of a text from text_file_read(). `path` is only for messages, and must outlive the document. Free
 * it after a failure too. */
bool document_parse(Document *document, const char *path, const char *text, Error *error);
void document_free(Document *document);

Item *document_add(Document *document, ItemKind kind, const char *text, const char *source);
void item_append(Item *parent, Item *child);

/* A map's value for this key, whose case is ignored; NULL if it has none, or is no map. */
const Item *item_named(const Item *map, const char *name);

/* Whether YAML takes this for null, unless it is in quotes. */
bool document_spells_null(const char *text);

/* "FILE:LINE:COLUMN"; the caller frees it. */
char *item_place(const Item *item);

/* Puts the item's place in front of the message. */
void item_blame(const Item *item, Error *error);
#define fail_at(item, error, ...) (error_set(error, __VA_ARGS__), item_blame(item, error), false)

/* Objects, arrays and strings; a map's value may also be null. */
json_t *item_tree(const Item *item);

/* YAML text for such a tree; the caller frees it. */
char *document_text(const json_t *tree);
