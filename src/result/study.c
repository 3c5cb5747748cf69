#include "result/study.h"

#include "base/memory.h"
#include "result/samples.h"
#include "result/traffic.h"
#include "result/versions.h"

#define SHORT_SECONDS 0.01

/* A result's runs, and for each that has a study, two objects of settings by key. */
typedef struct {
    Runs runs;
    json_t *settings; /* all of them */
    json_t *problems; /* see problem_of() */
} Sweep;

int64_t study_workers(const Run *run) {
    return (int64_t)run->settings.ranks * run->settings.threads;
}

/* A unit, or which way is better, changes nothing about a run. */
static json_t *main_fields(json_t *map, const Key *key) {
    json_t *plain = json_copy(map), *entry;
    const char *name;
    json_object_foreach (map, name, entry)
        if (json_is_object(entry))
            json_object_set(plain, name, json_object_get(entry, key->fields->name));
    return plain;
}

/* `all` is the run's settings_json(), which this turns into its conditions. */
static json_t *keep_conditions(const Run *run, json_t *all) {
    static const char *const incidental[] = {
        NAME_OF(Settings, name),           NAME_OF(Settings, repeat),
        NAME_OF(Settings, warmup),         NAME_OF(Settings, timeout),
        NAME_OF(Settings, ranks_per_node), NAME_OF(Settings, ranks_per_gpu),
        NAME_OF(Settings, oversubscribe),  NAME_OF(Settings, memory_check),
        NAME_OF(Settings, busy),           NAME_OF(Settings, concurrent)};
    settings_add_later_keys(&run->settings, all);
    for (size_t i = 0; i < LENGTH(incidental); i++)
        json_object_del(all, incidental[i]);
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++)
        if (key->type == KEY_OUTPUT || key->incidental)
            json_object_del(all, key->name);
        else if (key->type == KEY_MAP && key->fields && json_has(all, key->name))
            json_object_set_new(all, key->name, main_fields(json_object_get(all, key->name), key));
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (all, next, name, value)
        if (json_is_null(value))
            json_object_del(all, name);
    return all;
}

json_t *study_conditions(const Run *run) {
    return keep_conditions(run, settings_json(&run->settings));
}

/* The conditions apart from the layout, with the size as the job stated it. */
static json_t *problem_of(const Run *run, json_t *settings) {
    json_t *problem = keep_conditions(run, json_copy(settings));
    json_object_update(problem, run->for_one_rank);
    json_object_del(problem, NAME_OF(Settings, ranks));
    json_object_del(problem, NAME_OF(Settings, nodes));
    json_object_del(problem, NAME_OF(Settings, threads));
    if (run->settings.ranks == 1)
        json_object_del(problem, NAME_OF(Settings, balance));
    /* A resumed sweep may have runs from before and after a change of speed. */
    json_set_text(problem, "predates", settings_predate(&run->settings));
    return problem;
}

static char *identity_of(const json_t *problem) {
    return json_dumps(problem, JSON_COMPACT | JSON_SORT_KEYS);
}

/* Threads beyond a node's cores add none. */
static int64_t count_cores(const Run *run, Nodes nodes) {
    if (!run->cores_shared)
        return study_workers(run);
    json_auto_t *ranks_on = json_object();
    FOR_EACH (seat, run->ranks)
        json_set_count(ranks_on, seat->host, json_get_count(ranks_on, seat->host) + 1);
    int64_t total = 0;
    FOR_EACH (node, nodes) {
        int64_t threads = json_get_count(ranks_on, node->host) * run->settings.threads;
        total += node->cores > 0 && node_slots(node) < threads ? node_slots(node) : threads;
    }
    return total > 0 ? total : study_workers(run);
}

static void count_hardware(Run *run, Nodes nodes) {
    int gpu_ranks = run_gpu_rank_count(run), gpus = gpu_ranks ? run_gpu_count(run) : 0;
    run->study.hardware = gpus ? gpus : count_cores(run, nodes);
    run->study.unit = gpus ? UNIT_GPU : UNIT_CORE;
    run->study.with_cores = gpus && gpu_ranks < run->settings.ranks;
    run->study.shared = gpus ? gpu_ranks > gpus : run->cores_shared;
}

static void split_time(Run *run) {
    double compute = 0, transfer = 0, mpi = 0, longest = 0, busiest = 0, ranks = 0;
    FOR_EACH (seat, run->ranks)
        ranks += seat->share > 0;
    FOR_EACH (seat, run->ranks) {
        if (!(seat->share > 0))
            continue; /* it was left out on purpose */
        if (isnan(seat->seconds.compute))
            return;
        double own_transfer = fmax(seat->seconds.transfer, 0), own_mpi = fmax(seat->seconds.mpi, 0);
        double busy = seat->seconds.compute + own_transfer;
        compute += seat->seconds.compute / ranks;
        transfer += own_transfer / ranks;
        mpi += own_mpi / ranks;
        busiest = fmax(busiest, busy);
        longest = fmax(longest, busy + own_mpi);
    }
    if (busiest <= 0)
        return;
    run->study.compute = compute / longest;
    run->study.transfer = transfer / longest;
    run->study.mpi = mpi / longest;
    run->study.idle = fmax(longest - (compute + transfer + mpi), 0) / longest;
    run->study.imbalance = fmax(busiest / (compute + transfer) - 1, 0);
}

static void sum_up_traffic(Run *run) {
    const NodeTraffic *busiest = traffic_busiest(run);
    run->study.most_sent = traffic_most(run).sent;
    run->study.most_received = traffic_most(run).received;
    run->study.link_busy = busiest ? traffic_busy(run, busiest) : NAN;
}

/* The figures that need no other run. False if it gets no study. */
static bool study_alone(Run *run, Nodes nodes) {
    run->speedup = run->efficiency = NAN;
    schema_free(&study_schema, &run->study);
    schema_init(&study_schema, &run->study);
    if (!samples_are_usable(run))
        return false;
    count_hardware(run, nodes);
    split_time(run);
    sum_up_traffic(run);
    run->study.hottest_celsius = sensors_celsius(run_hottest_node(run));
    if (run->seconds.samples.count > 1)
        run->study.spread = (run->seconds.max - run->seconds.min) / run->seconds.median;
    return true;
}

/* Negative if `a` is the smaller run, and 0 if their layouts are the same. */
static int64_t compare_sizes(const Run *a, const Run *b) {
    const int64_t differences[] = {
        a->study.hardware - b->study.hardware, study_workers(a) - study_workers(b),
        a->settings.nodes - b->settings.nodes, a->settings.threads - b->settings.threads};
    for (size_t i = 0; i < LENGTH(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

Ratio study_speed_ratio(const Run *run, const Run *base) {
    /* Under weak scaling, a program whose work is not known is assumed to grow it with the ranks.
     */
    const bool grew_itself = run->settings.scaling == SCALING_WEAK && isnan(run->work);
    const double work = grew_itself ? (double)run->settings.ranks / base->settings.ranks : 1;
    const Ratio time = samples_ratio(run, base);
    return (Ratio){work / time.value, work / time.high, work / time.low};
}

static void measure_against(Run *run, const Run *base) {
    double ideal = (double)run->study.hardware / (double)base->study.hardware;
    run->speedup = study_speed_ratio(run, base).value;
    run->efficiency = run->speedup / ideal;
    run->study.ideal = ideal;
    bool grew =
        run->settings.scaling == SCALING_WEAK && run->settings.ranks != base->settings.ranks;
    if (ideal > 1 && !grew)
        run->study.serial_fraction = (1 / run->speedup - 1 / ideal) / (1 - 1 / ideal);
}

/* `smallest` maps each series to the index of its smallest run. A run with nothing to share or
 * balance has no such setting, and so can be the baseline of every series that has. */
static int find_baseline(const Sweep *sweep, int index, const json_t *smallest) {
    static const char *const dropped[] = {"", NAME_OF(Settings, sharing),
                                          NAME_OF(Settings, balance)};
    json_auto_t *problem = json_copy(json_array_get(sweep->problems, index));
    for (size_t i = 0; i < LENGTH(dropped); i++) {
        if (i > 0 && json_object_del(problem, dropped[i]) != 0)
            continue;
        AUTO_FREE char *series = identity_of(problem);
        int other = (int)json_get_count(smallest, series);
        if (json_has(smallest, series) &&
            compare_sizes(&sweep->runs.items[other], &sweep->runs.items[index]) <= 0)
            index = other;
    }
    return index;
}

static void study_scaling(const Sweep *sweep) {
    Run *runs = sweep->runs.items;
    int count = sweep->runs.count;
    json_auto_t *smallest = json_object(), *numbers = json_object();
    AUTO_FREE struct {
        int series, baseline;
        bool has_larger; /* it is the baseline of a larger run */
    } *found = memory_zeroed(count, sizeof *found);
    for (int i = 0; i < count; i++) {
        const Workload *workload = settings_workload(&runs[i].settings);
        if (runs[i].study.hardware == NONE || (workload && workload->has_no_speedup))
            continue;
        AUTO_FREE char *series = identity_of(json_array_get(sweep->problems, i));
        if (!json_has(smallest, series) ||
            compare_sizes(&runs[i], &runs[json_get_count(smallest, series)]) < 0)
            json_set_count(smallest, series, i);
        if (!json_has(numbers, series))
            json_set_count(numbers, series, (int64_t)json_object_size(numbers) + 1);
        found[i].series = (int)json_get_count(numbers, series);
    }
    for (int i = 0; i < count; i++) {
        found[i].baseline = found[i].series ? find_baseline(sweep, i, smallest) : i;
        if (compare_sizes(&runs[i], &runs[found[i].baseline]) != 0)
            found[found[i].baseline].has_larger = true;
    }
    for (int i = 0; i < count; i++) {
        if (!found[found[i].baseline].has_larger)
            continue;
        runs[i].study.series = found[i].series;
        runs[i].study.baseline = found[i].baseline + 1;
        measure_against(&runs[i], &runs[found[i].baseline]);
    }
}

static bool agree_on(const Sweep *sweep, int a, int b, const char *key) {
    json_t *one = json_object_get(json_array_get(sweep->settings, a), key);
    json_t *other = json_object_get(json_array_get(sweep->settings, b), key);
    return one == other || json_equal(one, other);
}

static bool same_arithmetic(const Sweep *sweep, int a, int b) {
    return agree_on(sweep, a, b, NAME_OF(Settings, device)) && agree_on(sweep, a, b, PRECISION_KEY);
}

/* What runs on different devices or in different precisions can have in common. */
static char *group_of(const Sweep *sweep, int index) {
    json_auto_t *problem = json_copy(json_array_get(sweep->problems, index));
    const Key *tables[] = {common_keys, settings_own_keys(&sweep->runs.items[index].settings)};
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const Key *key = tables[i]; key->name; key++)
            if (key->gpu_only)
                json_object_del(problem, key->name);
    json_object_del(problem, NAME_OF(Settings, device));
    json_object_del(problem, NAME_OF(Settings, balance));
    json_object_del(problem, PRECISION_KEY);
    return identity_of(problem);
}

static int count_equal_settings(const Sweep *sweep, int a, int b) {
    int count = 0;
    const char *name;
    json_t *value, *others = json_array_get(sweep->settings, b);
    json_object_foreach (json_array_get(sweep->settings, a), name, value)
        count += json_equal(value, json_object_get(others, name));
    return count;
}

static void set_ratio(Run *runs, int index, int first) {
    const Ratio speed = study_speed_ratio(&runs[index], &runs[first]);
    runs[index].study.ratio = speed.value;
    runs[index].study.ratio_low = index == first ? NAN : speed.low;
    runs[index].study.ratio_high = index == first ? NAN : speed.high;
    runs[index].study.ratio_to = first + 1;
}

/* Where the first device and precision ran in several layouts, each run takes the most similar. */
static void add_ratio(const Sweep *sweep, int index, const json_t *firsts) {
    int best = 0, most_equal = -1;
    for (size_t i = 0; i < json_array_size(firsts); i++) {
        int other = (int)json_integer_value(json_array_get(firsts, i));
        int equal = count_equal_settings(sweep, index, other);
        if (equal > most_equal) {
            best = other;
            most_equal = equal;
        }
    }
    set_ratio(sweep->runs.items, index, best);
    set_ratio(sweep->runs.items, best, best);
}

static void study_ratios(const Sweep *sweep) {
    json_auto_t *groups = json_object(); /* the runs with each one's first device and precision */
    AUTO_FREE json_t **against = memory_zeroed(sweep->runs.count, sizeof(json_t *));
    for (int i = 0; i < sweep->runs.count; i++) {
        if (sweep->runs.items[i].study.hardware == NONE)
            continue;
        AUTO_FREE char *group = group_of(sweep, i);
        json_t *firsts = json_list_under(groups, group), *first = json_array_get(firsts, 0);
        if (!first || same_arithmetic(sweep, i, (int)json_integer_value(first)))
            json_array_append_new(firsts, json_integer(i));
        else
            against[i] = firsts;
    }
    for (int i = 0; i < sweep->runs.count; i++)
        if (against[i])
            add_ratio(sweep, i, against[i]);
}

/* Among the runs that no other device or precision has given a ratio. */
static void study_versions(const Sweep *sweep) {
    json_auto_t *firsts = json_object();
    Run *runs = sweep->runs.items;
    for (int i = 0; i < sweep->runs.count; i++) {
        if (runs[i].study.hardware == NONE || isfinite(runs[i].study.ratio))
            continue;
        json_auto_t *work =
            keep_conditions(&runs[i], json_copy(json_array_get(sweep->settings, i)));
        versions_leave_out(&runs[i], SAME_NUMBERS, work);
        AUTO_FREE char *identity = identity_of(work);
        const int first = json_has(firsts, identity) ? (int)json_get_count(firsts, identity) : i;
        json_set_count(firsts, identity, first);
        if (json_equal(json_array_get(sweep->problems, i), json_array_get(sweep->problems, first)))
            continue;
        set_ratio(runs, i, first);
        set_ratio(runs, first, first);
    }
}

/* A sweep with repeats is there for its times, even where it gets no figures. */
static void warn_of_timings(Run *run, bool in_sweep) {
    int repeats = run->seconds.samples.count;
    if (isnan(run->speedup) && isnan(run->study.ratio) && !(in_sweep && repeats >= SAMPLES_NEEDED))
        return;
    if (run->seconds.median < SHORT_SECONDS)
        run_warn(run, "a time under %g ms is too short to trust; give the job more work",
                 1e3 * SHORT_SECONDS);
    if (repeats < SAMPLES_NEEDED)
        run_warn(run, "with fewer than %d repeats the noise is unknown; set repeat=5",
                 SAMPLES_NEEDED);
    else if (samples_noise(run) > SAMPLES_MOST_NOISE)
        run_warn(run,
                 "the repeats differ by more than %g%%, which is too noisy to trust; stop other "
                 "work on the nodes, or add a warmup",
                 100 * SAMPLES_MOST_NOISE);
}

void study_complete(Result *result) {
    json_auto_t *settings = json_array(), *problems = json_array();
    FOR_EACH (run, result->runs) {
        json_t *all = study_alone(run, result->nodes) ? settings_json(&run->settings) : NULL;
        json_array_append_new(problems, all ? problem_of(run, all) : json_null());
        json_array_append_new(settings, all ? all : json_null());
    }
    Sweep sweep = {result->runs, settings, problems};
    study_scaling(&sweep);
    study_ratios(&sweep);
    study_versions(&sweep);
    FOR_EACH (run, result->runs)
        if (!result->bench) /* whose repeats are not the user's to set */
            warn_of_timings(run, result->runs.count > 1);
}
