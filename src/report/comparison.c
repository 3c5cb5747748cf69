#include "report/comparison.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/machines.h"
#include "report/pairs.h"
#include "report/words.h"
#include "result/energy.h"
#include "result/samples.h"
#include "result/study.h"

#include <stdlib.h>

static const Field side_fields[] = {{FIELD(ComparedRun, run)},
                                    {FIELD(ComparedRun, status)},
                                    {FIELD(ComparedRun, seconds)},
                                    {FIELD(ComparedRun, repeats)},
                                    {0}};
static const Schema side_schema = {sizeof(ComparedRun), .fields = side_fields};

static const Field metric_fields[] = {{FIELD(ComparedMetric, name)},
                                      {FIELD(ComparedMetric, unit)},
                                      {FIELD(ComparedMetric, better), .words = BETTER_WORDS},
                                      {FIELD(ComparedMetric, old)},
                                      {FIELD(ComparedMetric, new)},
                                      {FIELD(ComparedMetric, ratio)},
                                      {FIELD(ComparedMetric, low)},
                                      {FIELD(ComparedMetric, high)},
                                      {FIELD(ComparedMetric, verdict)},
                                      {0}};
static const Schema metric_schema = {sizeof(ComparedMetric), .fields = metric_fields};

static const Field pair_fields[] = {
    {FIELD(ComparedPair, label)},
    {MAP(ComparedPair, settings)},
    {NESTED(ComparedPair, old, side_schema)},
    {NESTED(ComparedPair, new, side_schema)},
    {FIELD(ComparedPair, ratio)},
    {FIELD(ComparedPair, low)},
    {FIELD(ComparedPair, high)},
    {FIELD(ComparedPair, verdict)},
    {LIST_OF(ComparedPair, metrics, metric_schema), .if_unset = LEFT_OUT},
    {0}};
static const Schema pair_schema = {sizeof(ComparedPair), .fields = pair_fields};

static const Field comparison_fields[] = {
    {FIELD(Comparison, format)},
    {FIELD(Comparison, status), .words = "ok worse unknown"},
    {FIELD(Comparison, conclusion)},
    {FIELD(Comparison, threshold)},
    {LIST_OF(Comparison, runs, pair_schema), .if_unset = AS_EMPTY},
    {TEXTS(Comparison, differences)},
    {TEXTS(Comparison, warnings)},
    {FIELD(Comparison, of_benches), .if_unset = LEFT_OUT},
    {0},
};
const Schema comparison_schema = {sizeof(Comparison), .fields = comparison_fields};

/* How many pairs there are of each kind. */
typedef struct {
    int pairs, measured, slower, broken, unsure, incomparable;
    int worse_metrics, unsure_metrics;
} Tally;

/* With what the workload recorded in words, such as the kernels that a library chose. */
static json_t *circumstances_of(const Run *run) {
    json_auto_t *own = run_workload_fields(run);
    json_t *circumstances = study_conditions(run), *value;
    const char *name;
    json_object_foreach (own, name, value)
        if (json_is_string(value))
            json_object_set(circumstances, name, value);
    return circumstances;
}

static const char *judge_times(Comparison *comparison, Tally *tally, Ratio ratio, Pair pair) {
    if (!isfinite(ratio.low)) {
        tally->unsure++;
        return "too few repeats";
    }
    tally->measured++;
    if (ratio.high < 1)
        return "faster";
    double limit = 1 + comparison->threshold;
    if (ratio.low > 1) {
        tally->slower += ratio.value > limit;
        return ratio.value > limit ? "slower" : "within the threshold";
    }
    if (ratio.value > limit && pair.new->seconds.min > limit *pair.old->seconds.max) {
        tally->unsure++; /* every repeat was slower, however wide the interval is */
        return "too few repeats";
    }
    if (ratio.value > limit)
        json_append_once(comparison->warnings,
                         "some runs took longer by more than the threshold, but their noise is "
                         "larger still; more repeats or quieter nodes would settle it");
    return "within noise";
}

/* For a metric that went the wrong way by more than the threshold, but within its noise. */
static const char *judge_noisy_loss(Comparison *comparison, Tally *tally, bool rose,
                                    const Metric *old, const Metric *new) {
    const double old_worst = rose ? old->max : old->min;
    const double least_loss = rose ? new->min - old_worst : old_worst - new->max;
    if (least_loss > comparison->threshold * fabs(old_worst)) {
        tally->unsure_metrics++;
        return "too few repeats";
    }
    json_append_once(comparison->warnings,
                     "some metrics are worse by more than the threshold, but their noise is larger "
                     "still; more repeats or quieter nodes would settle it");
    return "within noise";
}

/* Only one that says which way is better can fail the comparison. */
static const char *judge_metric(Comparison *comparison, Tally *tally, const ComparedMetric *row,
                                const Metric *old, const Metric *new) {
    if (!isfinite(row->low))
        return "too few repeats";
    const bool rose = row->ratio > 1, gained = rose == (row->better == BETTER_HIGHER);
    const bool is_loss = row->better && !gained && fabs(row->ratio - 1) > comparison->threshold;
    if (row->low <= 1 && row->high >= 1)
        return is_loss ? judge_noisy_loss(comparison, tally, rose, old, new) : "within noise";
    if (!row->better)
        return rose ? "higher" : "lower";
    tally->worse_metrics += is_loss;
    return gained ? "better" : is_loss ? "worse" : "within the threshold";
}

static void compare_metrics(Comparison *comparison, Tally *tally, ComparedPair *row, Pair pair) {
    FOR_EACH (new, pair.new->metrics) {
        const Metric *old = metrics_find(pair.old->metrics, new->name);
        if (text_equal(new->name, SECONDS_METRIC))
            continue;
        if (!old || (old->unit && new->unit && !text_equal(old->unit, new->unit))) {
            AUTO_FREE char *warning =
                text_format(old ? "the metric %s has another unit in OLD, so it is not compared"
                                : "OLD has no repeats of the metric %s, so it is not compared; run "
                                  "the older job again",
                            new->name);
            json_append_once(comparison->warnings, warning);
            continue;
        }
        const Ratio ratio = samples_metric_ratio(new, old);
        ComparedMetric metric = {.name = text_copy(new->name),
                                 .better = new->better ? new->better : old->better,
                                 .old = old->median,
                                 .new = new->median,
                                 .ratio = ratio.value,
                                 .low = ratio.low,
                                 .high = ratio.high};
        text_set(&metric.unit, new->unit ? new->unit : old->unit);
        metric.verdict = text_copy(judge_metric(comparison, tally, &metric, old, new));
        LIST_ADD(row->metrics, metric);
    }
    FOR_EACH (old, pair.old->metrics) {
        if (!old->better || metrics_find(pair.new->metrics, old->name))
            continue;
        AUTO_FREE char *warning = text_format("NEW lacks the metric %s", old->name);
        json_append_once(comparison->warnings, warning);
    }
}

static bool times_are_comparable(Comparison *comparison, Pair pair) {
    if (pair.old->shared_nodes || pair.new->shared_nodes)
        json_append_once(comparison->warnings,
                         "some times were taken on shared nodes, where runs can slow each other; "
                         "run with concurrent=false for times to rely on");
    const char *old = settings_predate(&pair.old->settings);
    const char *new = settings_predate(&pair.new->settings);
    if (old == new)
        return true;
    AUTO_FREE char *warning =
        text_format("times of %s from before it had the key '%s' are not comparable with later "
                    "ones; run the older job again for a new reference",
                    pair.old->settings.workload, old ? old : new);
    json_append_once(comparison->warnings, warning);
    return false;
}

bool comparison_has_like_energy(Comparison *comparison, const Run *old, const Run *new) {
    if (!old->energy.source || !new->energy.source)
        return false;
    if (energy_is_at_wall(&old->energy) == energy_is_at_wall(&new->energy))
        return true;
    AUTO_FREE char *warning = text_format(
        "the energy in %s is wall power, and in the other from the nodes' sensors, which show "
        "less; the two cannot be compared",
        energy_is_at_wall(&old->energy) ? "OLD" : "NEW");
    json_append_once(comparison->warnings, warning);
    return false;
}

static const char *judge(Comparison *comparison, Tally *tally, ComparedPair *row, Pair pair) {
    if (!pair.old)
        return "only in NEW";
    if (pair.old->status != STATUS_OK)
        return "did not pass in OLD";
    Status status = pair.new ? pair.new->status : STATUS_SKIPPED;
    if (status != STATUS_OK) {
        tally->broken++;
        return status == STATUS_WRONG ? "wrong" : status == STATUS_FAILED ? "failed" : "missing";
    }
    comparison_has_like_energy(comparison, pair.old, pair.new);
    if (!times_are_comparable(comparison, pair)) {
        tally->incomparable++;
        return "not comparable";
    }
    if (!samples_are_usable(pair.old) || !samples_are_usable(pair.new)) {
        tally->unsure++;
        return "no time to compare";
    }
    json_auto_t *before = circumstances_of(pair.old), *now = circumstances_of(pair.new);
    machines_list_changes(comparison->differences, "", before, now);
    Ratio ratio = samples_ratio(pair.new, pair.old);
    row->ratio = ratio.value;
    row->low = ratio.low;
    row->high = ratio.high;
    compare_metrics(comparison, tally, row, pair);
    return judge_times(comparison, tally, ratio, pair);
}

ComparedRun comparison_side(const Run *run, Runs runs) {
    if (!run)
        return (ComparedRun){NONE, NULL, NAN, NONE};
    int repeats = run->seconds.samples.count;
    return (ComparedRun){(int)(run - runs.items) + 1,
                         text_copy(words_for_status(run->status, run->stored).text),
                         repeats ? run->seconds.median : NAN, repeats};
}

static void warn_of_auto_size(Comparison *comparison, Pair pair) {
    if (!(pair.old && pair.new) && (pair.old ? pair.old : pair.new)->size_is_auto)
        json_append_once(comparison->warnings,
                         "a size of auto follows the free memory, so it differs from run to run; "
                         "give both jobs the same number");
}

/* A fault that is certain outranks a doubt, but results with nothing in common show no fault. */
static void conclude(Comparison *comparison, Tally tally) {
    double percent = 100 * comparison->threshold;
    comparison->status = COMPARISON_UNKNOWN;
    char *text;
    if (tally.pairs > 0 && tally.slower + tally.broken + tally.worse_metrics > 0) {
        comparison->status = COMPARISON_WORSE;
        text =
            text_format("Worse: %d slower by more than the noise and %g%%; %d that passed in OLD "
                        "wrong, failed or missing in NEW.",
                        tally.slower, percent, tally.broken);
        if (tally.worse_metrics > 0)
            text_append(&text, " %d metric%s worse by that much.", tally.worse_metrics,
                        tally.worse_metrics == 1 ? " is" : "s are");
    } else if (tally.pairs == 0) {
        text = text_copy("Cannot tell: no run has the same settings in both results; run the same "
                         "job on as many nodes and cores.");
    } else if (tally.unsure > 0) {
        text = text_format(
            "Cannot tell: %d pair%s had too few timed repeats. Each side needs %d or more, "
            "and more than that if they are noisy; run both with repeat=5 or higher.",
            tally.unsure, text_plural(tally.unsure), SAMPLES_NEEDED);
    } else if (tally.unsure_metrics > 0) {
        text = text_copy("Cannot tell: a metric was worse in every repeat, but is too noisy to "
                         "call; run both with more repeats.");
    } else if (tally.measured == 0 && tally.incomparable > 0) {
        comparison->status = COMPARISON_OK;
        text = text_copy("What passed in OLD still passes, but no times could be compared.");
    } else if (tally.measured == 0) {
        text = text_copy("Cannot tell: no run that both results have passed in OLD.");
    } else {
        comparison->status = COMPARISON_OK;
        text = text_format("No slowdown beyond both the noise and %g%%, in %d pair%s.", percent,
                           tally.measured, text_plural(tally.measured));
    }
    comparison->conclusion = text;
}

static json_t *keys_varied_in_both(Runs old, Runs new) {
    Runs both = {0}; /* borrows what the runs own */
    FOR_EACH (run, old)
        LIST_ADD(both, *run);
    FOR_EACH (run, new)
        LIST_ADD(both, *run);
    json_t *varied = words_varied_keys(both);
    free(both.items);
    return varied;
}

static bool are_the_same(const Result *old, const Result *new) {
    if (old->started && !text_equal(old->started, new->started))
        return false; /* the usual case, without the work below */
    json_auto_t *one = result_json(old), *other = result_json(new);
    return json_equal(one, other);
}

Comparison comparison_make(const Result *old, const Result *new, double threshold) {
    if (old->bench && new->bench)
        return comparison_of_benches(old, new, threshold);
    Comparison comparison = {.format = RESULT_FORMAT,
                             .threshold = threshold,
                             .differences = machines_differences(old, new),
                             .warnings = json_array()};
    json_auto_t *varied = keys_varied_in_both(old->runs, new->runs);
    bool as_versions;
    Pairs pairs = pairs_find(old->runs, new->runs, &as_versions);
    Tally tally = {0};
    FOR_EACH (pair, pairs) {
        const Settings *settings = pair->old ? &pair->old->settings : &pair->new->settings;
        AUTO_FREE char *keys = words_for_keys(settings, varied);
        ComparedPair row = {text_copy(*keys ? keys : settings->workload),
                            settings_json(settings),
                            comparison_side(pair->old, old->runs),
                            comparison_side(pair->new, new->runs),
                            .ratio = NAN,
                            .low = NAN,
                            .high = NAN};
        row.verdict = text_copy(judge(&comparison, &tally, &row, *pair));
        tally.pairs += pair->old && pair->new;
        warn_of_auto_size(&comparison, *pair);
        LIST_ADD(comparison.runs, row);
    }
    free(pairs.items);
    if (as_versions && tally.pairs > 0)
        json_append_text(comparison.warnings,
                         "no run has the same settings in both results, so they were taken for "
                         "two versions of one program; see what differs");
    if (are_the_same(old, new))
        json_append_text(comparison.warnings, "OLD and NEW are the same result");
    conclude(&comparison, tally);
    return comparison;
}
