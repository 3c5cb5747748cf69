/* A program's output on its way to the terminal and to the log. The first byte says how a pipe cuts
 * it up, and the second how much of it the log may take. */
#include "fuzz.h"

#include "base/memory.h"
#include "workloads/command/excerpt.h"
#include "workloads/command/lines.h"

#include <string.h>

static FILE *passed_on;
static int unended; /* pieces that did not end a line */

static void collect(Task *task, bool on_stderr, const char *bytes, size_t size) {
    (void)task, (void)on_stderr;
    REQUIRE(size > 0 && fwrite(bytes, 1, size, passed_on) == size);
    unended += bytes[size - 1] != '\n';
}

bool fuzz_lines(const char *bytes, size_t size) {
    if (size < 3)
        return false;
    const size_t piece = 1 + 17 * (size_t)(unsigned char)bytes[0];
    const bool lacks_newline = bytes[size - 1] != '\n';
    Task task = {.ranks = 1, .log = collect};
    Lines lines = {.task = &task};
    Excerpt excerpt = excerpt_begin(&task);
    excerpt.allowance = 33 * (size_t)(unsigned char)bytes[1];
    AUTO_FREE char *shown = NULL, *logged = NULL;
    size_t shown_size, logged_size;

    passed_on = open_memstream(&shown, &shown_size);
    unended = 0;
    for (size_t at = 0; at < size; at += piece)
        lines_feed(&lines, bytes + at, size - at < piece ? size - at : piece);
    lines_flush(&lines);
    fclose(passed_on);
    REQUIRE(shown_size == size && memcmp(shown, bytes, size) == 0 && unended == lacks_newline);

    /* A case is shorter than the end that the log keeps, so nothing may be left out. */
    passed_on = open_memstream(&logged, &logged_size);
    for (size_t at = 0; at < size; at += piece)
        excerpt_feed(&excerpt, bytes + at, size - at < piece ? size - at : piece);
    excerpt_finish(&excerpt);
    fclose(passed_on);
    REQUIRE(logged_size == size + lacks_newline && memcmp(logged, bytes, size) == 0);
    return true;
}
