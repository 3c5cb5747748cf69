#include "node/status.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/board.h"
#include "node/memory.h"
#include "node/nvml.h"
#include "node/rails.h"
#include "node/sysroot.h"

static const Field fields[] = {
    {FIELD(NodeStatus, host)},
    {FIELD(NodeStatus, error)},
    {FIELD(NodeStatus, load)},
    {FIELD(NodeStatus, cores)},
    {FIELD(NodeStatus, memory)},
    {FIELD(NodeStatus, memory_available)},
    {FIELD(NodeStatus, gpu_use)},
    {FIELD(NodeStatus, cpu_celsius)},
    {FIELD(NodeStatus, gpu_celsius)},
    {FIELD(NodeStatus, watts)},
    {FIELD(NodeStatus, power_mode)},
    {LIST_OF(NodeStatus, jobs, claim_schema), .if_unset = AS_EMPTY},
    {0},
};
const Schema node_status_schema = {sizeof(NodeStatus), .fields = fields};

/* A Jetson's driver counts in thousandths, in a place that depends on the release; AMD's in
 * percent. */
static double gpu_use_in_files(void) {
    static const struct {
        const char *pattern;
        double full;
    } places[] = {{"/sys/devices/gpu.0/load", 1000},
                  {"/sys/devices/platform/gpu.0/load", 1000},
                  {"/sys/class/devfreq/*.g[pva][u1]*/device/load", 1000},
                  {"/sys/class/drm/card*/device/gpu_busy_percent", 100}};
    double use = NAN;
    for (size_t i = 0; i < LENGTH(places) && isnan(use); i++) {
        glob_t found = sysroot_glob(places[i].pattern);
        double sum = 0;
        for (size_t j = 0; j < found.gl_pathc; j++)
            sum += sysroot_number(found.gl_pathv[j]);
        use = found.gl_pathc ? sum / (double)found.gl_pathc / places[i].full : NAN;
        globfree(&found);
    }
    return use;
}

void node_status_read(NodeStatus *status) {
    Error unused;
    status->load = sysroot_number("/proc/loadavg");
    status->memory = 1024 * sysroot_labelled_number("/proc/meminfo", "MemTotal:");
    status->memory_available = node_memory_available();
    Board board = board_describe();
    text_set(&status->power_mode, board.power_mode);
    Rails *rails = rails_open(&unused);
    Nvml *nvml = board.model ? NULL : nvml_open_all(&unused);
    HeatFiles *files = heat_open(0);
    Heat heat = heat_read(files);
    if (nvml)
        nvml_add_heat(nvml, &heat);
    status->cpu_celsius = round(10.0 * heat.cpu_celsius) / 10;
    status->gpu_celsius = round(10.0 * heat.gpu_celsius) / 10;
    status->watts = rails ? rails_watts(rails) : nvml ? nvml_watts(nvml) : NAN;
    status->gpu_use = nvml ? nvml_use(nvml) : gpu_use_in_files();
    heat_close(files);
    nvml_close(nvml);
    rails_close(rails);
    schema_free(&board_schema, &board);
    claims_take(&(ClaimFile){0}, &(Claim){0}, false, &status->jobs);
}
