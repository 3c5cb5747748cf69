#include "node/hwmon.h"

#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <math.h>
#include <stdlib.h>

/* In millionths of a watt or a joule. A GPU has the first that it can read. */
static const struct {
    const char *name;
    bool counts_joules;
} meters[] = {{"energy1_input", true}, {"power1_average", false}, {"power1_input", false}};

typedef struct {
    char *folder, *meter;
    bool counts_joules;
    double last_at, last; /* its latest reading */
} Sensor;

struct Hwmon {
    LIST(Sensor) sensors;
    double joules;
};

static bool add_sensor(Hwmon *hwmon, const char *address) {
    for (size_t i = 0; i < LENGTH(meters); i++) {
        AUTO_FREE char *pattern =
            text_format("/sys/bus/pci/devices/%s/hwmon/hwmon*/%s", address, meters[i].name);
        glob_t found = sysroot_glob(pattern);
        const char *path = found.gl_pathc > 0 ? found.gl_pathv[0] : NULL;
        const bool works = path && isfinite(sysroot_number(path));
        if (works)
            LIST_ADD(hwmon->sensors, ((Sensor){path_folder(path), text_copy(path),
                                               meters[i].counts_joules, NAN, NAN}));
        globfree(&found);
        if (works)
            return true;
    }
    return false;
}

Hwmon *hwmon_open(const json_t *addresses, Error *why_not) {
    Hwmon *hwmon = memory_zeroed(1, sizeof *hwmon);
    for (size_t i = 0; i < json_array_size(addresses); i++) {
        if (add_sensor(hwmon, json_string_value(json_array_get(addresses, i))))
            continue;
        error_set(why_not, "its GPU has no power sensor that can be read (hwmon)");
        hwmon_close(hwmon);
        return NULL;
    }
    return hwmon;
}

void hwmon_close(Hwmon *hwmon) {
    if (!hwmon)
        return;
    FOR_EACH (sensor, hwmon->sensors) {
        free(sensor->folder);
        free(sensor->meter);
    }
    free(hwmon->sensors.items);
    free(hwmon);
}

double hwmon_joules(Hwmon *hwmon, double now) {
    bool all_read = true;
    FOR_EACH (sensor, hwmon->sensors) {
        const double reading = 1e-6 * sysroot_number(sensor->meter);
        all_read = all_read && isfinite(reading);
        if (!isfinite(reading))
            continue;
        /* fmax() passes over the first reading's NAN, and a counter that has started again. */
        hwmon->joules +=
            fmax(sensor->counts_joules ? reading - sensor->last
                                       : (now - sensor->last_at) * (reading + sensor->last) / 2,
                 0);
        sensor->last_at = now;
        sensor->last = reading;
    }
    return all_read ? hwmon->joules : NAN;
}

static float read_beside(const Sensor *sensor, const char *name, double scale) {
    AUTO_FREE char *path = text_format("%s/%s", sensor->folder, name);
    return (float)(scale * sysroot_number(path));
}

void hwmon_add_heat(const Hwmon *hwmon, Heat *heat) {
    FOR_EACH (sensor, hwmon->sensors) {
        heat->gpu_celsius = fmaxf(heat->gpu_celsius, read_beside(sensor, "temp1_input", 1e-3));
        heat->gpu_mhz = fminf(heat->gpu_mhz, read_beside(sensor, "freq1_input", 1e-6));
    }
}
