#include "spec/template.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/tables.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_FILLED = 1 << 17 }; /* Linux takes no longer word */

static const char *const counts[] = {NAME_OF(Settings, ranks), NAME_OF(Settings, nodes),
                                     NAME_OF(Settings, threads)};

json_t *template_values(const json_t *settings) {
    json_t *values = json_object();
    json_object_update(values, json_object_get(settings, VARS_KEY));
    for (size_t i = 0; i < LENGTH(counts); i++)
        json_object_set_new(values, counts[i],
                            json_sprintf("%lld", (long long)json_get_count(settings, counts[i])));
    return values;
}

void template_add_placeholders(json_t *values, Placeholders placeholders) {
    json_auto_t *added =
        json_pack("{so so so so}", "rank", json_sprintf("%d", placeholders.rank), "host",
                  json_text(placeholders.host), "hosts", json_text(placeholders.hosts), "master",
                  json_text(placeholders.master));
    json_object_update_missing(values, added);
}

bool template_check_name(const char *name, Error *error) {
    for (size_t i = 0; i < LENGTH(counts); i++)
        if (text_equal(name, counts[i]))
            return fail(error, "{%s} is always the run's own count; give the var another name",
                        name);
    return (*name && !name[strspn(name, TEMPLATE_NAME_CHARACTERS)]) ||
           fail(error, "a var's name is letters, digits, _ and -, not '%.60s'", name);
}

static bool refuse_name(const char *name, const json_t *values, Error *error) {
    AUTO_FREE char *known = text_copy("");
    const char *other;
    json_t *unused;
    json_object_foreach ((json_t *)values, other, unused)
        text_append(&known, "%s{%.60s}", *known ? ", " : "", other);
    return fail(error,
                "unknown name {%.60s}; add it to vars, or write {{ for a brace (known here: %s)",
                name, *known ? known : "none");
}

static bool fill(FILE *stream, const char *text, const json_t *values, Error *error) {
    for (const char *c = text; *c; c++) {
        if (*c != '{' || c[1] == '{') {
            fputc(*c, stream);
            c += strchr("{}", *c) && c[1] == *c;
            continue;
        }
        AUTO_FREE char *name =
            text_format("%.*s", (int)strspn(c + 1, TEMPLATE_NAME_CHARACTERS), c + 1);
        if (!*name || c[1 + strlen(name)] != '}')
            return fail(error, "'%.20s' is not a name in braces; write {{ for a brace", c);
        if (!json_has(values, name))
            return refuse_name(name, values, error);
        fputs(json_get_text(values, name), stream);
        c += 1 + strlen(name);
        if (ftell(stream) >= LONGEST_FILLED)
            return fail(error, "with {%.60s} filled in, the text passes the limit of 128 KiB",
                        name);
    }
    return true;
}

char *template_fill(const char *text, const json_t *values, Error *error) {
    char *filled = NULL;
    size_t size;
    FILE *stream = open_memstream(&filled, &size);
    bool ok = fill(stream, text, values, error);
    fclose(stream);
    if (ok)
        return filled;
    free(filled);
    return NULL;
}

bool template_uses(const char *text, const char *name) {
    for (const char *c = text; (c = strchr(c, '{')); c += 1 + (c[1] == '{'))
        if (text_starts_with(c + 1, name) && c[1 + strlen(name)] == '}')
            return true;
    return false;
}

char *template_quote(const char *text) {
    char *quoted = memory_zeroed(2 * strlen(text) + 1, 1), *end = quoted;
    for (const char *c = text; *c; c++) {
        if (strchr("{}", *c))
            *end++ = *c;
        *end++ = *c;
    }
    return quoted;
}
