#include "result/study.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/run.h"
#include "result/samples.h"
#include "spec/tables.h"
#include "workloads/workload.h"

#include <math.h>

#define SHORT_SECONDS 0.01
#define MOST_NOISE 0.1

static json_t *study_of(const json_t *run) {
    return json_object_get(run, "study");
}

static int64_t setting(const json_t *run, const char *key) {
    return json_get_count(json_object_get(run, "settings"), key);
}

double study_figure(const json_t *run, const char *field) {
    return json_has(study_of(run), field) ? json_get_real(study_of(run), field) : NAN;
}

const json_t *study_reference(const json_t *runs, const json_t *run, const char *field) {
    return json_array_get(runs, (size_t)json_get_count(study_of(run), field) - 1);
}

static const Key *key_of(const json_t *settings, const char *name) {
    const Workload *workload = workload_find(json_get_text(settings, "workload"));
    const Key *key = key_find(settings_keys, name);
    return key || !workload ? key : key_find(workload->keys, name);
}

json_t *study_conditions(const json_t *run) {
    static const char *const incidental[] = {
        "name", "repeat", "warmup", "timeout", "ranks_per_node", "ranks_per_gpu", "oversubscribe"};
    json_t *conditions = json_object(), *value;
    json_auto_t *settings = json_copy(json_object_get(run, "settings"));
    run_add_later_keys(settings);
    const char *name;
    json_object_foreach (settings, name, value) {
        const Key *key = key_of(settings, name);
        if (!json_is_null(value) && !(key && key->type == KEY_OUTPUT))
            json_object_set(conditions, name, value);
    }
    for (size_t i = 0; i < LENGTH(incidental); i++)
        json_object_del(conditions, incidental[i]);
    return conditions;
}

/* The conditions apart from the layout, with the size as the job stated it. */
static json_t *problem_of(const json_t *run) {
    json_t *problem = study_conditions(run);
    json_object_update(problem, json_object_get(run, "for_one_rank"));
    json_object_del(problem, "ranks");
    json_object_del(problem, "nodes");
    json_object_del(problem, "threads");
    if (setting(run, "ranks") == 1)
        json_object_del(problem, "balance");
    json_set_text(problem, "predates", run_predates(run)); /* a resumed sweep may have both kinds */
    return problem;
}

static char *identity_of(const json_t *settings) {
    return json_dumps(settings, JSON_COMPACT | JSON_SORT_KEYS);
}

/* Threads beyond a node's cores add none. */
static int64_t count_cores(const json_t *run, const json_t *nodes) {
    if (!json_get_flag(run, "cores_shared"))
        return setting(run, "ranks") * setting(run, "threads");
    json_auto_t *ranks_on = json_object();
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(run, "ranks"), i, item) {
        const char *host = json_get_text(item, "host");
        json_set_count(ranks_on, host, json_get_count(ranks_on, host) + 1);
    }
    int64_t total = 0;
    json_array_foreach (nodes, i, item) {
        int64_t cores = json_get_count(item, "cores"), slots = json_get_count(item, "slots");
        int64_t threads =
            json_get_count(ranks_on, json_get_text(item, "host")) * setting(run, "threads");
        cores = slots > 0 && slots < cores ? slots : cores;
        total += threads < cores ? threads : cores;
    }
    return total;
}

static void count_hardware(json_t *run, const json_t *nodes) {
    int gpus = run_gpu_count(run), gpu_ranks = run_gpu_rank_count(run);
    json_set_count(study_of(run), "hardware", gpus ? gpus : count_cores(run, nodes));
    json_set_text(study_of(run), "unit", gpus ? "GPU" : "core");
    json_object_set_new(study_of(run), "with_cores",
                        json_boolean(gpus && gpu_ranks < setting(run, "ranks")));
    json_object_set_new(study_of(run), "shared",
                        json_boolean(gpus ? gpu_ranks > gpus : json_get_flag(run, "cores_shared")));
}

static void split_time(json_t *run) {
    double compute = 0, transfer = 0, mpi = 0, longest = 0, busiest = 0;
    json_t *seats = json_object_get(run, "ranks"), *seat;
    double ranks = 0;
    size_t rank;
    json_array_foreach (seats, rank, seat)
        ranks += json_get_real(seat, "share") > 0;
    json_array_foreach (seats, rank, seat) {
        if (json_get_real(seat, "share") == 0)
            continue; /* it was left out on purpose */
        const json_t *own = json_object_get(seat, "seconds");
        if (!json_has(own, "compute"))
            return;
        double busy = json_get_real(own, "compute") + json_get_real(own, "transfer");
        compute += json_get_real(own, "compute") / ranks;
        transfer += json_get_real(own, "transfer") / ranks;
        mpi += json_get_real(own, "mpi") / ranks;
        busiest = fmax(busiest, busy);
        longest = fmax(longest, busy + json_get_real(own, "mpi"));
    }
    if (busiest <= 0)
        return;
    double idle = longest - (compute + transfer + mpi);
    json_set_real(study_of(run), "compute", compute / longest);
    json_set_real(study_of(run), "transfer", transfer / longest);
    json_set_real(study_of(run), "mpi", mpi / longest);
    json_set_real(study_of(run), "idle", fmax(idle, 0) / longest);
    json_set_real(study_of(run), "imbalance", fmax(busiest / (compute + transfer) - 1, 0));
}

static void describe(json_t *run, const json_t *nodes) {
    static const char *const fields[] = {"spread", "compute",         "transfer", "mpi",
                                         "idle",   "imbalance",       "series",   "baseline",
                                         "ideal",  "serial_fraction", "ratio",    "ratio_to"};
    json_object_set_new(run, "speedup", json_null());
    json_object_set_new(run, "efficiency", json_null());
    json_object_set_new(run, "study", samples_are_usable(run) ? json_object() : json_null());
    if (!json_has(run, "study"))
        return;
    count_hardware(run, nodes);
    for (size_t i = 0; i < LENGTH(fields); i++)
        json_object_set_new(study_of(run), fields[i], json_null());
    split_time(run);
    const json_t *seconds = json_object_get(run, "seconds");
    if (samples_count(run) > 1)
        json_set_real(study_of(run), "spread",
                      (json_get_real(seconds, "max") - json_get_real(seconds, "min")) /
                          samples_median(run));
}

/* Negative if `a` is the smaller run, and 0 if their layouts are the same. */
static int64_t compare_sizes(const json_t *a, const json_t *b) {
    const int64_t differences[] = {
        json_get_count(study_of(a), "hardware") - json_get_count(study_of(b), "hardware"),
        setting(a, "ranks") * setting(a, "threads") - setting(b, "ranks") * setting(b, "threads"),
        setting(a, "nodes") - setting(b, "nodes"), setting(a, "threads") - setting(b, "threads")};
    for (size_t i = 0; i < LENGTH(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

/* How much faster `run` gets through work than `base`. */
static double speed_ratio(const json_t *run, const json_t *base) {
    /* A program that sizes its own problem is taken at its word. */
    bool grew_itself =
        json_says(json_object_get(run, "settings"), "scaling", "weak") && !json_has(run, "work");
    return (grew_itself ? (double)setting(run, "ranks") / (double)setting(base, "ranks") : 1) /
           samples_ratio(run, base).value;
}

static void measure_against(json_t *run, const json_t *base) {
    double speedup = speed_ratio(run, base);
    double ideal = study_figure(run, "hardware") / study_figure(base, "hardware");
    json_set_real(run, "speedup", speedup);
    json_set_real(run, "efficiency", speedup / ideal);
    json_set_real(study_of(run), "ideal", ideal);
    bool grew = json_says(json_object_get(run, "settings"), "scaling", "weak") &&
                setting(run, "ranks") != setting(base, "ranks");
    if (ideal > 1 && !grew)
        json_set_real(study_of(run), "serial_fraction",
                      (1 / speedup - 1 / ideal) / (1 - 1 / ideal));
}

/* `smallest` maps each series to the index of its smallest run. A run with nothing to share or
 * balance has no such setting, and so can stand at the foot of every series that has. */
static size_t find_baseline(const json_t *runs, size_t index, const json_t *smallest) {
    static const char *const dropped[] = {"", "sharing", "balance"};
    json_auto_t *problem = problem_of(json_array_get(runs, index));
    for (size_t i = 0; i < LENGTH(dropped); i++) {
        json_object_del(problem, dropped[i]);
        AUTO_FREE char *series = identity_of(problem);
        size_t other = (size_t)json_get_count(smallest, series);
        if (json_has(smallest, series) &&
            compare_sizes(json_array_get(runs, other), json_array_get(runs, index)) <= 0)
            index = other;
    }
    return index;
}

static void study_scaling(json_t *runs) {
    json_auto_t *smallest = json_object(), *numbers = json_object();
    AUTO_FREE size_t *baselines = memory_zeroed(json_array_size(runs), sizeof *baselines);
    AUTO_FREE int64_t *series_of = memory_zeroed(json_array_size(runs), sizeof *series_of);
    AUTO_FREE bool *is_outgrown = memory_zeroed(json_array_size(runs), sizeof *is_outgrown);
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run) {
        if (!json_has(run, "study"))
            continue;
        json_auto_t *problem = problem_of(run);
        AUTO_FREE char *series = identity_of(problem);
        if (!json_has(smallest, series) ||
            compare_sizes(run, json_array_get(runs, (size_t)json_get_count(smallest, series))) < 0)
            json_set_count(smallest, series, (int64_t)i);
        if (!json_has(numbers, series))
            json_set_count(numbers, series, (int64_t)json_object_size(numbers) + 1);
        series_of[i] = json_get_count(numbers, series);
    }
    json_array_foreach (runs, i, run) {
        baselines[i] = series_of[i] ? find_baseline(runs, i, smallest) : i;
        if (compare_sizes(run, json_array_get(runs, baselines[i])) != 0)
            is_outgrown[baselines[i]] = true;
    }
    json_array_foreach (runs, i, run) {
        if (!is_outgrown[baselines[i]])
            continue;
        json_set_count(study_of(run), "series", series_of[i]);
        json_set_count(study_of(run), "baseline", (int64_t)baselines[i] + 1);
        measure_against(run, json_array_get(runs, baselines[i]));
    }
}

static bool agree_on(const json_t *a, const json_t *b, const char *key) {
    json_t *one = json_object_get(json_object_get(a, "settings"), key);
    json_t *other = json_object_get(json_object_get(b, "settings"), key);
    return one == other || json_equal(one, other);
}

static bool same_arithmetic(const json_t *a, const json_t *b) {
    return agree_on(a, b, "device") && agree_on(a, b, "precision");
}

/* What runs on different devices or in different precisions can have in common. */
static char *group_of(const json_t *run) {
    json_auto_t *problem = problem_of(run);
    json_t *settings = json_object_get(run, "settings"), *value;
    const char *name;
    json_object_foreach (settings, name, value) {
        const Key *key = key_of(settings, name);
        if (key && key->gpu_only)
            json_object_del(problem, name);
    }
    json_object_del(problem, "device");
    json_object_del(problem, "precision");
    json_object_del(problem, "balance");
    return identity_of(problem);
}

static int likeness(const json_t *a, const json_t *b) {
    int count = 0;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(a, "settings"), name, value)
        count += agree_on(a, b, name);
    return count;
}

static void set_ratio(json_t *runs, size_t index, size_t first) {
    json_t *run = json_array_get(runs, index);
    json_set_real(study_of(run), "ratio", speed_ratio(run, json_array_get(runs, first)));
    json_set_count(study_of(run), "ratio_to", (int64_t)first + 1);
}

/* Where the first device and precision ran in several layouts, each run takes the likest. */
static void add_ratio(json_t *runs, size_t index, const json_t *firsts) {
    const json_t *run = json_array_get(runs, index);
    size_t best = 0;
    int best_likeness = -1;
    for (size_t i = 0; i < json_array_size(firsts); i++) {
        size_t other = (size_t)json_integer_value(json_array_get(firsts, i));
        int alike = likeness(run, json_array_get(runs, other));
        if (alike > best_likeness) {
            best = other;
            best_likeness = alike;
        }
    }
    set_ratio(runs, index, best);
    set_ratio(runs, best, best);
}

static void study_ratios(json_t *runs) {
    json_auto_t *groups = json_object(); /* the runs with each one's first device and precision */
    for (int pass = 0; pass < 2; pass++) {
        size_t i;
        json_t *run;
        json_array_foreach (runs, i, run) {
            if (!json_has(run, "study"))
                continue;
            AUTO_FREE char *group = group_of(run);
            json_t *firsts = json_list_under(groups, group), *first = json_array_get(firsts, 0);
            bool is_first =
                !first ||
                same_arithmetic(run, json_array_get(runs, (size_t)json_integer_value(first)));
            if (pass == 0 && is_first)
                json_array_append_new(firsts, json_integer((json_int_t)i));
            else if (pass == 1 && !is_first)
                add_ratio(runs, i, firsts);
        }
    }
}

/* A sweep with repeats is there for its times, even where it gets no figures. */
static void warn_of_timings(json_t *run, bool in_sweep) {
    bool has_figures = json_has(run, "speedup") || json_has(study_of(run), "ratio");
    if (!has_figures && !(in_sweep && samples_count(run) >= SAMPLES_NEEDED))
        return;
    if (samples_median(run) < SHORT_SECONDS)
        run_warn(run, "a time under %g ms is too short to trust; give the job more work",
                 1e3 * SHORT_SECONDS);
    if (samples_count(run) < SAMPLES_NEEDED)
        run_warn(run, "with fewer than %d repeats the noise is unknown; set repeat=5",
                 SAMPLES_NEEDED);
    else if (samples_noise(run) > MOST_NOISE)
        run_warn(run,
                 "the repeats differ by more than %g%%, which is too noisy to trust; stop other "
                 "work on the nodes, or add a warmup",
                 100 * MOST_NOISE);
}

void study_complete(json_t *result) {
    json_t *runs = json_object_get(result, "runs"), *run;
    size_t i;
    json_array_foreach (runs, i, run)
        describe(run, json_object_get(result, "nodes"));
    study_scaling(runs);
    study_ratios(runs);
    json_array_foreach (runs, i, run)
        warn_of_timings(run, json_array_size(runs) > 1);
}
