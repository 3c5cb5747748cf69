#include "result/run.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

Run run_create(Settings settings) {
    Run run;
    schema_init(&run_schema, &run);
    run.settings = settings;
    run.status = STATUS_QUEUED;
    return run;
}

Run run_copy(const Run *run) {
    Run copy;
    schema_copy(&run_schema, &copy, run);
    return copy;
}

void run_free(Run *run) {
    schema_free(&run_schema, run);
}

Settings run_stated_settings(const Run *run) {
    Settings settings = settings_copy(&run->settings);
    const char *name;
    json_t *value;
    json_object_foreach (run->for_one_rank, name, value)
        if (key_find(settings_own_keys(&settings), name))
            settings_set(&settings, settings_key(&settings, name), json_incref(value));
    return settings;
}

json_t *run_workload_fields(const Run *run) {
    json_t *own = run->stored.unknown ? json_copy(run->stored.unknown) : json_object();
    for (const Field *field = run_schema.fields; field->type != FIELD_STORED; field++)
        json_object_del(own, field->name);
    return own;
}

const json_t *run_workload_field(const Run *run, const char *name) {
    return name ? json_object_get(run->stored.unknown, name) : NULL;
}

bool run_is_finished(const Run *run) {
    return run->status == STATUS_OK || run->status == STATUS_WRONG;
}

bool run_is_external(const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    return workload && workload->program;
}

bool run_is_mixed(const Run *run) {
    json_auto_t *precision = settings_value(&run->settings, PRECISION_KEY);
    return text_equal(json_string_value(precision), "mixed");
}

ProgramOptions run_program_options(const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    return workload && workload->program ? workload->program->options(&run->settings)
                                         : (ProgramOptions){0};
}

void run_end(Run *run, Status status, const char *reason) {
    run->status = status;
    text_set(&run->reason, reason);
}

static void remark(json_t *list, const char *format, va_list arguments) {
    Error text;
    vsnprintf(text.text, sizeof text.text, format, arguments);
    json_append_once(list, text.text);
}

void run_note(Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark(run->notes, format, arguments);
    va_end(arguments);
}

void run_warn(Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark(run->warnings, format, arguments);
    va_end(arguments);
}

void run_fall_back_to_turns(Run *run, const char *why) {
    run->settings.sharing = SHARING_TIMESLICE;
    run_warn(run, "ranks take turns on their GPU, since %s", why);
}

bool run_needs_measuring(const Run *run) {
    return run->settings.balance == BALANCE_MEASURED && run->ranks.count > 1 && !run->shares_fixed;
}

void run_fix_shares(Run *run, const double *shares) {
    double on_cpus = 0;
    FOR_EACH (seat, run->ranks) {
        seat->share = shares ? *shares++ : seat->share;
        on_cpus += seat->gpu == NONE ? seat->share : 0;
        if (seat->share >= seat->most_share)
            run_note(run, "memory limits the shares on %s", seat->host);
    }
    run->shares_fixed = true;
    if (on_cpus == 0 && run_gpu_rank_count(run) < run->ranks.count)
        run_note(run, "hybrid left the CPU ranks idle, since they would gain less than 5%%");
}

static void take_report(Run *run, Seat *seat, const RankReport *report) {
    text_set(&seat->cpus, report->cpus);
    if (report->gpu_uuid)
        text_set(&seat->gpu_uuid, report->gpu_uuid);
    seat->idle = report->idle;
    seat->seconds = report->seconds;
    seat->seconds.stored = (Stored){0}; /* the report's own */
    run->phases.setup = fmax(run->phases.setup, report->seconds.setup);
    run->phases.check = fmax(run->phases.check, report->check_seconds);
    for (size_t i = 0; i < json_array_size(report->warnings); i++)
        run_warn(run, "%s", json_string_value(json_array_get(report->warnings, i)));
    if (report->wrong && !run->reason) {
        AUTO_FREE char *reason =
            text_format("rank %d on %s: %s", seat->rank, seat->host, report->wrong);
        run_end(run, STATUS_WRONG, reason);
    }
    if (report->outside_mps && run->settings.sharing == SHARING_MPS)
        run_fall_back_to_turns(run, "they did not reach the MPS server");
}

/* The workload's fields are stored beside ours, so they cannot have our names. */
static void take_extra(Run *run, const json_t *extra) {
    json_t *own = extra ? json_copy((json_t *)extra) : NULL;
    for (const Field *field = run_schema.fields; field->name; field++)
        if (field->type != FIELD_STORED && json_object_del(own, field->name) == 0)
            run_warn(run, "the workload's field '%s' is left out, since runs have one of that name",
                     field->name);
    json_decref(run->stored.unknown);
    run->stored.unknown = own;
}

Times run_summarise_times(Reals samples) {
    int count = samples.count;
    AUTO_FREE double *times = reals_sorted(samples);
    Times summary = {.median = reals_median(samples), .min = times[0], .max = times[count - 1]};
    reals_add(&summary.samples, samples.items, count);
    return summary;
}

static void set_rate(Rate *rate, double value, const char *unit) {
    rate->value = value > 0 ? value : NAN;
    text_set(&rate->unit, unit);
}

void run_complete(Run *run, RankReports reports) {
    const RankReport *first = reports.items;
    if (reports.count != run->ranks.count || !first || first->samples.count == 0) {
        run_end(run, STATUS_FAILED, "the ranks' reports are incomplete");
        return;
    }
    run_end(run, STATUS_OK, NULL);
    for (int rank = 0; rank < reports.count; rank++)
        take_report(run, &run->ranks.items[rank], &reports.items[rank]);
    const Workload *workload = settings_workload(&run->settings);
    const double whole = workload->work ? workload->work(&run->settings) : first->work;
    const double work = whole * (1 - fmax(first->skipped_work, 0));
    run->work = work > 0 ? work : NAN;
    run->verified = run->reason ? NO : YES;
    text_set(&run->check_remark, run->reason ? NULL : first->check_remark);
    run->answer = json_incref(first->answer);
    schema_copy(&metrics_schema, &run->metrics, &first->metrics);
    if (first->series) {
        run->series = json_incref(first->series);
        run->series_axes = json_incref(first->series_axes);
    }
    run->seconds = run_summarise_times(first->samples);
    if (workload->rate_unit)
        set_rate(&run->rate, work / run->seconds.median, workload->rate_unit);
    if (first->bytes > 0)
        set_rate(&run->bandwidth, first->bytes / run->seconds.median / 1e9, "GB/s");
    run_record_traffic(run, reports);
    take_extra(run, first->extra);
}

void run_take_measurements(Run *run, Measurements *measurements) {
    run->metrics = measurements->metrics;
    measurements->metrics = (Metrics){0};
    run->series = measurements_series(measurements);
    run->series_axes = json_incref(measurements->axes);
    const Metric *rate = metrics_find(run->metrics, RATE_METRIC);
    if (rate && rate->unit)
        set_rate(&run->rate, rate->median, rate->unit);
}

double sensors_celsius(const Sensors *node) {
    return node ? fmax(node->cpu_celsius, node->gpu_celsius) : NAN;
}

const Sensors *run_hottest_node(const Run *run) {
    const Sensors *hottest = NULL;
    FOR_EACH (node, run->sensors)
        if (sensors_celsius(node) > (hottest ? sensors_celsius(hottest) : -INFINITY))
            hottest = node;
    return hottest;
}

int run_gpu_count(const Run *run) {
    json_auto_t *gpus = json_object();
    FOR_EACH (seat, run->ranks) {
        const char *uuid = seat->gpu_uuid ? seat->gpu_uuid : seat->gpu_pci;
        AUTO_FREE char *name =
            text_format("%s %s %d", seat->host, uuid ? uuid : "", uuid ? 0 : seat->gpu);
        if (seat->gpu != NONE)
            json_object_set_new(gpus, name, json_true());
    }
    return (int)json_object_size(gpus);
}

int run_gpu_rank_count(const Run *run) {
    int count = 0;
    FOR_EACH (seat, run->ranks)
        count += seat->gpu != NONE;
    return count;
}
