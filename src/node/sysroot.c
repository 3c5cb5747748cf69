#include "node/sysroot.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The largest is dpkg's list of packages, at a few MiB. */
enum { LARGEST_FILE = 64 << 20 };

static const char *root(void) {
    const char *folder = getenv("CLUSTERRUN_SYSROOT");
    return folder ? folder : "";
}

char *sysroot_path(const char *path) {
    return text_format("%s%s", root(), path);
}

char *sysroot_read(const char *path) {
    AUTO_FREE char *real = sysroot_path(path);
    Error ignored;
    size_t size;
    char *text = file_read(real, LARGEST_FILE, &size, &ignored);
    if (!text)
        return NULL;
    /* The device tree ends each string of a list with a NUL. */
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\0')
            text[i] = '\n';
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        text[--size] = '\0';
    return text;
}

double sysroot_number(const char *path) {
    AUTO_FREE char *real = sysroot_path(path);
    return file_read_number(real);
}

double sysroot_labelled_number(const char *path, const char *label) {
    AUTO_FREE char *text = sysroot_read(path);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_starts_with(line, label))
            return strtod(line + strlen(label), NULL);
    return NAN;
}

glob_t sysroot_glob(const char *pattern) {
    AUTO_FREE char *whole = NULL;
    for (const char *c = root(); *c; c++)
        text_append(&whole, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
    text_append(&whole, "%s", pattern);
    glob_t found = {0};
    glob(whole, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *inside = found.gl_pathv[i] + strlen(root());
        memmove(found.gl_pathv[i], inside, strlen(inside) + 1);
    }
    return found;
}
