/* The system's files about sensors, the board, memory and Open MPI: a paragraph for each of
 * `files`, in order. */
#include "fuzz.h"

#include "node/board.h"
#include "node/hwmon.h"
#include "node/mpi_settings.h"
#include "node/rails.h"
#include "node/status.h"

#include <stdlib.h>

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
    "root/proc/loadavg",
    "root/proc/meminfo",
    "root/proc/self/cgroup",
    "root/sys/fs/cgroup/job/memory.max",
    "root/sys/fs/cgroup/job/memory.current",
    "root/sys/devices/gpu.0/load",
    ".openmpi/mca-params.conf",
};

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

static void read_status(void) {
    NodeStatus status;
    schema_init(&node_status_schema, &status);
    node_status_read(&status);
    REQUIRE(status.memory_available >= 0);
    fuzz_send(&node_status_schema, &status, &(NodeStatus){0});
    schema_free(&node_status_schema, &status);
}

static void read_mpi_settings(void) {
    MpiSettings settings = mpi_settings_read(NULL);
    FOR_EACH (setting, settings)
        fuzz_send(&mpi_setting_schema, setting, &(MpiSetting){0});
    LIST_FREE(mpi_setting_schema, settings);
}

bool fuzz_sensors(const char *bytes, size_t size) {
    fuzz_write_paragraphs(files, LENGTH(files), bytes, size);
    setenv("CLUSTERRUN_LOCKS", "locks", true);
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
    fuzz_send(&sensors_schema, &sensors, &(Sensors){0});
    schema_free(&sensors_schema, &sensors);
    Board board = board_describe();
    fuzz_send(&board_schema, &board, &(Board){0});
    schema_free(&board_schema, &board);
    read_status();
    read_mpi_settings();
    unsetenv("CLUSTERRUN_SYSROOT");
    return has_gpu || has_rails;
}
