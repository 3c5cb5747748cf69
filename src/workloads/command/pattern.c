#include "workloads/command/pattern.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* regcomp() writes each repeat count out, in memory that grows with the square of the total.
 * It also doubles whatever stands before a +. */
enum { MOST_GROUPS = 31, MOST_COPIES = 1000, MOST_WITH_PLUSES = 16 * MOST_COPIES };

typedef struct {
    const char *next;
    char *posix;
    int groups;
    uint32_t capturing;
    double widest_count, nested_counts;
    /* How deeply + is nested in the last item, and in each open group. */
    int pluses, most_pluses, depth, pluses_within[MOST_GROUPS + 1];
    bool in_count;
    Error *error;
} Translation;

static const char *class_of(char letter) {
    return letter == 'd'   ? "0-9"
           : letter == 's' ? "[:space:]"
           : letter == 'w' ? "[:alnum:]_"
           : letter == 't' ? "\t"
                           : NULL;
}

static bool refuse_escape(Translation *from, char letter) {
    return letter == 'n' || letter == 'r'
               ? fail(from->error, "\\%c cannot match, since each line is searched alone", letter)
               : fail(from->error, "\\%c is not supported here", letter);
}

static bool take_escape(Translation *from) {
    char letter = *from->next++;
    if (class_of(letter))
        text_append(&from->posix, "[%s]", class_of(letter));
    else if (letter && strchr("DSW", letter))
        text_append(&from->posix, "[^%s]", class_of((char)tolower(letter)));
    else if (letter && strchr("<>`'", letter)) /* escaped, these are anchors to glibc */
        text_append(&from->posix, "%c", letter);
    else if (letter == 'b' || letter == 'B' || (letter && !isalnum((unsigned char)letter)))
        text_append(&from->posix, "\\%c", letter);
    else
        return letter ? refuse_escape(from, letter) : fail(from->error, "it ends in a backslash");
    return true;
}

static bool take_brackets(Translation *from) {
    const char *c = from->next;
    c += *c == '^';
    c += *c == ']';
    text_append(&from->posix, "[%.*s", (int)(c - from->next), from->next);
    for (; *c != ']'; c++) {
        if (!*c || (*c == '\\' && !c[1]))
            return fail(from->error, "a [ is not closed; write \\[ for the character itself");
        const char *class_end = text_starts_with(c, "[:") ? strstr(c, ":]") : NULL;
        if (class_end) {
            text_append(&from->posix, "%.*s", (int)(class_end + 2 - c), c);
            c = class_end + 1;
        } else if (*c != '\\') {
            text_append(&from->posix, "%c", *c);
        } else if (class_of(*++c)) {
            text_append(&from->posix, "%s", class_of(*c));
        } else if (isalnum((unsigned char)*c)) {
            return refuse_escape(from, *c);
        } else {
            text_append(&from->posix, "[.%c.]", *c);
        }
    }
    text_append(&from->posix, "]");
    from->next = c + 1;
    return true;
}

static bool take_group(Translation *from) {
    if (++from->groups > MOST_GROUPS)
        return fail(from->error, "it passes the limit of %d groups", MOST_GROUPS);
    if (text_starts_with(from->next, "?:"))
        from->next += 2;
    else if (*from->next == '?')
        return fail(from->error, "of the (? forms, only (?: is supported");
    else
        from->capturing |= 1u << from->groups;
    from->pluses_within[++from->depth] = 0;
    text_append(&from->posix, "(");
    return true;
}

static bool take_count(Translation *from) {
    char *rest;
    double count = (double)strtol(from->next, &rest, 10);
    count = fmax(fmax(count, 1), *rest == ',' ? (double)strtol(rest + 1, NULL, 10) : 0);
    if (from->posix && strchr(")}*+?", from->posix[strlen(from->posix) - 1]))
        from->nested_counts *= count;
    else
        from->widest_count = fmax(from->widest_count, count);
    text_append(&from->posix, "{");
    return from->widest_count * from->nested_counts <= MOST_COPIES ||
           fail(from->error, "its repeat counts pass the limit of %d; use * or +", MOST_COPIES);
}

static bool count_pluses(Translation *from, char c) {
    if (c == ')' && from->depth > 0)
        from->pluses = from->pluses_within[from->depth--];
    else if (!strchr("*+?{", c) && !from->in_count)
        from->pluses = 0;
    from->in_count = c == '{' || (from->in_count && c != '}');
    from->pluses += c == '+';
    if (from->pluses > from->pluses_within[from->depth])
        from->pluses_within[from->depth] = from->pluses;
    from->most_pluses = from->pluses > from->most_pluses ? from->pluses : from->most_pluses;
    return ldexp(from->widest_count * from->nested_counts, from->most_pluses) <= MOST_WITH_PLUSES ||
           fail(from->error,
                "it has too many + around one another, each of which doubles its size");
}

static bool take_next(Translation *from) {
    char c = *from->next++;
    if (strchr("*+?}", c) && *from->next == '?')
        return fail(from->error, "the lazy %c? is not supported; use a class such as [^=]*", c);
    if (!count_pluses(from, c))
        return false;
    switch (c) {
    case '\n':
        return refuse_escape(from, 'n');
    case '\\':
        return take_escape(from);
    case '[':
        return take_brackets(from);
    case '(':
        return take_group(from);
    case '{':
        return take_count(from);
    default:
        text_append(&from->posix, "%c", c);
        return true;
    }
}

bool pattern_compile(Pattern *pattern, const char *text, Error *error) {
    Translation from = {.next = text, .widest_count = 1, .nested_counts = 1, .error = error};
    bool ok = *text || fail(error, "it is empty");
    while (ok && *from.next)
        ok = take_next(&from);
    AUTO_FREE char *posix = from.posix;
    pattern->capturing = from.capturing;
    int code = ok ? regcomp(&pattern->regex, posix, REG_EXTENDED | REG_NEWLINE) : 0;
    if (code != 0)
        regerror(code, &pattern->regex, error->text, sizeof error->text);
    return ok && code == 0;
}

void pattern_free(Pattern *pattern) {
    regfree(&pattern->regex);
}

int pattern_groups(const Pattern *pattern) {
    return __builtin_popcount(pattern->capturing);
}

bool pattern_find(const Pattern *pattern, const char *text, int flags, Match *match) {
    regmatch_t groups[MOST_GROUPS + 1];
    if (regexec(&pattern->regex, text, match ? LENGTH(groups) : 0, groups, flags) != 0)
        return false;
    if (!match)
        return true;
    regmatch_t value = pattern->capturing ? (regmatch_t){0, 0} : groups[0], second = {0, 0};
    for (int group = MOST_GROUPS; group > 0; group--)
        if (pattern->capturing >> group & 1 && groups[group].rm_so >= 0)
            second = value, value = groups[group];
    *match = (Match){(size_t)groups[0].rm_so, (size_t)groups[0].rm_eo, (size_t)value.rm_so,
                     (size_t)value.rm_eo,     (size_t)second.rm_so,    (size_t)second.rm_eo};
    return true;
}
