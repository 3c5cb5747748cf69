/* How a run is stored. */
#include "result/run.h"

static const Field times_fields[] = {
    {FIELD(Times, median), .not_negative = true},
    {FIELD(Times, min), .not_negative = true},
    {FIELD(Times, max), .not_negative = true},
    {FIELD(Times, samples)},
    {FIELD(Times, stored)},
    {0},
};
static const Schema times_schema = {sizeof(Times), .fields = times_fields};

static const Field phases_fields[] = {{FIELD(Phases, launch)}, {FIELD(Phases, setup)},
                                      {FIELD(Phases, check)},  {FIELD(Phases, total)},
                                      {FIELD(Phases, stored)}, {0}};
static const Schema phases_schema = {sizeof(Phases), .fields = phases_fields};

static const Field rate_fields[] = {
    {FIELD(Rate, value)}, {FIELD(Rate, unit), .required = true}, {FIELD(Rate, stored)}, {0}};
static const Schema rate_schema = {sizeof(Rate), .fields = rate_fields};

static const Field energy_fields[] = {{FIELD(Energy, joules)},
                                      {FIELD(Energy, watts)},
                                      {FIELD(Energy, work_per_joule)},
                                      {FIELD(Energy, source)},
                                      {FIELD(Energy, readings), .if_unset = LEFT_OUT},
                                      {FIELD(Energy, stored)},
                                      {0}};
static const Schema energy_schema = {sizeof(Energy), .fields = energy_fields};

static const Field history_fields[] = {
    {FIELD(History, step), .required = true, .not_negative = true},
    {FIELD(History, watts), .if_unset = LEFT_OUT},
    {FIELD(History, celsius), .any_sign = true, .if_unset = LEFT_OUT},
    {0}};
static const Schema history_schema = {sizeof(History), .fields = history_fields};

static const Field sensors_fields[] = {
    {FIELD(Sensors, host)},
    {FIELD(Sensors, joules)},
    {FIELD(Sensors, watts)},
    {FIELD(Sensors, source)},
    {FIELD(Sensors, cpu_celsius)},
    {FIELD(Sensors, gpu_celsius)},
    {FIELD(Sensors, cpu_mhz)},
    {FIELD(Sensors, gpu_mhz)},
    {FIELD(Sensors, power_mode)},
    {MAYBE(Sensors, throttled)},
    {FIELD(Sensors, throttled_by), .words = "heat power"},
    {FIELD(Sensors, over_current_events), .if_unset = LEFT_OUT},
    {NESTED(Sensors, history, history_schema), .if_unset = LEFT_OUT},
    {FIELD(Sensors, why_no_watts), .if_unset = LEFT_OUT},
    {FIELD(Sensors, least_seconds), .if_unset = LEFT_OUT},
    {FIELD(Sensors, stored)},
    {0},
};
const Schema sensors_schema = {sizeof(Sensors), .fields = sensors_fields};

static const Field node_traffic_fields[] = {
    {FIELD(NodeTraffic, host), .required = true},
    {FIELD(NodeTraffic, sent), .not_negative = true},
    {FIELD(NodeTraffic, received), .not_negative = true},
    {FIELD(NodeTraffic, link_rate), .not_negative = true},
    {FIELD(NodeTraffic, stored)},
    {0},
};
const Schema node_traffic_schema = {sizeof(NodeTraffic), .fields = node_traffic_fields};

static const Field rank_times_fields[] = {
    {FIELD(RankTimes, setup)},
    {FIELD(RankTimes, compute)},
    {FIELD(RankTimes, transfer)},
    {FIELD(RankTimes, mpi)},
    {FIELD(RankTimes, wall), .if_unset = LEFT_OUT},
    {FIELD(RankTimes, stored)},
    {0},
};
static const Schema rank_times_schema = {sizeof(RankTimes), .fields = rank_times_fields};

static const Field seat_fields[] = {
    {FIELD(Seat, rank)},
    {FIELD(Seat, host), .required = true},
    {FIELD(Seat, cpus)},
    {FIELD(Seat, device), .words = DEVICE_WORDS},
    {FIELD(Seat, gpu)},
    {FIELD(Seat, gpu_uuid)},
    {FIELD(Seat, gpu_pci), .if_unset = LEFT_OUT},
    {FIELD(Seat, api), .words = GPU_API_WORDS, .if_unset = LEFT_OUT},
    {FIELD(Seat, share)},
    {FIELD(Seat, most_share), .if_unset = LEFT_OUT},
    {MAYBE(Seat, idle), .if_unset = LEFT_OUT},
    {NESTED(Seat, seconds, rank_times_schema), .if_unset = LEFT_OUT},
    {FIELD(Seat, stored)},
    {0},
};
const Schema seat_schema = {sizeof(Seat), .fields = seat_fields};

static const Field study_fields[] = {
    {FIELD(Study, hardware)},
    {FIELD(Study, unit), .words = UNIT_WORDS},
    {FIELD(Study, with_cores)},
    {FIELD(Study, shared)},
    {FIELD(Study, spread)},
    {FIELD(Study, compute)},
    {FIELD(Study, transfer)},
    {FIELD(Study, mpi)},
    {FIELD(Study, idle)},
    {FIELD(Study, imbalance)},
    {FIELD(Study, series)},
    {FIELD(Study, baseline)},
    {FIELD(Study, ideal)},
    {FIELD(Study, serial_fraction)},
    {FIELD(Study, ratio)},
    {FIELD(Study, ratio_to)},
    {FIELD(Study, most_sent), .if_unset = LEFT_OUT},
    {FIELD(Study, most_received), .if_unset = LEFT_OUT},
    {FIELD(Study, link_busy), .if_unset = LEFT_OUT},
    {FIELD(Study, ratio_low), .if_unset = LEFT_OUT},
    {FIELD(Study, ratio_high), .if_unset = LEFT_OUT},
    {FIELD(Study, hottest_celsius), .if_unset = LEFT_OUT},
    {FIELD(Study, stored)},
    {0},
};
const Schema study_schema = {sizeof(Study), .fields = study_fields};

static const Field earlier_attempt_fields[] = {
    {TEXTS(EarlierAttempt, hosts), .if_unset = AS_EMPTY},
    {MAYBE(EarlierAttempt, partial), .if_unset = LEFT_OUT},
    {FIELD(EarlierAttempt, files)},
    {MAP(EarlierAttempt, files_left), .if_unset = LEFT_OUT},
    {FIELD(EarlierAttempt, stored)},
    {0},
};
const Schema earlier_attempt_schema = {sizeof(EarlierAttempt), .fields = earlier_attempt_fields};

static const Field run_fields[] = {
    {NESTED(Run, settings, settings_schema), .required = true},
    {FIELD(Run, status), .words = STATUS_WORDS, .required = true},
    {FIELD(Run, reason)},
    {MAYBE(Run, verified), .measured = true},
    {MAP(Run, answer), .measured = true},
    {NESTED(Run, seconds, times_schema), .measured = true},
    {NESTED(Run, phases, phases_schema), .if_unset = AS_EMPTY, .measured = true},
    {NESTED(Run, rate, rate_schema), .measured = true},
    {FIELD(Run, speedup), .measured = true},
    {FIELD(Run, efficiency), .measured = true},
    {NESTED(Run, energy, energy_schema), .measured = true},
    {LIST_OF(Run, ranks, seat_schema), .if_unset = AS_EMPTY},
    {FIELD(Run, cores_shared)},
    {FIELD(Run, sharing_is_auto)},
    {FIELD(Run, shared_nodes), .if_unset = LEFT_OUT},
    {FIELD(Run, balance_is_auto), .if_unset = LEFT_OUT},
    {FIELD(Run, size_is_auto), .if_unset = LEFT_OUT},
    {FIELD(Run, rough_seconds), .if_unset = LEFT_OUT},
    {MAP(Run, memory), .if_unset = AS_EMPTY},
    {FIELD(Run, checkpoint), .measured = true},
    {TEXTS(Run, notes), .if_unset = AS_EMPTY},
    {TEXTS(Run, warnings), .if_unset = AS_EMPTY},
    {MAP(Run, for_one_rank)},
    {FIELD(Run, work), .not_negative = true, .measured = true},
    {NESTED(Run, study, study_schema), .measured = true},
    {LIST_OF(Run, sensors, sensors_schema), .measured = true},
    {LIST_OF(Run, network, node_traffic_schema), .measured = true},
    {FIELD(Run, shares_fixed)},
    {FIELD(Run, check_remark), .measured = true},
    {NESTED(Run, bandwidth, rate_schema), .if_unset = LEFT_OUT},
    {TEXTS(Run, swept), .if_unset = LEFT_OUT},
    {NESTED(Run, metrics, metrics_schema), .if_unset = LEFT_OUT},
    {MAP(Run, series), .if_unset = LEFT_OUT},
    {MAP(Run, series_axes), .if_unset = LEFT_OUT},
    {FIELD(Run, wall_samples), .if_unset = LEFT_OUT},
    {FIELD(Run, log), .if_unset = LEFT_OUT},
    {FIELD(Run, files), .if_unset = AS_PREVIOUS},
    {MAP(Run, files_left), .if_unset = LEFT_OUT},
    {LIST_OF(Run, earlier_attempts, earlier_attempt_schema), .if_unset = LEFT_OUT},
    {MAYBE(Run, partial), .if_unset = LEFT_OUT},
    {TEXTS(Run, launch), .if_unset = LEFT_OUT},
    {FIELD(Run, stored)},
    {0},
};

/* Reports divide by these. */
static bool check_passed_run(const void *value, Error *error) {
    static const Field needed[] = {{FIELD(Run, settings.ranks)}, {FIELD(Run, settings.threads)},
                                   {FIELD(Run, settings.nodes)}, {FIELD(Run, seconds.median)},
                                   {FIELD(Run, seconds.min)},    {FIELD(Run, seconds.max)},
                                   {FIELD(Run, seconds.samples)}};
    const Run *run = value;
    for (const Field *field = needed; run->status == STATUS_OK && field < needed + LENGTH(needed);
         field++) {
        json_auto_t *found = field_save(field, run);
        if (json_is_null(found))
            return fail(error, "%s is missing", field->name);
        if (field->type == FIELD_WHOLE && json_integer_value(found) < 1)
            return fail(error, "%s is not a count", field->name);
    }
    return true;
}

const Schema run_schema = {sizeof(Run), run_fields, .noun = "run", .check = check_passed_run};

static const Field stretch_fields[] = {
    {FIELD(Stretch, from), .required = true}, {FIELD(Stretch, to), .required = true}, {0}};
const Schema stretch_schema = {sizeof(Stretch), .fields = stretch_fields};

static const Field traffic_fields[] = {{FIELD(Traffic, sent)}, {FIELD(Traffic, received)}, {0}};
static const Schema traffic_schema = {sizeof(Traffic), .fields = traffic_fields};

static const Field rank_report_fields[] = {
    {FIELD(RankReport, cpus)},
    {FIELD(RankReport, gpu_uuid)},
    {FIELD(RankReport, outside_mps)},
    {MAYBE(RankReport, idle)},
    {NESTED(RankReport, seconds, rank_times_schema)},
    {LIST_OF(RankReport, stretches, stretch_schema)},
    {NESTED(RankReport, traffic, traffic_schema)},
    {NESTED(RankReport, link_before, traffic_schema)},
    {NESTED(RankReport, link_after, traffic_schema)},
    {FIELD(RankReport, link_rate)},
    {FIELD(RankReport, check_seconds)},
    {FIELD(RankReport, wrong)},
    {TEXTS(RankReport, warnings), .if_unset = AS_EMPTY},
    {FIELD(RankReport, finds)},
    {FIELD(RankReport, samples)},
    {FIELD(RankReport, work)},
    {FIELD(RankReport, skipped_work)},
    {FIELD(RankReport, bytes)},
    {NESTED(RankReport, metrics, metrics_schema), .if_unset = LEFT_OUT},
    {FIELD(RankReport, check_remark)},
    {MAP(RankReport, answer)},
    {MAP(RankReport, extra)},
    {MAP(RankReport, series)},
    {MAP(RankReport, series_axes)},
    {0},
};
const Schema run_report_schema = {sizeof(RankReport), .fields = rank_report_fields};
