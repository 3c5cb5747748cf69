/* Writing YAML, by way of a JSON tree. */
#include "spec/document.h"

#include <stdio.h>
#include <yaml.h>

json_t *item_tree(const Item *item) {
    if (item->kind == ITEM_TEXT)
        return json_text(item->text);
    json_t *tree = item->kind == ITEM_LIST ? json_array() : json_object();
    for (size_t i = 0; i < item->count; i++) {
        const Item *child = item->children[i];
        if (item->kind == ITEM_LIST)
            json_array_append_new(tree, item_tree(child));
        else if (i % 2 == 1)
            json_object_set_new(tree, item->children[i - 1]->text,
                                child->is_null ? json_null() : item_tree(child));
    }
    return tree;
}

/* NULL is written as null. */
static int add_text(yaml_document_t *document, const char *text) {
    bool needs_quotes = text && document_spells_null(text);
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)(text ? text : "~"), -1,
                                    needs_quotes ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                                 : YAML_ANY_SCALAR_STYLE);
}

static int add_tree(yaml_document_t *document, json_t *tree) {
    const char *key;
    size_t index;
    json_t *child;
    if (json_is_string(tree) || json_is_null(tree))
        return add_text(document, json_string_value(tree));
    if (json_is_array(tree)) {
        bool flat = json_is_string(json_array_get(tree, 0));
        int list = yaml_document_add_sequence(
            document, NULL, flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
        json_array_foreach (tree, index, child)
            yaml_document_append_sequence_item(document, list, add_tree(document, child));
        return list;
    }
    int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    json_object_foreach (tree, key, child)
        yaml_document_append_mapping_pair(document, map, add_text(document, key),
                                          add_tree(document, child));
    return map;
}

char *document_text(const json_t *tree) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    yaml_document_t document;
    yaml_emitter_t emitter;
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    add_tree(&document, (json_t *)tree);
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document); /* which deletes the document */
    yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    fclose(stream);
    return text;
}
