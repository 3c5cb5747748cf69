#include "workloads/command/lines.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 20 };

static void hold(Lines *lines, const char *bytes, size_t size) {
    if (size == 0)
        return;
    lines->held = memory_resize(lines->held, lines->size + size, 1);
    memcpy(lines->held + lines->size, bytes, size);
    lines->size += size;
}

void lines_feed(Lines *lines, const char *bytes, size_t size) {
    const char *newline = memrchr(bytes, '\n', size);
    size_t whole = newline ? (size_t)(newline + 1 - bytes) : 0;
    hold(lines, bytes, whole);
    if (newline || lines->size >= LONGEST_LINE)
        lines_flush(lines);
    hold(lines, bytes + whole, size - whole);
}

void lines_flush(Lines *lines) {
    if (lines->size > 0)
        lines->task->log(lines->task, lines->on_stderr, lines->held, lines->size);
    free(lines->held);
    lines->held = NULL;
    lines->size = 0;
}
