#include "base/text_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *text_file_encoding(const char *start, size_t size) {
    static const struct {
        const char *mark;
        size_t size;
        const char *name;
    } marks[] = {{"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    for (size_t i = 0; i < LENGTH(marks); i++)
        if (size >= marks[i].size && memcmp(start, marks[i].mark, marks[i].size) == 0)
            return marks[i].name;
    return NULL;
}

/* Replaces the text. After a failure, it has what came before the fault. */
static bool convert(char **text, size_t *size, const char *encoding, Error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        *size = 0;
        return fail(error, "this system cannot read %s; save the file as UTF-8", encoding);
    }
    AUTO_FREE char *old = *text;
    size_t left = *size, room = left / 2 * 3;
    char *from = old, *to = *text = memory_zeroed(room + 1, 1);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    *size = (size_t)(to - *text);
    return left == 0 || fail(error,
                             "the file starts as %s, but is cut short or goes on as something "
                             "else; save it as UTF-8",
                             encoding);
}

char *text_file_read(const char *path, size_t limit, Error *error) {
    size_t size;
    char *text = file_read(path, limit, &size, error);
    if (!text)
        return NULL;
    const char *encoding = text_file_encoding(text, size);
    bool ok = !encoding || convert(&text, &size, encoding, error);
    int line = 1, column = 1;
    size_t at = text_bom_length(text), kept = 0;
    for (; at < size && text[at]; at++) {
        if (text[at] == '\r' && text[at + 1] == '\n')
            continue;
        bool ends_line = text[at] == '\r' || text[at] == '\n';
        text[kept++] = (char)(ends_line ? '\n' : text[at]);
        line += ends_line;
        column = ends_line ? 1 : column + 1;
    }
    text[kept] = '\0';
    if (ok && (at == size || fail(error, TEXT_FILE_HAS_NUL)))
        return text;
    error_prefix(error, "%s:%d:%d", path, line, column);
    free(text);
    return NULL;
}

const char *text_file_ascii_hint(const char *word) {
    for (; *word; word++)
        if (!isascii(*word))
            return "; it holds a character that is not ASCII, such as a curly quote or a "
                   "no-break space";
    return "";
}
