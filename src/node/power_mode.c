#include "node/power_mode.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    long id;
    char name[64];
    int cpus_off;
} Mode;

/* The 15 of MODE_15W_2CORE for "W", or 0. */
static long number_before(const char *name, const char *unit) {
    for (const char *c = name; *c; c++) {
        char *end;
        long number = isdigit((unsigned char)*c) ? strtol(c, &end, 10) : 0;
        if (number && strncmp(end, unit, strlen(unit)) == 0)
            return number;
    }
    return 0;
}

static bool is_uncapped(const Mode *mode) {
    return strstr(mode->name, "MAXN");
}

/* Goes by the names, because ids mean something else on every board. A name without watts, such as
 * a user's own, is known only to be no faster than MAXN. */
static bool is_faster(const Mode *a, const Mode *b) {
    if (is_uncapped(b))
        return is_uncapped(a) && strstr(a->name, "SUPER") && !strstr(b->name, "SUPER");
    if (is_uncapped(a))
        return true;
    long watts_a = number_before(a->name, "W"), watts_b = number_before(b->name, "W");
    long cores_a = number_before(a->name, "CORE"), cores_b = number_before(b->name, "CORE");
    return watts_b && (watts_a > watts_b || (watts_a == watts_b && cores_b && cores_a > cores_b));
}

static size_t read_modes(Mode *modes, size_t room, long *default_id) {
    AUTO_FREE char *text = sysroot_read("/etc/nvpmodel.conf");
    size_t count = 0;
    for (char *rest = text, *line; count < room && (line = strsep(&rest, "\n"));) {
        char number[8], *name = modes[count].name;
        if (sscanf(line, " < POWER_MODEL ID=%7[0-9] NAME=%63[^ \t>]", number, name) == 2)
            modes[count++].id = strtol(number, NULL, 10);
        else if (sscanf(line, " < PM_CONFIG DEFAULT=%7[0-9]", number) == 1)
            *default_id = strtol(number, NULL, 10);
        else if (count > 0 && sscanf(line, " CPU_ONLINE CORE_%*[0-9] %1[0]", number) == 1)
            modes[count - 1].cpus_off++;
    }
    return count;
}

static const Mode *find_mode(const Mode *modes, size_t count, long id) {
    for (size_t i = 0; i < count; i++)
        if (modes[i].id == id)
            return &modes[i];
    return NULL;
}

static long present_id(void) {
    AUTO_FREE char *status = sysroot_read("/var/lib/nvpmodel/status");
    char id[8];
    return status && sscanf(status, "pmode:%7[0-9]", id) == 1 ? strtol(id, NULL, 10) : -1;
}

void power_mode_describe(Board *board) {
    Mode modes[64] = {{0}};
    long default_id = -1;
    size_t count = read_modes(modes, LENGTH(modes), &default_id);
    const Mode *present = find_mode(modes, count, present_id());
    const Mode *as_shipped = find_mode(modes, count, default_id);
    if (!present)
        return;
    const Mode *faster = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_faster(&modes[i], faster ? faster : present))
            faster = &modes[i];
    text_set(&board->power_mode, present->name);
    text_set(&board->faster_mode, faster ? faster->name : NULL);
    board->faster_mode_id = faster ? (int)faster->id : NONE;
    board->mode_is_low = faster && (!as_shipped || is_faster(as_shipped, present)) ? YES : NO;
    board->cpus_off_by_mode = present->cpus_off;
}
