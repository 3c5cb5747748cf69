#include "bench/sizing.h"

#include "base/library.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/launch.h"
#include "plan/plan.h"
#include "result/samples.h"

#include <string.h>

enum { MOST_TRIALS = 6, MOST_GROWTH = 500, MOST_REPEATS = 1000 };

/* The largest of 4, 5, 6 or 7 times a power of two that is not above `size`, so that one cluster
 * tends to get the same sizes every time. */
static int64_t round_size(double size) {
    int64_t scale = 1;
    while (size >= 8.0 * (double)scale)
        scale *= 2;
    return size < 1 ? 1 : (int64_t)(size / (double)scale) * scale;
}

json_t *sizing_case_keys(const BenchCase *each) {
    const BenchPart *part = each->part;
    json_t *keys =
        json_pack("{ss ss so so}", "workload", part->workload, "device",
                  label_word(DEVICE_WORDS, each->device).text, "nodes",
                  json_sprintf("%d", each->nodes), "repeat", json_sprintf("%d", each->repeat));
    if (part->key)
        json_set_text(keys, part->key, part->value);
    if (part->size_key)
        json_object_set_new(keys, part->size_key, json_sprintf("%lld", (long long)each->size));
    return keys;
}

/* Takes over `keys`. */
static bool plan_case(Run *run, json_t *keys, const Agents *agents, Error *error) {
    Job job;
    Runs runs = {0};
    const bool ok = plan_make_job(&job, "trial", keys, NULL, 0, error) &&
                    plan_runs(&runs, &job, agents->nodes, agents->count, error);
    if (ok)
        *run = run_copy(runs.items);
    LIST_FREE(run_schema, runs);
    job_free(&job);
    json_decref(keys);
    return ok;
}

bool sizing_place(BenchCase *each, const char *size_word, const Agents *agents, Error *why_not) {
    json_t *keys = sizing_case_keys(each);
    if (size_word)
        json_set_text(keys, each->part->size_key, size_word);
    Run run;
    if (!plan_case(&run, keys, agents, why_not))
        return false;
    json_auto_t *size = size_word ? settings_value(&run.settings, each->part->size_key) : NULL;
    each->size = size ? json_integer_value(size) : each->size;
    run_free(&run);
    return true;
}

static bool leaves_room(const BenchCase *each, const Agents *agents) {
    Run run;
    Error unused;
    if (!plan_case(&run, sizing_case_keys(each), agents, &unused))
        return false;
    bool ok = true;
    for (const Node *node = agents->nodes; node < agents->nodes + agents->count; node++)
        ok = ok && !(json_get_real(run.memory, node->host) > node->memory_available / 2);
    run_free(&run);
    return ok;
}

/* Against the last trial, whatever grows with this power of the size. */
static double growth(const BenchCase *each, int64_t size, int power) {
    return power ? pow((double)size / (double)each->size, power) : 1;
}

/* Never below the last trial's, which is known to run. */
static int64_t size_for(const BenchCase *each, const Agents *agents, double timed, double untimed) {
    const BenchPart *part = each->part;
    const double most = (double)part->most_size * pow(each->nodes, 1.0 / fmax(part->data_power, 1));
    BenchCase larger = *each;
    larger.size =
        round_size(fmin((double)each->size * pow(timed / each->seconds, 1.0 / part->power), most));
    while (larger.size > each->size &&
           (each->growing_seconds * growth(each, larger.size, part->data_power) > untimed ||
            !leaves_room(&larger, agents)))
        larger.size = round_size((double)larger.size - 1);
    return larger.size > each->size ? larger.size : each->size;
}

/* `least_setup` is that of all its trials so far, which stands for opening libraries and GPUs. */
static bool try_once(BenchCase *each, Agents *agents, double *least_setup, Error *fault) {
    json_t *keys = sizing_case_keys(each);
    json_set_text(keys, "repeat", "1");
    json_set_text(keys, "timeout", "2m");
    Run run;
    if (!plan_case(&run, keys, agents, fault))
        return false;
    launch_run(agents, &(ActiveRun){.run = &run, .folder = "/", .log_path = "/dev/null"});
    const bool ok = samples_are_usable(&run) || fail(fault, "%s", run.reason ? run.reason : "");
    if (ok) {
        *least_setup = fmin(*least_setup, run.phases.setup);
        each->seconds = run.seconds.median;
        each->fixed_seconds = run.phases.launch + *least_setup;
        each->growing_seconds = run.phases.setup - *least_setup + run.phases.check;
    }
    run_free(&run);
    return ok;
}

bool sizing_try(BenchCase *each, Agents *agents, double enough, Error *why_not) {
    double least_setup = NAN;
    BenchCase next = *each;
    for (int trial = 0; trial < MOST_TRIALS && !signals_caught(); trial++) {
        if (!try_once(&next, agents, &least_setup, why_not))
            return !strstr(why_not->text, LIBRARY_IS_MISSING);
        *each = next;
        if (!each->part->size_key || each->seconds >= enough)
            break;
        next.size = size_for(each, agents, fmin(3 * enough, MOST_GROWTH * each->seconds),
                             fmax(10 * enough, 1));
        if (next.size == each->size)
            break;
    }
    return true;
}

void sizing_choose(BenchCase *each, const Agents *agents, double seconds) {
    if (isnan(each->seconds) || each->size_is_given)
        return;
    const BenchPart *part = each->part;
    const int64_t size =
        part->size_key ? size_for(each, agents, seconds / each->repeat, seconds) : 0;
    const double one = each->seconds * growth(each, size, part->power);
    /* The main part is set up again for each repeat. */
    const double between =
        part->is_main ? each->growing_seconds * growth(each, size, part->data_power) : 0;
    each->repeat = (int)fmax(fmin(seconds / (one + between), MOST_REPEATS), each->repeat);
    each->size = size;
}
