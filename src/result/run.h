/* One run of a job; docs/results.md describes the fields, and base/schema.h what is not set. */
#pragma once

#include "node/trace.h"
#include "node/traffic.h"
#include "result/metrics.h"
#include "workloads/settings.h"

#define PRECISION_KEY "precision" /* of the workloads that have one */

#define STATUS_WORDS "queued running ok wrong failed interrupted skipped"
typedef enum {
    STATUS_QUEUED = 1,
    STATUS_RUNNING,
    STATUS_OK,
    STATUS_WRONG,
    STATUS_FAILED,
    STATUS_INTERRUPTED,
    STATUS_SKIPPED,
} Status;

typedef struct {
    double median, min, max;
    Reals samples;
    Stored stored;
} Times;

typedef struct {
    double launch, setup, check, total;
    Stored stored;
} Phases;

typedef struct {
    double value;
    const char *unit;
    Stored stored;
} Rate;

typedef struct {
    double joules, watts, work_per_joule;
    const char *source;
    int readings; /* of the wall meter */
    Stored stored;
} Energy;

/* What one node's sensors showed. */
typedef struct {
    const char *host;
    double joules, watts;
    const char *source;
    double cpu_celsius, gpu_celsius, cpu_mhz, gpu_mhz;
    const char *power_mode;
    Maybe throttled;
    Throttling throttled_by; /* one cause, or 0 */
    int64_t over_current_events;
    History history;
    /* From the agent, for a note: why there are no watts, or the timed seconds that they need. */
    const char *why_no_watts;
    double least_seconds;
    Stored stored;
} Sensors;

/* A node's bytes on the job's link, for one repeat. */
typedef struct {
    const char *host;
    double sent, received;
    double link_rate; /* bytes a second */
    Stored stored;
} NodeTraffic;

typedef struct {
    double setup, compute, transfer, mpi;
    double wall; /* in place of those, of an external program */
    Stored stored;
} RankTimes;

/* Where a rank runs, and what it did there. */
typedef struct {
    int rank;
    const char *host, *cpus;
    Device device;
    GpuApi api;
    int gpu;                        /* among those that this driver shows; NONE on the CPU */
    const char *gpu_uuid, *gpu_pci; /* the latter only for a GPU without the former */
    double share;
    double most_share; /* where memory limits a measured share */
    Maybe idle;
    RankTimes seconds;
    Stored stored;
} Seat;

typedef LIST(Seat) Seats;

#define UNIT_WORDS "core GPU"
typedef enum { UNIT_CORE = 1, UNIT_GPU } HardwareUnit;

/* docs/studies.md defines the figures. A run has a study if it has `hardware`. */
typedef struct {
    int64_t hardware;
    HardwareUnit unit;
    bool with_cores, shared;
    double spread, compute, transfer, mpi, idle, imbalance;
    int series, baseline; /* `baseline` and `ratio_to` number the runs from 1 */
    double ideal, serial_fraction, ratio, ratio_low, ratio_high;
    int ratio_to;
    double most_sent, most_received, link_busy, hottest_celsius;
    Stored stored;
} Study;

/* One that --resume has followed with another, and that left files. */
typedef struct {
    json_t *hosts; /* texts, in the order of the ranks */
    Maybe partial; /* as the run's was */
    const char *files;
    json_t *files_left; /* its part of the run's */
    Stored stored;
} EarlierAttempt;

typedef struct {
    Settings settings;
    Status status;
    const char *reason;
    Maybe verified;
    const char *check_remark;
    json_t *answer;
    Times seconds;
    Phases phases;
    double work;
    Rate rate, bandwidth;
    double speedup, efficiency;
    Study study;
    Energy energy;
    LIST(Sensors) sensors;
    LIST(NodeTraffic) network;
    Seats ranks;
    bool cores_shared, sharing_is_auto, shares_fixed;
    bool shared_nodes;    /* it was one of a sweep's runs that went side by side */
    bool balance_is_auto; /* of a concurrent run, which is settled again where it is placed */
    bool size_is_auto;    /* the size followed from the memory that was free */
    double rough_seconds; /* that planning expects of a repeat, where the workload can tell */
    json_t *memory;       /* host -> bytes */
    json_t *for_one_rank; /* under weak scaling: the key that grew -> its stated value */
    json_t *swept;        /* texts: the keys for which the job gave several values */
    const char *checkpoint;
    json_t *notes, *warnings;

    /* Of an external program. */
    Metrics metrics;
    json_t *series;      /* name -> [x, y] pairs */
    json_t *series_axes; /* name -> `against`, `unit` and `better`, where the job gave any */
    Reals wall_samples;
    const char *log;
    Maybe
        partial; /* YES if it went on from an earlier attempt's files; NO while it is given them */

    const char *files;
    json_t *files_left; /* host -> folder, for all attempts */
    LIST(EarlierAttempt) earlier_attempts;

    json_t *launch; /* in a plan: mpirun's words */
    Stored stored;  /* its unknown fields include the workload's own, from Verdict.extra */
} Run;

typedef LIST(Run) Runs;

/* What a rank made of a run. Of `samples` and what follows it, rank 0's are kept. */
typedef struct {
    const char *cpus, *gpu_uuid; /* that it really got */
    bool outside_mps;
    Maybe idle;
    RankTimes seconds;
    Stretches stretches;
    Traffic traffic;                 /* its own, for one repeat */
    Traffic link_before, link_after; /* in place of that, around an external program */
    double link_rate;
    double check_seconds;
    const char *wrong; /* why its check failed */
    json_t *warnings;
    json_t *finds; /* of an external program */

    Reals samples;
    double work, skipped_work, bytes;
    Metrics metrics;
    const char *check_remark;
    json_t *answer, *extra, *series, *series_axes;
} RankReport;

typedef LIST(RankReport) RankReports;

extern const Schema run_schema, seat_schema, sensors_schema, study_schema, stretch_schema,
    node_traffic_schema, run_report_schema, earlier_attempt_schema;

/* Queued, with nothing measured. Takes over `settings`. */
Run run_create(Settings settings);
Run run_copy(const Run *run);
void run_free(Run *run);

/* A copy of its settings. Under weak scaling it has the stated size, not the one that it grew to.
 */
Settings run_stated_settings(const Run *run);

/* A new object with the fields that came from Verdict.extra, or from a newer release. */
json_t *run_workload_fields(const Run *run);

/* One of them, borrowed; NULL if there is none, or `name` is NULL. */
const json_t *run_workload_field(const Run *run, const char *name);

/* Whether it has an answer, right or wrong, so that --resume keeps it. */
bool run_is_finished(const Run *run);

/* Whether it is of the user's own program. */
bool run_is_external(const Run *run);

/* Whether it has `precision: mixed`, whose rate must never pass for one in double precision. */
bool run_is_mixed(const Run *run);

/* All zero for a built-in workload. */
ProgramOptions run_program_options(const Run *run);

/* `reason` may be NULL. */
void run_end(Run *run, Status status, const char *reason);

/* A note explains a choice; a warning bears on the figures. */
void run_note(Run *run, const char *format, ...) PRINTF_LIKE(2);
void run_warn(Run *run, const char *format, ...) PRINTF_LIKE(2);

/* For `sharing: auto` where MPS is not to be had. */
void run_fall_back_to_turns(Run *run, const char *why);

/* Whether its ranks have yet to measure their shares. */
bool run_needs_measuring(const Run *run);

/* Gives each rank its share for good. With NULL they keep those that they have. */
void run_fix_shares(Run *run, const double *shares);

/* From one or more times, which it copies. */
Times run_summarise_times(Reals samples);

/* Ends the run as ok or wrong, or as failed if reports are lacking. */
void run_complete(Run *run, RankReports reports);

/* After run_complete(), for an external program. It takes the metrics over. */
void run_take_measurements(Run *run, Measurements *measurements);

/* The higher of its temperatures; NAN without any, or for NULL. */
double sensors_celsius(const Sensors *node);

/* The sensors of the node with the highest temperature, or NULL. */
const Sensors *run_hottest_node(const Run *run);

/* Part of run_complete(): sets `network`, if every one of several nodes was measured. */
void run_record_traffic(Run *run, RankReports reports);

/* How many different GPUs its ranks are on: by UUID or address, since two may each see another
 * device as 0. */
int run_gpu_count(const Run *run);
int run_gpu_rank_count(const Run *run);
