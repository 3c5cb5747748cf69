#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void append_list(char **text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t used = *text ? strlen(*text) : 0;
    int length = vsnprintf(NULL, 0, format, arguments);
    size_t room = (size_t)(length > 0 ? length : 0) + 1;
    *text = memory_resize(*text, used + room, 1);
    (*text)[used] = '\0';
    vsnprintf(*text + used, room, format, again);
    va_end(again);
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    append_list(&text, format, arguments);
    va_end(arguments);
    return text;
}

void text_set(const char **member, const char *text) {
    char *old = (char *)*member;
    *member = text ? text_copy(text) : NULL;
    free(old);
}

void text_append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(text, format, arguments);
    va_end(arguments);
}

char *text_copy(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(memory_zeroed(size, 1), text, size);
}

bool text_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

size_t text_bom_length(const char *text) {
    return text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

int text_distance(const char *a, const char *b) {
    enum { LONGEST = 48 };
    int rows = (int)strnlen(a, LONGEST), columns = (int)strnlen(b, LONGEST);
    int edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            int best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                           edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[rows][columns];
}

char *text_for_shell(const char *text) {
    bool plain = *text != '\0';
    for (const char *c = text; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("_-+=%@:,./", *c));
    if (plain)
        return text_copy(text);
    char *quoted = memory_zeroed(4 * strlen(text) + 3, 1), *end = quoted;
    *end++ = '\'';
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            end = stpcpy(end, "'\\''");
        else
            *end++ = *c;
    }
    *end = '\'';
    return quoted;
}

char *text_for_terminal(const char *text) {
    char *safe = text_copy(text);
    for (char *c = safe; *c; c++)
        if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
            *c = '?';
    return safe;
}

const char *text_plural(long long count) {
    return count == 1 ? "" : "s";
}

uint64_t text_hash(const char *text) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
    return hash;
}
