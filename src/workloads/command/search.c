#include "workloads/command/search.h"

#include <stdio.h>
#include <string.h>

static json_t *text_between(const char *line, size_t begin, size_t end) {
    char value[SEARCH_LONGEST_VALUE + 2];
    snprintf(value, sizeof value, "%.*s", (int)(end - begin), line + begin);
    return json_text(value);
}

static bool is_full(const Search *search) {
    return json_array_size(search->points) > SEARCH_MOST_POINTS;
}

/* Keeps the last match that begins before `limit`, and returns where it ends, or 0. */
static size_t search_line(Search *search, const char *line, size_t limit, int flags) {
    size_t kept_end = 0;
    Match match;
    for (size_t at = 0; pattern_find(&search->pattern, line + at, flags, &match);
         flags |= REG_NOTBOL) {
        if (at + match.begin >= limit)
            break;
        int length = (int)(match.value_end - match.value_begin);
        size_t end = at + match.end + (match.end == match.begin);
        if (length > 0 || !search->needs_value) {
            snprintf(search->value, sizeof search->value, "%.*s", length,
                     line + at + match.value_begin);
            if (search->points && !is_full(search))
                json_array_append_new(
                    search->points,
                    json_pack("[oo]", text_between(line + at, match.value_begin, match.value_end),
                              text_between(line + at, match.second_begin, match.second_end)));
            search->found = true;
            search->found_at = search->fed_at;
            kept_end = end;
        }
        if (!line[at + match.end])
            break;
        at = end;
    }
    return kept_end;
}

/* From the last line back, so that a flood costs little whether all lines match or none. */
static void search_lines(Search *search, char *end) {
    int first_flags = search->in_mid_line ? REG_NOTBOL : 0;
    *end = '\0';
    if (is_full(search) || !pattern_find(&search->pattern, search->text, first_flags, NULL))
        return;
    if (search->points) {
        for (char *rest = search->text, *line; (line = strsep(&rest, "\n"));)
            search_line(search, line, SIZE_MAX, line == search->text ? first_flags : 0);
        return;
    }
    for (char *newline; (newline = memrchr(search->text, '\n', (size_t)(end - search->text)));) {
        if (search_line(search, newline + 1, SIZE_MAX, 0))
            return;
        *(end = newline) = '\0';
    }
    search_line(search, search->text, SIZE_MAX, first_flags);
}

static void drop(Search *search, size_t size, bool in_mid_line) {
    search->size -= size;
    memmove(search->text, search->text + size, search->size);
    search->in_mid_line = in_mid_line;
}

static void search_window(Search *search) {
    size_t limit = SEARCH_WINDOW - SEARCH_OVERLAP;
    search->text[SEARCH_WINDOW] = '\0';
    size_t end = search_line(search, search->text, limit,
                             REG_NOTEOL | (search->in_mid_line ? REG_NOTBOL : 0));
    drop(search, end > limit ? end : limit, true);
}

void search_feed(Search *search, const char *bytes, size_t size, double now) {
    search->fed_at = now;
    for (const char *end = bytes + size; bytes < end;) {
        char *newline = NULL;
        for (; bytes < end && search->size < SEARCH_WINDOW; bytes++) {
            char *place = &search->text[search->size++];
            *place = *bytes == '\r' || *bytes == '\0' ? '\n' : *bytes;
            newline = *place == '\n' ? place : newline;
        }
        if (newline) {
            search_lines(search, newline);
            drop(search, (size_t)(newline + 1 - search->text), false);
        } else if (search->size == SEARCH_WINDOW) {
            search_window(search);
        }
    }
}

void search_finish(Search *search) {
    if (search->size > 0)
        search_feed(search, "\n", 1, search->fed_at);
}
