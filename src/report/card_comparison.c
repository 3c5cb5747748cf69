/* Two benches, rate against rate, whatever their sizes and nodes. */
#include "report/comparison.h"

#include "base/text.h"
#include "report/card.h"
#include "report/machines.h"
#include "report/table.h"
#include "report/words.h"
#include "result/samples.h"

typedef struct {
    const Result *old, *new;
    Comparison comparison;
    int measured, slower, broken, unsure;
} Tally;

static ComparedMetric metric_of(const char *name, const char *unit, double old, double new) {
    return (ComparedMetric){text_copy(name), text_copy(unit), BETTER_HIGHER, old, new,
                            new / old,       .low = NAN,      .high = NAN};
}

/* The noise of the times stands for that of a rate that has no samples of its own. */
static const char *judge_rate(Tally *tally, ComparedMetric *rate, const Run *old, const Run *new) {
    const char *figure = bench_part_of(old)->figure;
    const Metric *before = metrics_find(old->metrics, figure),
                 *now = metrics_find(new->metrics, figure);
    const Ratio noise = before && now ? samples_metric_ratio(now, before) : samples_ratio(new, old);
    const double threshold = tally->comparison.threshold;
    rate->low = rate->ratio * noise.low / noise.value;
    rate->high = rate->ratio * noise.high / noise.value;
    tally->measured++;
    if (rate->low <= 1 && rate->high >= 1)
        return "within noise";
    if (fabs(rate->ratio - 1) <= threshold)
        return "within the threshold";
    if (!isfinite(rate->low)) {
        tally->unsure += rate->ratio < 1;
        return rate->ratio < 1 ? "lower, noise unknown" : "higher, noise unknown";
    }
    tally->slower += rate->ratio < 1;
    return rate->ratio < 1 ? "slower" : "faster";
}

static const char *judge(Tally *tally, ComparedMetric *rate, const Run *old, const Run *new) {
    if (!old || !new)
        return old ? "only in OLD" : "only in NEW";
    if (isnan(rate->old))
        return "did not pass in OLD";
    if (isnan(rate->new)) {
        tally->broken++;
        return new->status == STATUS_WRONG    ? "wrong"
               : new->status == STATUS_FAILED ? "failed"
                                              : "missing";
    }
    return samples_are_usable(old) && samples_are_usable(new) ? judge_rate(tally, rate, old, new)
                                                              : "no time to compare";
}

static void add_rate_a_watt(Tally *tally, ComparedPair *row, const Run *old, const Run *new) {
    const ComparedMetric rate = row->metrics.items[0];
    if (!old || !new || isnan(rate.ratio) ||
        !comparison_has_like_energy(&tally->comparison, old, new))
        return;
    if (!text_equal(old->energy.source, new->energy.source))
        json_append_once(tally->comparison.warnings,
                         "the watts are from different sensors, which cover different parts of a "
                         "machine; power_command gives figures to compare");
    else
        LIST_ADD(row->metrics, metric_of("rate a watt", rate.unit, rate.old / old->energy.watts,
                                         rate.new / new->energy.watts));
}

static void note_sizes(Tally *tally, const BenchPart *part, const Run *old, const Run *new) {
    if (!old || !new || !part->size_key)
        return;
    json_auto_t *before = settings_value(&old->settings, part->size_key),
                *now = settings_value(&new->settings, part->size_key);
    if (!json_equal(before, now))
        json_append_once(tally->comparison.warnings,
                         "some sizes differ, and larger ones tend to give higher rates; each "
                         "card has its sizes");
}

static void add_pair(Tally *tally, const BenchPart *part, Device device, bool on_several) {
    const Run *old = card_find_run(tally->old, part, device, on_several);
    const Run *new = card_find_run(tally->new, part, device, on_several), *either = old ? old : new;
    if (!either)
        return;
    char *label = text_format("%s, %s, %d", part->title, device == DEVICE_GPU ? "GPU" : "CPU",
                              either->settings.nodes);
    const int nodes = new ? new->settings.nodes : either->settings.nodes;
    if (nodes != either->settings.nodes)
        text_append(&label, " and %d", nodes);
    text_append(&label, " node%s", text_plural(nodes));
    ComparedMetric rate = metric_of("rate", part->unit, old ? bench_rate(part, old) : NAN,
                                    new ? bench_rate(part, new) : NAN);
    const char *verdict = judge(tally, &rate, old, new);
    rate.verdict = text_copy(verdict);
    ComparedPair row = {label,
                        settings_json(&either->settings),
                        comparison_side(old, tally->old->runs),
                        comparison_side(new, tally->new->runs),
                        .ratio = 1 / rate.ratio,
                        .low = 1 / rate.high,
                        .high = 1 / rate.low,
                        .verdict = text_copy(verdict)};
    LIST_ADD(row.metrics, rate);
    add_rate_a_watt(tally, &row, old, new);
    note_sizes(tally, part, old, new);
    LIST_ADD(tally->comparison.runs, row);
}

static void conclude(Tally *tally) {
    Comparison *comparison = &tally->comparison;
    const double percent = 100 * comparison->threshold;
    comparison->status = tally->slower + tally->broken ? COMPARISON_WORSE
                         : tally->measured             ? COMPARISON_OK
                                                       : COMPARISON_UNKNOWN;
    char *text =
        comparison->status == COMPARISON_WORSE
            ? text_format("Worse: %d of %d rates lower by more than the noise and %g%%; %d that "
                          "passed in OLD wrong, failed or missing in NEW.",
                          tally->slower, tally->measured, percent, tally->broken)
        : comparison->status == COMPARISON_OK
            ? text_format("No slowdown beyond both the noise and %g%%, in %d pair%s.", percent,
                          tally->measured, text_plural(tally->measured))
            : text_copy("Cannot tell: no part passed in both benches.");
    if (tally->unsure)
        text_append(&text, " %d lower rate%s had too few repeats to judge.", tally->unsure,
                    text_plural(tally->unsure));
    comparison->conclusion = text;
}

Comparison comparison_of_benches(const Result *old, const Result *new, double threshold) {
    Tally tally = {old, new,
                   .comparison = {.format = RESULT_FORMAT,
                                  .threshold = threshold,
                                  .differences = machines_differences(old, new),
                                  .warnings = json_array(),
                                  .of_benches = true}};
    for (const BenchPart *part = bench_parts; part->title; part++)
        for (int i = 0; i < 4; i++)
            add_pair(&tally, part, i / 2 ? DEVICE_GPU : DEVICE_CPU, i % 2);
    conclude(&tally);
    return tally.comparison;
}

json_t *comparison_tabulate_rates(const Comparison *comparison) {
    bool has_watts = false;
    FOR_EACH (row, comparison->runs)
        has_watts = has_watts || row->metrics.count > 1;
    json_t *table = json_array();
    table_heading(table, has_watts ? "part|unit|old|new|new/old|old a watt|new a watt|verdict"
                                   : "part|unit|old|new|new/old|verdict");
    FOR_EACH (row, comparison->runs) {
        const ComparedMetric *rate = row->metrics.items;
        table_row(table);
        table_cell(table, "%s", row->label);
        table_cell(table, "%s", rate->unit);
        table_cell(table, "%s", card_number(rate->old).text);
        table_cell(table, "%s", card_number(rate->new).text);
        table_cell(table, "%s", card_number(rate->ratio).text);
        if (has_watts) {
            table_cell(table, "%s", card_number(row->metrics.count > 1 ? rate[1].old : NAN).text);
            table_cell(table, "%s", card_number(row->metrics.count > 1 ? rate[1].new : NAN).text);
        }
        table_cell(table, "%s", row->verdict);
    }
    return table;
}
