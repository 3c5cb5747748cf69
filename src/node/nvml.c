#include "node/nvml.h"

#include "base/library.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* NVML's header is not part of every toolkit. These values are its stable interface. */
enum { SUCCESS = 0, TEMPERATURE_OF_GPU = 0, CLOCK_OF_MULTIPROCESSORS = 1 };
enum { POWER_CAP = 0x4, SOFTWARE_THERMAL = 0x20, HARDWARE_THERMAL = 0x40, POWER_BRAKE = 0x80 };

typedef struct {
    int (*start)(void);
    const char *(*explain)(int status);
    int (*find)(const char *uuid, void **device);
    int (*millijoules)(void *device, unsigned long long *count);
    int (*milliwatts)(void *device, unsigned *power);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*clock)(void *device, int kind, unsigned *mhz);
    int (*throttle_reasons)(void *device, unsigned long long *reasons);
} Calls;

static const LibrarySymbol symbols[] = {
    {"nvmlInit_v2", offsetof(Calls, start)},
    {"nvmlErrorString", offsetof(Calls, explain)},
    {"nvmlDeviceGetHandleByUUID", offsetof(Calls, find)},
    {"nvmlDeviceGetTotalEnergyConsumption", offsetof(Calls, millijoules)},
    {"nvmlDeviceGetPowerUsage", offsetof(Calls, milliwatts)},
    {"nvmlDeviceGetTemperature", offsetof(Calls, temperature)},
    {"nvmlDeviceGetClockInfo", offsetof(Calls, clock)},
    {"nvmlDeviceGetCurrentClocksThrottleReasons", offsetof(Calls, throttle_reasons)},
    {0},
};

static const Library library = {"NVML", "libnvidia-ml.so.1", "it comes with NVIDIA's driver",
                                symbols};

static Calls calls;

struct Nvml {
    size_t count;
    void *devices[];
};

/* Once, however many runs a sweep has. */
static bool start(Error *error) {
    static bool started;
    if (started)
        return true;
    if (!library_open(&library, &calls, error))
        return false;
    int status = calls.start();
    started = status == SUCCESS;
    return started || fail(error, "NVML does not start: %s", calls.explain(status));
}

Nvml *nvml_open(const json_t *uuids, Error *why_not) {
    if (!start(why_not))
        return NULL;
    Nvml *nvml = memory_zeroed(1, sizeof *nvml + json_array_size(uuids) * sizeof(void *));
    for (; nvml->count < json_array_size(uuids); nvml->count++) {
        const char *uuid = json_string_value(json_array_get(uuids, nvml->count));
        int status = calls.find(uuid, &nvml->devices[nvml->count]);
        if (status != SUCCESS) {
            error_set(why_not, "NVML cannot reach %s: %s", uuid, calls.explain(status));
            free(nvml);
            return NULL;
        }
    }
    return nvml;
}

/* Only `status` needs these, so a run's figures do not depend on them. */
static struct SurveyCalls {
    int (*count)(unsigned *count);
    int (*find)(unsigned index, void **device);
    int (*use)(void *device, unsigned percent_of_gpu_and_memory[2]);
} survey;

Nvml *nvml_open_all(Error *why_not) {
    static const LibrarySymbol more[] = {
        {"nvmlDeviceGetCount_v2", offsetof(struct SurveyCalls, count)},
        {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct SurveyCalls, find)},
        {"nvmlDeviceGetUtilizationRates", offsetof(struct SurveyCalls, use)},
        {0},
    };
    Library with_more = library;
    with_more.symbols = more;
    unsigned count = 0;
    if (!start(why_not) || !library_open(&with_more, &survey, why_not))
        return NULL;
    if (survey.count(&count) != SUCCESS || count == 0) {
        error_set(why_not, "NVML finds no GPU");
        return NULL;
    }
    Nvml *nvml = memory_zeroed(1, sizeof *nvml + count * sizeof(void *));
    for (unsigned i = 0; i < count; i++)
        nvml->count += survey.find(i, &nvml->devices[nvml->count]) == SUCCESS;
    return nvml;
}

double nvml_use(const Nvml *nvml) {
    double sum = 0;
    unsigned percent[2];
    for (size_t i = 0; i < nvml->count; i++)
        sum += survey.use(nvml->devices[i], percent) == SUCCESS ? percent[0] / 100.0 : NAN;
    return sum / (double)nvml->count;
}

void nvml_close(Nvml *nvml) {
    free(nvml);
}

double nvml_joules(const Nvml *nvml) {
    double sum = 0;
    unsigned long long count;
    for (size_t i = 0; i < nvml->count; i++)
        sum += calls.millijoules(nvml->devices[i], &count) == SUCCESS ? 1e-3 * (double)count : NAN;
    return sum;
}

double nvml_watts(const Nvml *nvml) {
    double sum = 0;
    unsigned power;
    for (size_t i = 0; i < nvml->count; i++)
        sum += calls.milliwatts(nvml->devices[i], &power) == SUCCESS ? 1e-3 * power : NAN;
    return sum;
}

void nvml_add_heat(const Nvml *nvml, Heat *heat) {
    for (size_t i = 0; i < nvml->count; i++) {
        unsigned value;
        unsigned long long reasons;
        if (calls.temperature(nvml->devices[i], TEMPERATURE_OF_GPU, &value) == SUCCESS)
            heat->gpu_celsius = fmaxf(heat->gpu_celsius, (float)value);
        if (calls.clock(nvml->devices[i], CLOCK_OF_MULTIPROCESSORS, &value) == SUCCESS)
            heat->gpu_mhz = fminf(heat->gpu_mhz, (float)value);
        if (calls.throttle_reasons(nvml->devices[i], &reasons) != SUCCESS)
            continue;
        if (reasons & (SOFTWARE_THERMAL | HARDWARE_THERMAL))
            heat->throttling |= THROTTLED_BY_HEAT;
        if (reasons & (POWER_CAP | POWER_BRAKE))
            heat->throttling |= THROTTLED_BY_POWER;
    }
}
