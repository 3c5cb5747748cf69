#include "spec/template_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20, MOST_FILLED_BYTES = 64 << 20 };

/* Of the name in the braces that start here, or 0. A count such as x{3} is no name. */
static size_t name_length(const char *text, const json_t *values) {
    const size_t length = *text == '{' ? strspn(text + 1, TEMPLATE_NAME_CHARACTERS) : 0;
    if (length == 0 || text[1 + length] != '}')
        return 0;
    AUTO_FREE char *name = text_format("%.*s", (int)length, text + 1);
    return isalpha((unsigned char)*name) || json_has(values, name) ? length : 0;
}

static bool fill(FILE *stream, const char *text, size_t size, const json_t *values, int *line,
                 Error *error) {
    for (size_t at = 0; at < size; at++) {
        const size_t doubled = text[at] == '{' ? name_length(text + at + 1, values) : 0;
        if (doubled > 0 && text[at + doubled + 3] == '}') {
            fwrite(text + at + 1, 1, doubled + 2, stream);
            at += doubled + 3;
            continue;
        }
        const size_t length = at > 0 && text[at - 1] == '$' ? 0 : name_length(text + at, values);
        *line += text[at] == '\n';
        if (length == 0) {
            fputc(text[at], stream);
            continue;
        }
        AUTO_FREE char *name = text_format("%.*s", (int)length, text + at + 1);
        if (!json_has(values, name))
            return fail(
                error,
                "unknown name {%.60s}; add it to vars, or write {{%.60s}} to keep it as it is",
                name, name);
        fputs(json_get_text(values, name), stream);
        at += length + 1;
        if (ftell(stream) > MOST_FILLED_BYTES)
            return fail(error, "with {%.60s} filled in, it passes the limit of 64 MiB", name);
    }
    return true;
}

char *template_file_fill(const char *path, const json_t *values, Error *error) {
    size_t size, unused;
    AUTO_FREE char *text = file_read(path, MOST_BYTES, &size, error);
    if (!text)
        return NULL;
    if (strlen(text) != size) {
        error_set(error,
                  "%s is not plain text; save it as UTF-8 or, if it needs no filling in, list it "
                  "under files",
                  path);
        return NULL;
    }
    char *filled = NULL;
    int line = 1;
    FILE *stream = open_memstream(&filled, &unused);
    const bool ok =
        fill(stream, text, size, values, &line, error) || fail_within(error, "%s:%d", path, line);
    fclose(stream);
    if (ok)
        return filled;
    free(filled);
    return NULL;
}

bool template_files_check(const json_t *paths, const json_t *values, Memo *memo, Error *error) {
    AUTO_FREE char *identity = json_dumps(paths, JSON_COMPACT);
    const char *name;
    json_t *value;
    bool checked = true;
    if (json_array_size(paths) == 0)
        return true;
    json_object_foreach ((json_t *)values, name, value)
        text_append(&identity, " {%s}", name);
    if (memo_get(memo, identity, &checked, sizeof checked))
        return true;
    json_auto_t *files = inputs_by_name(paths, error);
    json_object_foreach (files, name, value) {
        AUTO_FREE char *filled = text_ends_with(name, "/")
                                     ? text_copy("")
                                     : template_file_fill(json_string_value(value), values, error);
        if (!filled)
            return false;
    }
    if (files)
        memo_put(memo, identity, &checked, sizeof checked);
    return files != NULL;
}
