#include "workloads/command/excerpt.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* Most programs print from rank 0, so it has as much as the others together. */
enum { FIRST_RANK_BYTES = 16 << 20, END_BYTES = 16 << 10 };

Excerpt excerpt_begin(Task *task) {
    return (Excerpt){.task = task,
                     .allowance = (size_t)(FIRST_RANK_BYTES / (task->rank ? task->ranks - 1 : 1)),
                     .end = {.most = END_BYTES}};
}

static void pass_on(Excerpt *excerpt, size_t size) {
    if (size > 0)
        excerpt->task->log(excerpt->task, false, excerpt->line, size);
    excerpt->line_size -= size;
    memmove(excerpt->line, excerpt->line + size, excerpt->line_size);
}

void excerpt_feed(Excerpt *excerpt, const char *bytes, size_t size) {
    while (size > 0 && excerpt->allowance > 0) {
        size_t taken = sizeof excerpt->line - excerpt->line_size;
        taken = taken < size ? taken : size;
        taken = taken < excerpt->allowance ? taken : excerpt->allowance;
        memcpy(excerpt->line + excerpt->line_size, bytes, taken);
        excerpt->line_size += taken;
        excerpt->allowance -= taken;
        bytes += taken;
        size -= taken;
        const char *newline = memrchr(excerpt->line, '\n', excerpt->line_size);
        if (newline)
            pass_on(excerpt, (size_t)(newline + 1 - excerpt->line));
        else if (excerpt->line_size == sizeof excerpt->line)
            pass_on(excerpt, excerpt->line_size);
    }
    excerpt->excess += size;
    tail_add(&excerpt->end, bytes, size);
}

void excerpt_finish(Excerpt *excerpt) {
    Task *task = excerpt->task;
    size_t size;
    const char *end = tail_bytes(&excerpt->end, &size);
    bool unended = size > 0 ? end[size - 1] != '\n' : excerpt->line_size > 0;
    pass_on(excerpt, excerpt->line_size);
    if (excerpt->excess > size) {
        AUTO_FREE char *gap =
            text_format("\n[clusterrun: %s from rank %d left out]\n",
                        label_bytes((double)(excerpt->excess - size)).text, task->rank);
        task->log(task, false, gap, strlen(gap));
        task_warn(task, "the log has only the start and the end of the output; all was searched");
    }
    if (size > 0)
        task->log(task, false, end, size);
    if (unended)
        task->log(task, false, "\n", 1);
    tail_free(&excerpt->end);
}
