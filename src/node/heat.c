#include "node/heat.h"

#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Trip points below this only warn of a hot case. */
enum { LEAST_THROTTLING_CELSIUS = 80 };
/* For an Orin whose trip points cannot be read. */
enum { ORIN_SLOWS_AT_CELSIUS = 99 };

typedef struct {
    char *file;
    bool is_gpu;
    double limit; /* see passive_limit() */
} Zone;

struct HeatFiles {
    LIST(Zone) zones;
    LIST(char *) cooling_states; /* of the cooling devices that lower a clock */
    LIST(char *) over_current_counts;
    char *cpu_clock, *gpu_clock;
    double slows_at_celsius;
};

/* Names vary in case and form: CPU-therm, BCPU-therm, gpu-thermal. */
static bool mentions(const char *name, const char *words) {
    AUTO_FREE char *list = text_copy(words);
    for (char *rest = list, *word; name && (word = strsep(&rest, " "));)
        if (strcasestr(name, word))
            return true;
    return false;
}

/* The temperature at which the kernel starts to lower clocks, or NAN. */
static double passive_limit(const char *zone) {
    double limit = NAN;
    for (int trip = 0;; trip++) {
        AUTO_FREE char *type_path = text_format("%s/trip_point_%d_type", zone, trip);
        AUTO_FREE char *type = sysroot_read(type_path);
        if (!type)
            return limit;
        AUTO_FREE char *path = text_format("%s/trip_point_%d_temp", zone, trip);
        double celsius = sysroot_number(path) / 1000;
        if (text_equal(type, "passive") && celsius >= LEAST_THROTTLING_CELSIUS)
            limit = fmin(limit, celsius);
    }
}

static void find_thermal_files(HeatFiles *files) {
    glob_t found = sysroot_glob("/sys/class/thermal/*/type");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *type = sysroot_read(found.gl_pathv[i]);
        AUTO_FREE char *folder = path_folder(found.gl_pathv[i]);
        bool is_zone = text_starts_with(path_name(folder), "thermal_zone");
        if (is_zone && mentions(type, "cpu gpu x86_pkg"))
            LIST_ADD(files->zones, (Zone){text_format("%s/temp", folder), mentions(type, "gpu"),
                                          passive_limit(folder)});
        else if (!is_zone && mentions(type, "cpufreq devfreq balanced"))
            LIST_ADD(files->cooling_states, text_format("%s/cur_state", folder));
    }
    globfree(&found);
}

/* Orin and Thor brake in hardware when they draw too much, and these counters are the only trace.
 */
static void find_over_current_counts(HeatFiles *files) {
    glob_t found = sysroot_glob("/sys/class/hwmon/hwmon*/oc[1-9]_event_cnt");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *folder = path_folder(found.gl_pathv[i]);
        AUTO_FREE char *name_path = text_format("%s/name", folder), *name = sysroot_read(name_path);
        AUTO_FREE char *brakes =
            text_format("%s/%.3s_throt_en", folder, path_name(found.gl_pathv[i]));
        if (text_equal(name, "soctherm_oc") && sysroot_number(brakes) != 0)
            LIST_ADD(files->over_current_counts, text_copy(found.gl_pathv[i]));
    }
    globfree(&found);
}

static double find_slowdown(const HeatFiles *files) {
    double celsius = NAN;
    FOR_EACH (zone, files->zones)
        celsius = fmin(celsius, zone->limit);
    if (!isnan(celsius))
        return celsius;
    AUTO_FREE char *compatible = sysroot_read("/proc/device-tree/compatible");
    return mentions(compatible, "tegra23") ? ORIN_SLOWS_AT_CELSIUS : 0;
}

static char *find_gpu_clock(void) {
    glob_t found = sysroot_glob("/sys/class/devfreq/*");
    char *path = NULL;
    for (size_t i = 0; !path && i < found.gl_pathc; i++)
        if (mentions(path_name(found.gl_pathv[i]), ".gpu .gp10b .gv11b .ga10b gpu-gpc"))
            path = text_format("%s/cur_freq", found.gl_pathv[i]);
    globfree(&found);
    return path;
}

HeatFiles *heat_open(int cpu) {
    HeatFiles *files = memory_zeroed(1, sizeof *files);
    *files = (HeatFiles){
        .cpu_clock = text_format("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu),
        .gpu_clock = find_gpu_clock(),
    };
    find_thermal_files(files);
    find_over_current_counts(files);
    files->slows_at_celsius = find_slowdown(files);
    return files;
}

void heat_close(HeatFiles *files) {
    if (!files)
        return;
    FOR_EACH (zone, files->zones)
        free(zone->file);
    FOR_EACH (state, files->cooling_states)
        free(*state);
    FOR_EACH (count, files->over_current_counts)
        free(*count);
    free(files->over_current_counts.items);
    free(files->zones.items);
    free(files->cooling_states.items);
    free(files->cpu_clock);
    free(files->gpu_clock);
    free(files);
}

Heat heat_read(const HeatFiles *files) {
    Heat heat = {
        .cpu_celsius = NAN,
        .gpu_celsius = NAN,
        .cpu_mhz = (float)(sysroot_number(files->cpu_clock) / 1e3),
        .gpu_mhz = files->gpu_clock ? (float)(sysroot_number(files->gpu_clock) / 1e6) : NAN,
        .slows_at_celsius = (float)files->slows_at_celsius,
        .over_current = files->over_current_counts.count > 0 ? 0 : NAN,
    };
    FOR_EACH (count, files->over_current_counts)
        heat.over_current += sysroot_number(*count);
    FOR_EACH (zone, files->zones) {
        float celsius = (float)(sysroot_number(zone->file) / 1000);
        float *hottest = zone->is_gpu ? &heat.gpu_celsius : &heat.cpu_celsius;
        if (celsius > -100) /* a unit that is powered down reads -256 */
            *hottest = fmaxf(*hottest, celsius);
        if (celsius >= zone->limit)
            heat.throttling |= THROTTLED_BY_HEAT;
    }
    FOR_EACH (state, files->cooling_states)
        if (sysroot_number(*state) > 0)
            heat.throttling |= THROTTLED_BY_HEAT;
    return heat;
}
