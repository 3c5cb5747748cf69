#include "agent/sampler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/board.h"
#include "node/hwmon.h"
#include "node/nvml.h"
#include "node/rails.h"
#include "node/trace.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { PERIOD_MILLISECONDS = 100, COUNTER_PERIOD_MILLISECONDS = 1000 };

/* A rail needs a few samples; a GPU's own figures move only about ten times a second. */
#define RAILS_LEAST_SECONDS 0.5
#define GPU_LEAST_SECONDS 1.0

struct Sampler {
    pthread_t thread;
    atomic_bool running, timed;
    int wake;                  /* an eventfd, written when `running` or `timed` turns false */
    json_t *uuids, *addresses; /* of NVIDIA's GPUs, and of others on the PCI bus */
    bool uses_gpu;
    Stretches stretches;
    int cpu;

    /* The thread's, until it is joined. */
    Board board;
    Rails *rails;
    Nvml *nvml;
    Hwmon *hwmon;
    bool counts_joules;
    Error why_none; /* empty where nobody would expect a sensor */
    HeatFiles *heat;
    Trace trace;
    struct {
        double at, watts, joules;
    } last;
};

static void open_gpu_sensors(Sampler *sampler) {
    const bool nvidia = json_array_size(sampler->uuids) > 0,
               others = json_array_size(sampler->addresses) > 0;
    if (nvidia && others)
        error_set(&sampler->why_none, "the sensors of NVIDIA's and of other GPUs are not added up");
    else if (nvidia)
        sampler->nvml = nvml_open(sampler->uuids, &sampler->why_none);
    else if (others)
        sampler->hwmon = hwmon_open(sampler->addresses, &sampler->why_none);
}

static void open_sensors(Sampler *sampler) {
    sampler->board = board_describe();
    bool is_jetson = sampler->board.model;
    Error why_none;
    sampler->rails = rails_open(is_jetson ? &sampler->why_none : &why_none);
    /* A GPU's energy says nothing about a run on the CPU. */
    if (!sampler->rails && !is_jetson && sampler->uses_gpu)
        open_gpu_sensors(sampler);
    sampler->counts_joules = sampler->nvml && !isnan(nvml_joules(sampler->nvml));
    sampler->heat = heat_open(sampler->cpu);
}

static double read_joules(Sampler *sampler, double now) {
    if (sampler->counts_joules)
        return nvml_joules(sampler->nvml);
    if (sampler->hwmon)
        return hwmon_joules(sampler->hwmon, now);
    double watts = sampler->rails  ? rails_watts(sampler->rails)
                   : sampler->nvml ? nvml_watts(sampler->nvml)
                                   : NAN;
    if (!isfinite(watts))
        return NAN;
    if (sampler->last.at > 0)
        sampler->last.joules += (now - sampler->last.at) * (watts + sampler->last.watts) / 2;
    sampler->last.at = now;
    sampler->last.watts = watts;
    return sampler->last.joules;
}

static void take_sample(Sampler *sampler) {
    Sample sample = {.at = clock_now()};
    sample.joules = read_joules(sampler, sample.at);
    sample.heat = heat_read(sampler->heat);
    if (sampler->nvml)
        nvml_add_heat(sampler->nvml, &sample.heat);
    if (sampler->hwmon)
        hwmon_add_heat(sampler->hwmon, &sample.heat);
    trace_add(&sampler->trace, sample);
}

/* NVML's calls are slow, and its counter misses nothing between two readings. So it is read often
 * only where timed work may begin, and at once when that ends. */
static void wait_for_next_sample(Sampler *sampler) {
    int period = sampler->counts_joules && sampler->timed ? COUNTER_PERIOD_MILLISECONDS
                                                          : PERIOD_MILLISECONDS;
    int thinned = PERIOD_MILLISECONDS << sampler->trace.halvings;
    eventfd_t unused;
    if (poll(&(struct pollfd){.fd = sampler->wake, .events = POLLIN}, 1,
             period > thinned ? period : thinned) > 0)
        eventfd_read(sampler->wake, &unused);
}

static void *keep_sampling(void *opaque) {
    Sampler *sampler = opaque;
    open_sensors(sampler);
    do {
        take_sample(sampler);
        wait_for_next_sample(sampler);
    } while (sampler->running);
    return NULL;
}

void sampler_set_timed(Sampler *sampler, bool timed) {
    if (sampler && atomic_exchange(&sampler->timed, timed) && !timed)
        eventfd_write(sampler->wake, 1);
}

static void stop_thread(Sampler *sampler) {
    if (!atomic_exchange(&sampler->running, false))
        return;
    eventfd_write(sampler->wake, 1);
    pthread_join(sampler->thread, NULL);
}

void sampler_free(Sampler *sampler) {
    if (!sampler)
        return;
    stop_thread(sampler);
    free(sampler->stretches.items);
    close(sampler->wake);
    json_decref(sampler->uuids);
    json_decref(sampler->addresses);
    schema_free(&board_schema, &sampler->board);
    rails_close(sampler->rails);
    nvml_close(sampler->nvml);
    hwmon_close(sampler->hwmon);
    heat_close(sampler->heat);
    trace_free(&sampler->trace);
    free(sampler);
}

Sampler *sampler_start(Seats seats) {
    Sampler *sampler = memory_zeroed(1, sizeof *sampler);
    const char *cpus = seats.count > 0 ? seats.items[0].cpus : NULL;
    sampler->cpu = cpus ? (int)strtol(cpus, NULL, 10) : 0;
    sampler->uuids = json_array();
    sampler->addresses = json_array();
    FOR_EACH (seat, seats) {
        sampler->uses_gpu = sampler->uses_gpu || seat->gpu != NONE;
        if (seat->gpu_uuid)
            json_append_once(sampler->uuids, seat->gpu_uuid);
        if (seat->gpu_pci)
            json_append_once(sampler->addresses, seat->gpu_pci);
    }
    sampler->wake = eventfd(0, EFD_CLOEXEC);
    sampler->running = true;
    if (sampler->wake >= 0 && pthread_create(&sampler->thread, NULL, keep_sampling, sampler) == 0)
        return sampler;
    sampler->running = false;
    sampler_free(sampler);
    return NULL;
}

static void describe_power(const Sampler *sampler, Sensors *sensors) {
    double least = sampler->rails ? RAILS_LEAST_SECONDS : GPU_LEAST_SECONDS;
    bool too_short;
    double watts = trace_watts(&sampler->trace, sampler->stretches, least, &too_short);
    const char *source = sampler->rails   ? rails_source(sampler->rails)
                         : sampler->nvml  ? "NVML, the GPU alone"
                         : sampler->hwmon ? "hwmon, the GPU alone"
                                          : NULL;
    sensors->watts = watts;
    text_set(&sensors->source, source);
    if (!source && *sampler->why_none.text)
        text_set(&sensors->why_no_watts, sampler->why_none.text);
    else if (source && too_short)
        sensors->least_seconds = least;
    else if (source && isnan(watts))
        text_set(&sensors->why_no_watts, "its power sensor gave no readings");
}

static void describe_heat(const Sampler *sampler, Sensors *sensors) {
    Heat heat = trace_heat(&sampler->trace, sampler->stretches, sampler->uses_gpu);
    sensors->cpu_celsius = round(10.0 * heat.cpu_celsius) / 10;
    sensors->gpu_celsius = round(10.0 * heat.gpu_celsius) / 10;
    sensors->cpu_mhz = roundf(heat.cpu_mhz);
    sensors->gpu_mhz = roundf(heat.gpu_mhz);
    sensors->over_current_events = isnan(heat.over_current) ? NONE : (int64_t)heat.over_current;
    text_set(&sensors->power_mode, sampler->board.power_mode);
    bool can_tell = heat.throttling || !isnan(heat.cpu_celsius) || !isnan(heat.gpu_celsius);
    sensors->throttled = heat.throttling ? YES : can_tell ? NO : UNKNOWN;
    sensors->throttled_by =
        heat.throttling & THROTTLED_BY_HEAT ? THROTTLED_BY_HEAT : heat.throttling;
}

static double end_of(Stretches stretches) {
    return stretches.count > 0 ? stretches.items[stretches.count - 1].to : 0;
}

void sampler_take_stretches(Sampler *sampler, Stretches stretches) {
    if (!sampler || end_of(stretches) <= end_of(sampler->stretches))
        return;
    sampler->stretches.count = 0;
    FOR_EACH (stretch, stretches)
        LIST_ADD(sampler->stretches, *stretch);
}

void sampler_finish(Sampler *sampler, Sensors *sensors) {
    if (!sampler)
        return;
    stop_thread(sampler);
    if (sampler->trace.samples[sampler->trace.count - 1].at < end_of(sampler->stretches))
        take_sample(sampler);
    describe_power(sampler, sensors);
    describe_heat(sampler, sensors);
    sensors->history = trace_history(&sampler->trace);
}
