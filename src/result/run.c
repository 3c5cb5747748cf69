#include "result/run.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/samples.h"
#include "result/shape.h"
#include "spec/tables.h"
#include "workloads/workload.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

json_t *run_create(json_t *settings) {
    return json_pack(
        "{so ss sn sn sn sn s{sn sn sn sn} sn sn sn sn s[] sb sb s{} sn s[] s[] sn sn sn sn sb sn}",
        "settings", settings, "status", "queued", "reason", "verified", "answer", "seconds",
        "phases", "launch", "setup", "check", "total", "rate", "speedup", "efficiency", "energy",
        "ranks", "cores_shared", false, "sharing_is_auto", false, "memory", "checkpoint", "notes",
        "warnings", "for_one_rank", "work", "study", "sensors", "shares_fixed", false,
        "check_remark");
}

bool run_is_workloads_field(const char *name) {
    json_auto_t *blank = run_create(json_null());
    return !json_object_get(blank, name);
}

json_t *run_stated_settings(const json_t *run) {
    json_t *settings = json_copy(json_object_get(run, "settings"));
    json_object_update(settings, json_object_get(run, "for_one_rank"));
    return settings;
}

static const Key *workload_keys(const json_t *settings) {
    const Workload *workload = workload_find(json_get_text(settings, "workload"));
    return workload ? workload->keys : NULL;
}

void run_add_later_keys(json_t *settings) {
    const Key *tables[] = {settings_keys, workload_keys(settings)};
    Error unused;
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const Key *key = tables[i]; key && key->name; key++)
            if (key->formerly && !json_object_get(settings, key->name))
                json_object_set_new(settings, key->name,
                                    key_parse(key, key->formerly, NULL, &unused));
}

const char *run_predates(const json_t *run) {
    const json_t *settings = json_object_get(run, "settings");
    for (const Key *key = workload_keys(settings); key && key->name; key++)
        if (key->changed_speed && !json_object_get(settings, key->name))
            return key->name;
    return NULL;
}

void run_end(json_t *run, const char *status, const char *reason) {
    json_set_text(run, "status", status);
    json_set_text(run, "reason", reason);
}

static void remark(json_t *list, const char *format, va_list arguments) {
    Error text;
    vsnprintf(text.text, sizeof text.text, format, arguments);
    json_append_once(list, text.text);
}

void run_note(json_t *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark(json_object_get(run, "notes"), format, arguments);
    va_end(arguments);
}

void run_warn(json_t *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark(json_object_get(run, "warnings"), format, arguments);
    va_end(arguments);
}

void run_fall_back_to_turns(json_t *run, const char *why) {
    json_set_text(json_object_get(run, "settings"), "sharing", "timeslice");
    run_warn(run, "ranks take turns on their GPU, since %s", why);
}

bool run_needs_measuring(const json_t *run) {
    return json_says(json_object_get(run, "settings"), "balance", "measured") &&
           json_array_size(json_object_get(run, "ranks")) > 1 &&
           !json_get_flag(run, "shares_fixed");
}

void run_fix_shares(json_t *run, const json_t *shares) {
    double on_cpus = 0;
    size_t rank;
    json_t *seats = json_object_get(run, "ranks"), *seat;
    json_array_foreach (seats, rank, seat) {
        if (shares)
            json_object_set(seat, "share", json_array_get(shares, rank));
        double share = json_get_real(seat, "share");
        on_cpus += json_has(seat, "gpu") ? 0 : share;
        if (json_has(seat, "most_share") && share >= json_get_real(seat, "most_share"))
            run_note(run, "memory limits the shares on %s", json_get_text(seat, "host"));
    }
    json_object_set_new(run, "shares_fixed", json_true());
    if (on_cpus == 0 && (size_t)run_gpu_rank_count(run) < json_array_size(seats))
        run_note(run, "hybrid left the CPU ranks idle, since they would gain less than 5%%");
}

void run_set_phase(json_t *run, const char *phase, double seconds) {
    json_set_real(json_object_get(run, "phases"), phase, seconds);
}

static void take_rank(json_t *run, json_t *seat, const json_t *report) {
    json_object_update(seat, json_object_get(report, "seat"));
    size_t i;
    json_t *warning;
    json_array_foreach (json_object_get(report, "warnings"), i, warning)
        run_warn(run, "%s", json_string_value(warning));
    if (json_has(report, "wrong") && !json_has(run, "reason")) {
        AUTO_FREE char *reason =
            text_format("rank %d on %s: %s", (int)json_get_count(seat, "rank"),
                        json_get_text(seat, "host"), json_get_text(report, "wrong"));
        run_end(run, "wrong", reason);
    }
    if (json_get_flag(report, "outside_mps") &&
        json_says(json_object_get(run, "settings"), "sharing", "mps"))
        run_fall_back_to_turns(run, "they did not reach the MPS server");
}

void run_complete(json_t *run, const json_t *reports, const char *rate_unit, double work) {
    const json_t *first = json_array_get(reports, 0);
    double setup = 0, check = 0;
    size_t rank;
    json_t *report;
    Error error;
    if (!shape_check_reports(reports, json_array_size(json_object_get(run, "ranks")), &error)) {
        error_prefix(&error, "the ranks' reports are damaged");
        run_end(run, "failed", error.text);
        return;
    }
    run_end(run, "ok", NULL);
    json_array_foreach (reports, rank, report) {
        json_t *seat = json_array_get(json_object_get(run, "ranks"), rank);
        take_rank(run, seat, report);
        setup = fmax(setup, json_get_real(json_object_get(seat, "seconds"), "setup"));
        check = fmax(check, json_get_real(report, "check_seconds"));
    }
    json_t *seconds = samples_summarise(json_object_get(first, "samples"));
    work *= 1 - json_get_real(first, "skipped_work");
    double rate = work / json_get_real(seconds, "median");
    json_set_real(run, "work", work > 0 ? work : NAN);
    json_object_set_new(run, "verified", json_boolean(!json_has(run, "reason")));
    json_object_set(run, "answer", json_object_get(first, "answer"));
    if (!json_has(run, "reason"))
        json_set_text(run, "check_remark", json_get_text(first, "check_remark"));
    json_object_set_new(run, "seconds", seconds);
    if (rate_unit)
        json_object_set_new(
            run, "rate",
            json_pack("{so ss}", "value", json_finite(rate > 0 ? rate : NAN), "unit", rate_unit));
    double gigabytes = json_get_real(first, "bytes") / json_get_real(seconds, "median") / 1e9;
    if (gigabytes > 0)
        json_object_set_new(run, "bandwidth",
                            json_pack("{so ss}", "value", json_finite(gigabytes), "unit", "GB/s"));
    json_object_update_missing(run, json_object_get(first, "extra"));
    run_set_phase(run, "setup", setup);
    run_set_phase(run, "check", check);
}

int run_gpu_count(const json_t *run) {
    json_auto_t *gpus = json_object();
    size_t rank;
    json_t *seat;
    json_array_foreach (json_object_get(run, "ranks"), rank, seat) {
        const char *uuid = json_get_text(seat, "gpu_uuid");
        AUTO_FREE char *name =
            text_format("%s %s %d", json_get_text(seat, "host"), uuid ? uuid : "",
                        uuid ? 0 : (int)json_get_count(seat, "gpu"));
        if (json_has(seat, "gpu"))
            json_object_set_new(gpus, name, json_true());
    }
    return (int)json_object_size(gpus);
}

int run_gpu_rank_count(const json_t *run) {
    int count = 0;
    size_t rank;
    json_t *seat;
    json_array_foreach (json_object_get(run, "ranks"), rank, seat)
        count += json_has(seat, "gpu");
    return count;
}
