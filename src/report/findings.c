#include "report/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/groups.h"
#include "report/network_findings.h"
#include "report/words.h"
#include "result/samples.h"
#include "result/study.h"

enum { MOST_GROUPS_TOLD = 3 };
#define GOOD_EFFICIENCY 0.9

/* Runs that are measured against the same one. */
typedef struct {
    Runs all;
    const json_t *varied;
    Group members;
    const Run *base;
} Measured;

static int number_of(const Measured *group, const Run *run) {
    return (int)(run - group->all.items) + 1;
}

static int baseline_of(const Run *run) {
    return run->study.baseline;
}

static double speedup_of(const Run *run) {
    return run->speedup;
}

static int ratio_to_of(const Run *run) {
    return run->study.ratio_to;
}

static double ratio_of(const Run *run) {
    return run->study.ratio;
}

/* Takes the varied keys that all members have in common out of `own`: "size=64", or "". */
static char *name_series(const Measured *group, json_t *own) {
    json_auto_t *common = json_object();
    const char *key;
    json_t *folders;
    json_object_foreach ((json_t *)group->varied, key, folders) {
        json_auto_t *first = words_setting_named(&group->base->settings, key);
        bool same = true;
        FOR_EACH (run, group->members) {
            json_auto_t *value = words_setting_named(&(*run)->settings, key);
            same = same && (value == first || json_equal(value, first));
        }
        json_object_set(same ? common : own, key, folders);
    }
    return words_for_keys(&group->base->settings, common);
}

static bool is_within_noise(const Run *best, const Run *other) {
    return best != other && study_speed_ratio(best, other).low <= 1;
}

static void describe_lead(char **line, const Measured *group, const Run *best, const Run *other) {
    const Ratio lead = study_speed_ratio(best, other);
    AUTO_FREE char *interval = words_for_interval(lead.low, lead.high);
    text_append(line, "%s the speed of run %d", words_for_factor(lead.value).text,
                number_of(group, other));
    if (interval)
        text_append(line, " (95%% interval %s)", interval);
}

static char *describe_fastest(const Measured *group, double (*speed)(const Run *)) {
    const Run *best = group->members.items[0], *next = best; /* the first among equals */
    FOR_EACH (run, group->members)
        if (speed(*run) > speed(best))
            best = *run;
    FOR_EACH (run, group->members)
        if (*run != best && (next == best || speed(*run) > speed(next)))
            next = *run;
    json_auto_t *own = json_object();
    AUTO_FREE char *series = name_series(group, own), *keys = words_for_keys(&best->settings, own);
    const Run *other = best == group->base ? next : group->base;
    const bool is_unsure = is_within_noise(best, other);
    char *line =
        text_format("Fastest: %s %d (%s)%s%s", is_unsure ? "no clear winner. Run" : "run",
                    number_of(group, best), keys, *series ? " of those with " : "", series);
    if (other != best && isfinite(speed(best)) && isfinite(speed(other))) {
        text_append(&line, is_unsure ? " has " : ", at ");
        describe_lead(&line, group, best, other);
    }
    if (is_unsure)
        text_append(&line, ", which is within the noise");
    else if (is_within_noise(best, next))
        text_append(&line, "; run %d is as fast within the noise", number_of(group, next));
    text_append(&line, ".");
    return line;
}

/* With perfect scaling, a run would take `efficiency` of its time, split as the baseline's is.
 * Whatever a part takes beyond that is its loss, so the losses add up to 1 - efficiency. */
static void describe_loss(char **line, const Run *run, const Run *base) {
    double compute = run->study.compute, base_compute = base->study.compute;
    double transfer = run->study.transfer, base_transfer = base->study.transfer;
    double waiting = (compute + transfer) * run->study.imbalance;
    double base_waiting = (base_compute + base_transfer) * base->study.imbalance;
    const struct {
        const char *cause;
        double part, base_part;
    } parts[] = {
        {"the computing itself, which does not shrink in step", compute, base_compute},
        {"transfers to and from the GPU", transfer, base_transfer},
        {"waiting for the slowest rank", waiting, base_waiting},
        {"MPI", 1 - compute - transfer - waiting, 1 - base_compute - base_transfer - base_waiting},
    };
    const char *cause = NULL;
    double most = 0;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        double loss = parts[i].part - run->efficiency * parts[i].base_part;
        if (loss > most) {
            most = loss;
            cause = parts[i].cause;
        }
    }
    if (cause)
        text_append(line, "; the largest loss, %.0f%% of its time, is in %s", 100 * most, cause);
}

static void describe_limit(json_t *lines, const Measured *group) {
    const Run *largest = group->base, *shared = NULL;
    FOR_EACH (run, group->members) {
        if ((*run)->study.hardware > largest->study.hardware)
            largest = *run;
        if ((*run)->study.shared)
            shared = *run;
    }
    if (!isfinite(largest->efficiency))
        return;
    json_auto_t *own = json_object();
    AUTO_FREE char *hardware = words_for_hardware(&largest->study), *line = NULL,
                   *series = name_series(group, own);
    if (largest == group->base) {
        line = text_format("Every one of these runs has %s: only the layout differs", hardware);
    } else {
        line = text_format("On %s%s%s, run %d has an efficiency of %.0f%%", hardware,
                           *series ? " with " : "", series, number_of(group, largest),
                           100 * largest->efficiency);
        if (largest->efficiency < GOOD_EFFICIENCY)
            describe_loss(&line, largest, group->base);
    }
    text_append(&line, ".");
    if (shared)
        text_append(&line, " Ranks that share a %s, as in run %d, add no hardware.",
                    label_word(UNIT_WORDS, shared->study.unit).text, number_of(group, shared));
    json_append_text(lines, line);
    network_describe_paying_size(lines, group->all, largest);
}

static void describe_scaling(json_t *lines, const Measured *group) {
    AUTO_FREE char *line = describe_fastest(group, speedup_of);
    if (group->base->settings.scaling == SCALING_WEAK)
        text_append(&line, " The scaling is weak, so speed is work per second.");
    json_append_text(lines, line);
    describe_limit(lines, group);
}

static void describe_ratio(json_t *lines, const Measured *group) {
    AUTO_FREE char *line = describe_fastest(group, ratio_of);
    json_append_text(lines, line);
}

static void describe_groups(json_t *lines, Runs runs, int (*base_of)(const Run *),
                            void (*tell)(json_t *lines, const Measured *group)) {
    Groups groups = groups_by(runs, base_of);
    json_auto_t *varied = groups.count ? words_varied_keys(runs) : NULL;
    for (int i = 0; i < groups.count && i < MOST_GROUPS_TOLD; i++) {
        Group members = groups.items[i];
        tell(lines, &(Measured){runs, varied, members, &runs.items[base_of(members.items[0]) - 1]});
    }
    int more = groups.count - MOST_GROUPS_TOLD;
    if (more > 0)
        json_array_append_new(
            lines, json_sprintf("The table has %d more such group%s.", more, text_plural(more)));
    groups_free(groups);
}

static void describe_large_baselines(json_t *lines, Runs runs) {
    AUTO_FREE char *list = NULL;
    for (int i = 0; i < runs.count; i++) {
        if (runs.items[i].study.baseline != i + 1 || study_workers(&runs.items[i]) == 1)
            continue;
        AUTO_FREE char *layout = words_for_layout(&runs.items[i]);
        text_append(&list, "%srun %d (%s)", list ? ", " : "", i + 1, layout);
    }
    if (list)
        json_array_append_new(lines, json_sprintf("The baseline for speed-up and efficiency is %s, "
                                                  "not one rank of one thread.",
                                                  list));
}

json_t *findings_of(const Result *result) {
    json_t *lines = json_array();
    describe_large_baselines(lines, result->runs);
    describe_groups(lines, result->runs, baseline_of, describe_scaling);
    network_describe_busy_links(lines, result->runs);
    describe_groups(lines, result->runs, ratio_to_of, describe_ratio);
    return lines;
}
