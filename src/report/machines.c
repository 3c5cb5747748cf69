#include "report/machines.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/table.h"
#include "report/words.h"

static const struct {
    const char *name;
    Field field;
} facts[] = {
    {"board", {FIELD(Node, board.model)}},
    {"power mode", {FIELD(Node, board.power_mode)}},
    {"JetPack", {FIELD(Node, board.jetpack)}},
    {"L4T", {FIELD(Node, board.l4t)}},
    {"offline CPUs", {FIELD(Node, board.offline_cpus)}},
    {"CPU", {FIELD(Node, cpu)}},
    {"cores", {FIELD(Node, cores)}},
    {"architecture", {FIELD(Node, architecture)}},
    {"vector set", {FIELD(Node, isa)}},
};

const Node *machines_find(const Result *result, const char *host) {
    FOR_EACH (node, result->nodes)
        if (text_equal(node->host, host))
            return node;
    return NULL;
}

/* A map from names to text, without what is not known. */
static json_t *describe(const Node *node) {
    json_t *known = json_object(), *value;
    for (size_t i = 0; i < LENGTH(facts); i++) {
        json_auto_t *fact = field_save(&facts[i].field, node);
        AUTO_FREE char *text = words_for_value(fact);
        if (!json_is_null(fact))
            json_set_text(known, facts[i].name, text);
    }
    AUTO_FREE char *gpus = NULL;
    FOR_EACH (gpu, node->gpus)
        if (*gpu->info.name)
            text_append(&gpus, "%s%s", gpus ? ", " : "", gpu->info.name);
    if (gpus)
        json_set_text(known, "GPU", gpus);
    json_auto_t *saved = schema_save(&node_schema, node); /* with a newer release's versions too */
    const char *name;
    json_object_foreach (json_object_get(saved, NAME_OF(Node, versions)), name, value) {
        AUTO_FREE char *title = text_format("%s version", name);
        if (json_is_string(value))
            json_object_set(known, title, value);
    }
    return known;
}

/* Nodes that are alike share a column. */
json_t *machines_table(const Result *result) {
    static const char first_row[] = "nodes";
    json_auto_t *kinds = json_object(), *names = json_pack("{sn}", first_row);
    json_t *kind, *unused;
    FOR_EACH (node, result->nodes) {
        json_auto_t *known = describe(node);
        AUTO_FREE char *identity = json_dumps(known, JSON_COMPACT);
        json_object_update_missing(names, known);
        if (!json_has(kinds, identity))
            json_object_set(kinds, identity, known);
        kind = json_object_get(kinds, identity);
        const char *earlier = json_get_text(kind, first_row);
        json_object_set_new(
            kind, first_row,
            json_sprintf("%s%s%s", earlier ? earlier : "", earlier ? ", " : "", node->host));
    }
    json_t *table = json_array();
    const char *name, *identity;
    json_object_foreach (names, name, unused) {
        table_row(table);
        table_cell(table, "%s", name);
        json_object_foreach (kinds, identity, kind)
            table_cell(table, "%s", json_has(kind, name) ? json_get_text(kind, name) : "-");
    }
    return table;
}

void machines_list_changes(json_t *lines, const char *place, const json_t *old, const json_t *new) {
    json_auto_t *both = json_copy((json_t *)old);
    json_object_update_missing(both, (json_t *)new);
    const char *name;
    json_t *unused;
    json_object_foreach (both, name, unused) {
        if (json_equal(json_object_get(old, name), json_object_get(new, name)))
            continue;
        AUTO_FREE char *before = words_for_value(json_object_get(old, name));
        AUTO_FREE char *now = words_for_value(json_object_get(new, name));
        AUTO_FREE char *line = text_format("%s%s%s was %s, and is %s", place, *place ? ": " : "",
                                           name, json_has(old, name) ? before : "not recorded",
                                           json_has(new, name) ? now : "not recorded");
        if (!text_equal(before, now))
            json_append_once(lines, line);
    }
}

static json_t *by_host(const Result *result) {
    json_t *hosts = json_object();
    FOR_EACH (node, result->nodes)
        json_object_set_new(hosts, node->host, describe(node));
    return hosts;
}

json_t *machines_differences(const Result *old, const Result *new) {
    json_auto_t *before = by_host(old), *now = by_host(new), *gone = json_array();
    json_t *lines = json_array(), *known;
    const char *host;
    json_object_foreach (before, host, known)
        if (!json_has(now, host))
            json_append_text(gone, host);
    /* A node under a new name is compared with one that has gone. */
    size_t replaced = 0;
    json_object_foreach (now, host, known) {
        const char *was =
            json_has(before, host) ? host : json_string_value(json_array_get(gone, replaced++));
        if (!was)
            json_array_append_new(lines, json_sprintf("%s is new", host));
        else if (was != host)
            json_array_append_new(lines, json_sprintf("%s takes the place of %s", host, was));
        if (was)
            machines_list_changes(lines, host, json_object_get(before, was), known);
    }
    for (; replaced < json_array_size(gone); replaced++)
        json_array_append_new(
            lines, json_sprintf("%s is gone", json_string_value(json_array_get(gone, replaced))));
    return lines;
}
