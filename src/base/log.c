#include "base/log.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>

void log_follow(const char *path, size_t *shown) {
    FILE *log = fopen(path, "re");
    if (!log)
        return;
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    fseeko(log, 0, SEEK_END);
    if ((size_t)ftello(log) < *shown) /* a shorter one has taken its place */
        *shown = (size_t)ftello(log);
    fseeko(log, (off_t)*shown, SEEK_SET);
    for (ssize_t size; (size = getline(&line, &room, log)) > 0 && line[size - 1] == '\n';) {
        AUTO_FREE char *safe = text_for_terminal(line);
        fputs(safe, stderr);
        *shown += (size_t)size;
    }
    fclose(log);
}
