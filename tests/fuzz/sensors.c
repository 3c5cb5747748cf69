/* The system's files about sensors and the board: a paragraph for each of `files`, in order. */
#include "fuzz.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/board.h"
#include "node/hwmon.h"
#include "node/rails.h"

#include <stdlib.h>
#include <string.h>

#define GPU "root/sys/bus/pci/devices/0000:03:00.0/hwmon/hwmon0/"
#define RAIL "root/sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/"
#define ZONE "root/sys/class/thermal/thermal_zone0/"

static const char *const files[] = {
    GPU "energy1_input",
    GPU "power1_average",
    GPU "temp1_input",
    GPU "freq1_input",
    RAIL "in1_label",
    RAIL "in1_input",
    RAIL "curr1_input",
    ZONE "type",
    ZONE "temp",
    ZONE "trip_point_0_type",
    ZONE "trip_point_0_temp",
    "root/etc/nv_tegra_release",
    "root/etc/nvpmodel.conf",
    "root/var/lib/nvpmodel/status",
    "root/proc/device-tree/model",
};

static void write_files(const char *bytes, size_t size) {
    const char *end = bytes + size;
    for (size_t i = 0; i < LENGTH(files); i++) {
        AUTO_FREE char *folder = path_folder(files[i]);
        Error error;
        REQUIRE(path_exists(folder) || folder_make(folder, &error));
        const char *gap = memmem(bytes, (size_t)(end - bytes), "\n\n", 2);
        fuzz_write(files[i], bytes, (size_t)((gap ? gap : end) - bytes));
        bytes = gap ? gap + 2 : end;
    }
}

static bool read_gpu(Heat *heat) {
    json_auto_t *addresses = json_pack("[s]", "0000:03:00.0");
    Error error = {""};
    Hwmon *hwmon = hwmon_open(addresses, &error);
    REQUIRE(hwmon || *error.text);
    if (!hwmon)
        return false;
    REQUIRE(hwmon_joules(hwmon, 1) == 0);
    const double joules = hwmon_joules(hwmon, 2);
    REQUIRE(isfinite(joules) && joules >= 0);
    hwmon_add_heat(hwmon, heat);
    hwmon_close(hwmon);
    return true;
}

static bool read_rails(void) {
    Error error = {""};
    Rails *rails = rails_open(&error);
    REQUIRE(rails || *error.text);
    const bool works = rails && isfinite(rails_watts(rails));
    rails_close(rails);
    return works;
}

/* The launcher must be able to read it. */
static void send(const Schema *schema, const void *value, void *again) {
    json_auto_t *json = schema_save(schema, value);
    AUTO_FREE char *line = json_dumps(json, 0);
    Error error;
    REQUIRE(line && schema_load(schema, again, json, &error));
    schema_free(schema, again);
}

bool fuzz_sensors(const char *bytes, size_t size) {
    write_files(bytes, size);
    setenv("CLUSTERRUN_SYSROOT", "root", true);
    HeatFiles *heat_files = heat_open(0);
    Heat heat = heat_read(heat_files);
    heat_close(heat_files);
    const bool has_gpu = read_gpu(&heat), has_rails = read_rails();
    Sensors sensors;
    schema_init(&sensors_schema, &sensors);
    sensors.cpu_celsius = heat.cpu_celsius;
    sensors.gpu_celsius = heat.gpu_celsius;
    sensors.gpu_mhz = heat.gpu_mhz;
    send(&sensors_schema, &sensors, &(Sensors){0});
    schema_free(&sensors_schema, &sensors);
    Board board = board_describe();
    send(&board_schema, &board, &(Board){0});
    schema_free(&board_schema, &board);
    unsetenv("CLUSTERRUN_SYSROOT");
    return has_gpu || has_rails;
}
