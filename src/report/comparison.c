#include "report/comparison.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/machines.h"
#include "report/pairs.h"
#include "report/words.h"
#include "result/result.h"
#include "result/run.h"
#include "result/samples.h"
#include "result/study.h"

#include <math.h>

typedef struct {
    const json_t *old, *new; /* the runs */
    const json_t *varied;    /* the keys that tell them apart */
    json_t *document;
    double threshold;
    int pairs, measured, slower, broken, unsure, incomparable;
} Comparison;

/* With what the workload recorded in words, such as the kernels that a library chose. */
static json_t *circumstances_of(const json_t *run) {
    json_t *circumstances = study_conditions(run), *value;
    const char *name;
    json_object_foreach ((json_t *)run, name, value)
        if (json_is_string(value) && run_is_workloads_field(name) && !text_equal(name, "log") &&
            !text_equal(name, "files"))
            json_object_set(circumstances, name, value);
    return circumstances;
}

static void list_changes(Comparison *comparison, const json_t *old, const json_t *new) {
    json_auto_t *before = circumstances_of(old), *now = circumstances_of(new);
    machines_list_changes(json_object_get(comparison->document, "differences"), "", before, now);
}

static const char *judge_times(Comparison *comparison, json_t *row, const json_t *old,
                               const json_t *new) {
    Ratio ratio = samples_ratio(new, old);
    json_set_real(row, "ratio", ratio.value);
    json_set_real(row, "low", ratio.low);
    json_set_real(row, "high", ratio.high);
    list_changes(comparison, old, new);
    if (isnan(ratio.low)) {
        comparison->unsure++;
        return "too few repeats";
    }
    comparison->measured++;
    if (ratio.high < 1)
        return "faster";
    bool past_threshold = ratio.value > 1 + comparison->threshold;
    if (ratio.low > 1) {
        comparison->slower += past_threshold;
        return past_threshold ? "slower" : "within the threshold";
    }
    if (json_get_real(json_object_get(new, "seconds"), "min") >
            (1 + comparison->threshold) * json_get_real(json_object_get(old, "seconds"), "max") &&
        past_threshold) {
        comparison->unsure++; /* every repeat was slower, however wide the interval is */
        return "too few repeats";
    }
    if (past_threshold)
        json_append_once(json_object_get(comparison->document, "warnings"),
                         "some runs took longer by more than the threshold, but their noise is "
                         "larger still; more repeats or quieter nodes would settle it");
    return "within noise";
}

static bool times_are_comparable(Comparison *comparison, const json_t *old, const json_t *new) {
    if (run_predates(old) == run_predates(new))
        return true;
    Error text;
    error_set(&text,
              "times of %s from before it had the key '%s' are not comparable with later ones; "
              "run the older job again for a new reference",
              json_get_text(json_object_get(old, "settings"), "workload"),
              run_predates(run_predates(old) ? old : new));
    json_append_once(json_object_get(comparison->document, "warnings"), text.text);
    comparison->incomparable++;
    return false;
}

static const char *judge(Comparison *comparison, json_t *row, const json_t *old,
                         const json_t *new) {
    if (!old)
        return "only in NEW";
    if (!json_says(old, "status", "ok"))
        return "did not pass in OLD";
    if (!json_says(new, "status", "ok")) {
        comparison->broken++;
        return json_says(new, "status", "wrong") || json_says(new, "status", "failed")
                   ? json_get_text(new, "status")
                   : "missing";
    }
    if (!times_are_comparable(comparison, old, new))
        return "not comparable";
    if (samples_are_usable(old) && samples_are_usable(new))
        return judge_times(comparison, row, old, new);
    comparison->unsure++;
    return "no time to compare";
}

static json_t *side_of(const json_t *run, size_t index) {
    if (!run)
        return json_null();
    return json_pack("{sI ss so sI}", "run", (json_int_t)index + 1, "status",
                     json_get_text(run, "status"), "seconds",
                     json_finite(samples_count(run) ? samples_median(run) : NAN), "repeats",
                     (json_int_t)samples_count(run));
}

static void add_row(Comparison *comparison, Pair pair) {
    const json_t *old = json_array_get(comparison->old, pair.old);
    const json_t *new = json_array_get(comparison->new, pair.new);
    comparison->pairs += old && new;
    json_t *settings = json_object_get(old ? old : new, "settings");
    AUTO_FREE char *keys = words_for_keys(settings, comparison->varied);
    json_t *row = json_pack("{so sO so so sn sn sn}", "label",
                            json_text(*keys ? keys : json_get_text(settings, "workload")),
                            "settings", settings, "old", side_of(old, pair.old), "new",
                            side_of(new, pair.new), "ratio", "low", "high");
    json_set_text(row, "verdict", judge(comparison, row, old, new));
    json_array_append_new(json_object_get(comparison->document, "runs"), row);
}

/* A fault that is certain outranks a doubt, but results with nothing in common show no fault. */
static void conclude(const Comparison *c) {
    Error text;
    const char *status = "unknown";
    if (c->pairs > 0 && c->slower + c->broken > 0) {
        status = "worse";
        error_set(&text,
                  "Worse: %d slower by more than the noise and %g%%; %d that passed in OLD wrong, "
                  "failed or missing in NEW.",
                  c->slower, 100 * c->threshold, c->broken);
    } else if (c->pairs == 0) {
        error_set(&text, "Cannot tell: no run has the same settings in both results; run the same "
                         "job on as many nodes and cores.");
    } else if (c->unsure > 0) {
        error_set(&text,
                  "Cannot tell: %d pair%s had too few timed repeats. Each side needs %d or more, "
                  "and more than that if they are noisy; run both with repeat=5 or higher.",
                  c->unsure, text_plural(c->unsure), SAMPLES_NEEDED);
    } else if (c->measured == 0 && c->incomparable > 0) {
        status = "ok";
        error_set(&text, "What passed in OLD still passes, but no times could be compared.");
    } else if (c->measured == 0) {
        error_set(&text, "Cannot tell: no run that both results have passed in OLD.");
    } else {
        status = "ok";
        error_set(&text, "No slowdown beyond both the noise and %g%%, in %d pair%s.",
                  100 * c->threshold, c->measured, text_plural(c->measured));
    }
    json_set_text(c->document, "status", status);
    json_set_text(c->document, "conclusion", text.text);
}

json_t *comparison_make(const json_t *old, const json_t *new, double threshold) {
    json_t *old_runs = json_object_get(old, "runs"), *new_runs = json_object_get(new, "runs");
    json_auto_t *all = json_copy(old_runs);
    json_array_extend(all, new_runs);
    json_auto_t *varied = words_varied_keys(all);
    json_t *document = json_pack("{si sn sn sf s[] so s[]}", "format", RESULT_FORMAT, "status",
                                 "conclusion", "threshold", threshold, "runs", "differences",
                                 machines_differences(old, new), "warnings");
    Comparison comparison = {.old = old_runs,
                             .new = new_runs,
                             .varied = varied,
                             .document = document,
                             .threshold = threshold};
    size_t count;
    AUTO_FREE Pair *pairs = pairs_find(old_runs, new_runs, &count);
    for (size_t i = 0; i < count; i++)
        add_row(&comparison, pairs[i]);
    if (json_equal((json_t *)old, (json_t *)new))
        json_append_text(json_object_get(document, "warnings"), "OLD and NEW are the same result");
    conclude(&comparison);
    return document;
}
