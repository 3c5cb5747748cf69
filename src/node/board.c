#include "node/board.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/power_mode.h"
#include "node/sysroot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Carrier boards have model names of their own, so the chip is what marks a Jetson. */
static const struct {
    const char *compatible, *name;
} chips[] = {
    {"tegra210", "Tegra X1"}, {"tegra186", "Tegra X2"}, {"tegra194", "Xavier"},
    {"tegra23", "Orin"},      {"tegra264", "Thor"},
};

static const struct {
    int l4t;
    const char *name;
} jetpacks[] = {{32, "4"}, {34, "5"}, {35, "5"}, {36, "6"}, {38, "7"}, {39, "7"}};

static const char *find_chip(void) {
    AUTO_FREE char *compatible = sysroot_read("/proc/device-tree/compatible");
    for (size_t i = 0; compatible && i < LENGTH(chips); i++)
        if (strstr(compatible, chips[i].compatible))
            return chips[i].name;
    return NULL;
}

static char *l4t_from_release_file(void) {
    AUTO_FREE char *text = sysroot_read("/etc/nv_tegra_release");
    char major[8], rest[16];
    if (!text || sscanf(text, "# R%7[0-9] (%*[^)]), REVISION: %15[0-9.]", major, rest) != 2)
        return NULL;
    return text_format("%s.%s", major, rest);
}

static char *l4t_from_package(void) {
    AUTO_FREE char *packages = sysroot_read("/var/lib/dpkg/status");
    const char *entry = packages ? strstr(packages, "Package: nvidia-l4t-core\n") : NULL;
    const char *line = entry ? strstr(entry, "\nVersion:") : NULL;
    char version[24];
    return line && sscanf(line, " Version: %23[0-9.]", version) == 1 ? text_copy(version) : NULL;
}

static const char *jetpack_of(const char *l4t) {
    for (size_t i = 0; l4t && i < LENGTH(jetpacks); i++)
        if (strtol(l4t, NULL, 10) == jetpacks[i].l4t)
            return jetpacks[i].name;
    return NULL;
}

static bool read_cpus(const char *path, hwloc_bitmap_t cpus) {
    AUTO_FREE char *list = sysroot_read(path);
    return list && hwloc_bitmap_list_sscanf(cpus, list) == 0;
}

/* The kernel's own "offline" list also has CPUs that the module was never fitted with. */
static char *offline_cpus(void) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), online = hwloc_bitmap_alloc();
    char *list = NULL;
    if (read_cpus("/sys/devices/system/cpu/present", cpus) &&
        read_cpus("/sys/devices/system/cpu/online", online)) {
        hwloc_bitmap_andnot(cpus, cpus, online);
        if (!hwloc_bitmap_iszero(cpus))
            list = cpus_to_text(cpus);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(online);
    return list;
}

Board board_describe(void) {
    Board board;
    schema_init(&board_schema, &board);
    const char *chip = find_chip();
    AUTO_FREE char *l4t = l4t_from_release_file();
    /* Docker hides the device tree, which leaves the release file. */
    if (!chip && !l4t)
        return board;
    if (!l4t)
        l4t = l4t_from_package();
    AUTO_FREE char *model = sysroot_read("/proc/device-tree/model");
    text_set(&board.model, model ? model : "Jetson");
    text_set(&board.chip, chip);
    text_set(&board.l4t, l4t);
    text_set(&board.jetpack, jetpack_of(l4t));
    board.offline_cpus = offline_cpus();
    power_mode_describe(&board);
    return board;
}
