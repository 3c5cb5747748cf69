#include "bench/choose.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "bench/keys.h"
#include "bench/sizing.h"
#include "plan/plan.h"
#include "result/result.h"
#include "result/samples.h"
#include "spec/document.h"

#include <stdlib.h>
#include <string.h>

enum { MAIN_WEIGHT = 2, PAIRS_TO_REPEAT = 15 };

/* In a bench of the usual length, for a part of weight 1. The least gives each repeat the second
 * that power needs; past the most, a rate no longer changes. */
#define TRIAL_SECONDS 0.1
#define LEAST_TIMED_SECONDS 6.0
#define MOST_TIMED_SECONDS 10.0

typedef struct {
    Agents *agents;
    const json_t *keys;
    double length; /* against the usual one */
    LIST(BenchCase) cases;
    json_t *skipped;
} Choice;

static void skip(Choice *choice, const BenchCase *each, const char *reason) {
    AUTO_FREE char *title = bench_title(each->part, each->device, each->nodes);
    AUTO_FREE char *text = text_copy(reason);
    char *override = strstr(text, ". memory_check=false"); /* not a key of bench's */
    if (override)
        *override = '\0';
    char *advice = strstr(text, " (device=cpu"), *cause = strstr(text, ", but ");
    if (advice && cause) /* the planner's words are for a user who asked for the GPU */
        *advice = '\0';
    json_set_text(choice->skipped, title, advice && cause ? cause + strlen(", but ") : text);
}

/* How many of the nodes, from the first, have a GPU. */
static int count_gpu_nodes(Choice *choice) {
    const Agents *agents = choice->agents;
    for (int i = 0; i < agents->count; i++) {
        const Node *node = &agents->nodes[i];
        if (node->gpus.count > 0)
            continue;
        AUTO_FREE char *reason =
            text_format("%s has no usable GPU: %s", node->host,
                        node->why_no_gpu ? node->why_no_gpu : "none was found");
        if (!json_says(choice->keys, "device", "cpu"))
            json_set_text(choice->skipped, i ? "the GPUs of all nodes" : "the GPUs", reason);
        return i;
    }
    return agents->count;
}

static void add_case(Choice *choice, const BenchPart *part, Device device, int nodes) {
    const Workload *workload = workload_find(part->workload);
    const bool pairs_take_long = nodes * (nodes - 1) > PAIRS_TO_REPEAT * 2 * choice->length;
    const bool is_once = part->is_main || (workload->spans_nodes && pairs_take_long);
    BenchCase each = {part,
                      device,
                      nodes,
                      part->first_size,
                      is_once ? 1 : SAMPLES_NEEDED,
                      .size_is_given = part->is_main && json_has(choice->keys, "size"),
                      .seconds = NAN,
                      .fixed_seconds = NAN};
    const json_t *given = each.size_is_given ? json_object_get(choice->keys, "size") : NULL;
    each.size = json_is_integer(given) ? json_integer_value(given) : each.size;
    Error why_not;
    if (sizing_place(&each, json_string_value(given), choice->agents, &why_not))
        LIST_ADD(choice->cases, each);
    else
        skip(choice, &each, why_not.text);
}

static void list_cases(Choice *choice) {
    const int all = choice->agents->count, with_gpus = count_gpu_nodes(choice);
    for (const BenchPart *part = bench_parts; part->title; part++) {
        const Workload *workload = workload_find(part->workload);
        for (int on_gpus = 0; on_gpus <= !workload->cpu_only; on_gpus++) {
            const Device device = on_gpus ? DEVICE_GPU : DEVICE_CPU;
            const int usable = on_gpus ? with_gpus : all;
            if (!bench_wants(choice->keys, part, device))
                continue;
            if (workload->spans_nodes && all == 1)
                json_set_text(choice->skipped, part->title, "it needs two nodes or more");
            if (!workload->spans_nodes && usable > 0)
                add_case(choice, part, device, 1);
            if (all > 1 && usable == all)
                add_case(choice, part, device, all);
        }
    }
}

/* On all nodes it starts from what one node did. A given size is tried small, to find a library
 * that is missing. */
static bool try_case(Choice *choice, BenchCase *each, const BenchCase *before, Error *why_not) {
    const BenchPart *part = each->part;
    const double enough = TRIAL_SECONDS * fmin(fmax(choice->length, 0.1), 3);
    if (each->size_is_given) {
        BenchCase small = *each;
        small.size = part->first_size;
        return sizing_try(&small, choice->agents, 0, why_not);
    }
    if (part->size_key && before && before->part == part && before->device == each->device)
        each->size = before->size;
    return workload_find(part->workload)->spans_nodes ||
           sizing_try(each, choice->agents, enough, why_not);
}

static bool try_cases(Choice *choice, Error *error) {
    int kept = 0;
    FOR_EACH (each, choice->cases) {
        Error why_not;
        const bool can_run =
            try_case(choice, each, kept ? &choice->cases.items[kept - 1] : NULL, &why_not);
        if (!signals_none_caught(error))
            return false;
        AUTO_FREE char *title = bench_title(each->part, each->device, each->nodes);
        if (!agents_are_healthy(choice->agents, error))
            return fail_within(error, "while trying %s", title);
        if (can_run)
            choice->cases.items[kept++] = *each;
        else
            skip(choice, each, why_not.text);
    }
    choice->cases.count = kept;
    return true;
}

static double weight_of(const BenchCase *each) {
    return each->part->is_main ? MAIN_WEIGHT : 1;
}

/* A quarter is kept for set-ups and checks. */
static void share_time(Choice *choice, double seconds) {
    double weights = 0;
    FOR_EACH (each, choice->cases) {
        weights += weight_of(each);
        seconds -= fmax(each->fixed_seconds, 0);
    }
    const double timed = fmin(fmax(0.75 * seconds / weights, choice->length * LEAST_TIMED_SECONDS),
                              fmax(choice->length, 1) * MOST_TIMED_SECONDS);
    FOR_EACH (each, choice->cases)
        sizing_choose(each, choice->agents, weight_of(each) * timed);
}

static bool has_enough(const Choice *choice, Error *error) {
    const bool needs_main = json_has(choice->keys, "size");
    FOR_EACH (each, choice->cases)
        if (!needs_main || each->part->is_main)
            return true;
    const char *title, *last = "none of the workloads runs on that device";
    json_t *reason;
    json_object_foreach (choice->skipped, title, reason)
        last = json_string_value(reason);
    return fail(error, "%s: %s", needs_main ? "Linpack cannot run" : "no part can run", last);
}

/* The timeout keeps a part that hangs from losing those after it. */
static bool make_job(Job *job, const Job *asked, const Choice *choice, Error *error) {
    json_auto_t *keys = json_object();
    FOR_EACH (each, choice->cases) {
        json_t *own = sizing_case_keys(each);
        const double timeout = 2 * BENCH_USUAL_SECONDS * fmax(choice->length, 1);
        if (!each->size_is_given)
            json_object_set_new(own, "timeout",
                                json_sprintf("%.0fs", timeout + each->nodes * each->nodes));
        json_array_append_new(json_list_under(keys, "cases"), own);
    }
    if (!plan_make_job(job, asked->name, keys, NULL, 0, error))
        return false;
    job->bench = json_copy(asked->bench);
    json_object_set(job->bench, BENCH_SKIPPED, choice->skipped);
    return true;
}

static int choose(Job *job, const Job *asked, Choice *choice, Error *error) {
    const double end = clock_now() + json_get_real(choice->keys, "time");
    list_cases(choice);
    if (!signals_none_caught(error) || !has_enough(choice, error))
        return EXIT_REFUSED;
    fprintf(stderr, "Trying %d part%s, to choose sizes for these nodes\n", choice->cases.count,
            text_plural(choice->cases.count));
    if (!try_cases(choice, error))
        return EXIT_FAILED;
    share_time(choice, end - clock_now());
    return has_enough(choice, error) && make_job(job, asked, choice, error) ? EXIT_OK
                                                                            : EXIT_REFUSED;
}

int bench_choose_job(Job *job, const Job *asked, Agents *agents, const char *folder, Error *error) {
    *job = (Job){0};
    AUTO_FREE char *saved = folder ? text_format("%s/job.yaml", folder) : NULL;
    if (saved && !bench_never_began(saved)) /* Slurm has requeued it */
        return plan_read_job(job, saved, NULL, 0, error) ? EXIT_OK : EXIT_REFUSED;
    json_auto_t *skipped = json_object();
    const json_t *keys = json_object_get(asked->bench, BENCH_KEYS);
    Choice choice = {agents, keys, json_get_real(keys, "time") / BENCH_USUAL_SECONDS,
                     .skipped = skipped};
    const int code = choose(job, asked, &choice, error);
    free(choice.cases.items);
    AUTO_FREE char *text = saved && code == EXIT_OK ? document_text(job->as_run) : NULL;
    return !text || result_write_file(folder, "job.yaml", text, error) ? code : EXIT_FAILED;
}
