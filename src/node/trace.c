#include "node/trace.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 1 << 17, LEAST_HISTORY_VALUES = 4, MOST_HISTORY_VALUES = 100 };
#define LEAST_HISTORY_STEP 0.5

/* Not every kernel says that it throttles: a clock that sags this far at such heat shows it too.
 * But below a chip's own limit, where that is known, it is only a governor that saw the load pause.
 */
#define HOT_CELSIUS 85
#define SAGGED 0.9

/* Twice what one owner's Orin counts when it is idle. Less time than this gives no rate. */
#define BRAKING_EVENTS_A_SECOND 56
#define LEAST_BRAKING_SECONDS 0.5

static void thin_out(Trace *trace) {
    trace->count /= 2;
    trace->halvings++;
    for (size_t i = 0; i < trace->count; i++) {
        Heat dropped = trace->samples[2 * i + 1].heat, *kept = &trace->samples[i].heat;
        trace->samples[i] = trace->samples[2 * i];
        kept->cpu_celsius = fmaxf(kept->cpu_celsius, dropped.cpu_celsius);
        kept->gpu_celsius = fmaxf(kept->gpu_celsius, dropped.gpu_celsius);
        kept->throttling |= dropped.throttling;
    }
}

void trace_add(Trace *trace, Sample sample) {
    if (trace->count == MOST_SAMPLES)
        thin_out(trace);
    if (trace->count == trace->room) {
        trace->room = trace->room ? 2 * trace->room : 64;
        trace->samples = memory_resize(trace->samples, trace->room, sizeof sample);
    }
    trace->samples[trace->count++] = sample;
}

void trace_free(Trace *trace) {
    free(trace->samples);
    *trace = (Trace){0};
}

double trace_watts(const Trace *trace, Stretches stretches, double least_seconds, bool *too_short) {
    double wanted = 0, covered = 0, joules = 0;
    const Sample *before = NULL;
    size_t next = 0;
    FOR_EACH (stretch, stretches) {
        double from = stretch->from, to = stretch->to;
        if (to - from < least_seconds)
            continue;
        wanted += to - from;
        for (; next < trace->count; next++) {
            const Sample *after = &trace->samples[next];
            if (isnan(after->joules))
                continue;
            double overlap = before ? fmin(after->at, to) - fmax(before->at, from) : 0;
            if (before && overlap > 0) {
                covered += overlap;
                joules += (after->joules - before->joules) * overlap / (after->at - before->at);
            }
            if (after->at > to)
                break; /* this interval may reach into the next stretch too */
            before = after;
        }
    }
    *too_short = wanted == 0;
    return covered > wanted / 2 && joules > 0 ? joules / covered : NAN;
}

typedef struct {
    double sum, count, peak;
} Clock;

/* True if it has sagged. */
static bool add_clock(Clock *clock, float mhz) {
    if (isnan(mhz))
        return false;
    *clock = (Clock){clock->sum + mhz, clock->count + 1, fmax(clock->peak, mhz)};
    return mhz < SAGGED * clock->peak;
}

static float mean_of(Clock clock) {
    return clock.count > 0 ? (float)(clock.sum / clock.count) : NAN;
}

static bool is_hot(const Heat *heat) {
    return fmaxf(heat->cpu_celsius, heat->gpu_celsius) >=
           (heat->slows_at_celsius > 0 ? heat->slows_at_celsius : HOT_CELSIUS);
}

/* Between the samples whose interval touches a stretch, so that a short stretch has one too. */
static void add_over_current(const Trace *trace, Stretches stretches, Heat *whole) {
    double events = 0, seconds = 0;
    int next = 0;
    for (size_t i = 1; i < trace->count; i++) {
        const Sample *before = &trace->samples[i - 1], *after = &trace->samples[i];
        const double more = after->heat.over_current - before->heat.over_current;
        while (next < stretches.count && stretches.items[next].to < before->at)
            next++;
        if (more >= 0 && next < stretches.count && stretches.items[next].from <= after->at)
            events += more, seconds += after->at - before->at;
    }
    whole->over_current = seconds > 0 ? events : NAN;
    if (events > BRAKING_EVENTS_A_SECOND * fmax(seconds, LEAST_BRAKING_SECONDS))
        whole->throttling |= THROTTLED_BY_POWER;
}

/* With `stretches` NULL, all samples. Returns how many it took. */
static size_t summarise(const Trace *trace, const Stretches *stretches, bool uses_gpu,
                        Heat *whole) {
    *whole = (Heat){.cpu_celsius = NAN, .gpu_celsius = NAN};
    Clock cpu = {0}, gpu = {0};
    size_t taken = 0;
    int next = 0;
    for (size_t i = 0; i < trace->count; i++) {
        const Sample *sample = &trace->samples[i];
        while (stretches && next < stretches->count && stretches->items[next].to < sample->at)
            next++;
        if (stretches && (next == stretches->count || sample->at < stretches->items[next].from))
            continue;
        const Heat *heat = &sample->heat;
        taken++;
        whole->cpu_celsius = fmaxf(whole->cpu_celsius, heat->cpu_celsius);
        whole->gpu_celsius = fmaxf(whole->gpu_celsius, heat->gpu_celsius);
        whole->throttling |= heat->throttling;
        bool cpu_sagged = add_clock(&cpu, heat->cpu_mhz);
        bool gpu_sagged = add_clock(&gpu, heat->gpu_mhz) && uses_gpu;
        if (stretches && (cpu_sagged || gpu_sagged) && is_hot(heat))
            whole->throttling |= THROTTLED_BY_HEAT;
    }
    whole->cpu_mhz = mean_of(cpu);
    whole->gpu_mhz = mean_of(gpu);
    return taken;
}

Heat trace_heat(const Trace *trace, Stretches stretches, bool uses_gpu) {
    Heat heat;
    if (summarise(trace, &stretches, uses_gpu, &heat) == 0)
        summarise(trace, NULL, uses_gpu, &heat);
    add_over_current(trace, stretches, &heat);
    return heat;
}

static double rounded(double value) {
    return round(100 * value) / 100;
}

/* A sensor that fails for a while keeps its last value, or takes its next. */
static void add_reading(Reals *readings, int place, double value) {
    if (isnan(value) && readings->count > 0)
        value = readings->items[readings->count - 1];
    while (!isnan(value) && readings->count <= place)
        LIST_ADD(*readings, rounded(value));
}

History trace_history(const Trace *trace) {
    const double start = trace->count ? trace->samples[0].at : 0;
    const double length = trace->count ? trace->samples[trace->count - 1].at - start : 0;
    const int count = (int)fmin(length / LEAST_HISTORY_STEP, MOST_HISTORY_VALUES);
    History history = {.step = rounded(length / count)};
    size_t next = 0;
    for (int place = 0; count >= LEAST_HISTORY_VALUES && place < count; place++) {
        Stretch part = {start + place * length / count, start + (place + 1) * length / count};
        double celsius = NAN;
        for (; next < trace->count && trace->samples[next].at <= part.to; next++)
            celsius = fmax(celsius, fmaxf(trace->samples[next].heat.cpu_celsius,
                                          trace->samples[next].heat.gpu_celsius));
        bool unused;
        add_reading(&history.watts, place,
                    trace_watts(trace, (Stretches){.items = &part, .count = 1}, 0, &unused));
        add_reading(&history.celsius, place, celsius);
    }
    history.step = history.watts.items || history.celsius.items ? history.step : NAN;
    return history;
}
