#include "report/plots.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/chart.h"
#include "report/groups.h"
#include "report/words.h"
#include "result/study.h"

#include <stdlib.h>

enum { MOST_CURVES = CHART_MOST_LINES };

typedef struct {
    json_t *numbers; /* each curve's name -> its number, from 0 */
    Group runs[MOST_CURVES];
    const char *count; /* the one that was swept, which is then the x axis; or NULL */
} Curves;

static double workers(const Run *run) {
    return (double)study_workers(run);
}

static int fewer_workers(const void *a, const void *b) {
    double difference = workers(*(const Run *const *)a) - workers(*(const Run *const *)b);
    return (difference > 0) - (difference < 0);
}

static const Run **sorted_by_workers(Group runs) {
    const Run **sorted = memory_zeroed(runs.count, sizeof(Run *));
    for (int i = 0; i < runs.count; i++)
        sorted[i] = runs.items[i];
    qsort(sorted, runs.count, sizeof(Run *), fewer_workers);
    return sorted;
}

static bool repeats_a_count(Group runs) {
    AUTO_FREE const Run **sorted = sorted_by_workers(runs);
    for (int i = 1; i < runs.count; i++)
        if (workers(sorted[i]) == workers(sorted[i - 1]))
            return true;
    return false;
}

/* The keys that name a series' curves. Where it reaches one count of workers in several ways, it
 * has a curve for each count of threads and nodes. */
static json_t *naming_keys(const json_t *varied, Group series) {
    bool several_ways = repeats_a_count(series);
    json_t *keys = json_object(), *folders;
    const char *key;
    json_object_foreach ((json_t *)varied, key, folders) {
        bool is_way = text_equal(key, NAME_OF(Settings, threads)) ||
                      text_equal(key, NAME_OF(Settings, nodes));
        bool is_on_axis = text_starts_with(key, NAME_OF(Settings, ranks)) ||
                          text_equal(key, NAME_OF(Settings, oversubscribe));
        if (is_way ? several_ways : !is_on_axis)
            json_object_set(keys, key, folders);
    }
    return keys;
}

static char *words_for_curve(const Run *run, const json_t *keys) {
    if (!run->for_one_rank)
        return words_for_keys(&run->settings, keys);
    AUTO_SETTINGS Settings stated = run_stated_settings(run);
    return words_for_keys(&stated, keys);
}

static void add_series(Curves *curves, const char *label, Runs runs, const json_t *varied,
                       Group series) {
    int baseline = series.items[0]->study.baseline;
    const Run *base = baseline >= 1 && baseline <= runs.count ? &runs.items[baseline - 1] : NULL;
    if (!base || (series.count == 1 && series.items[0] == base))
        return; /* it begins other series' curves */
    json_auto_t *keys = naming_keys(varied, series);
    FOR_EACH (run, series) {
        AUTO_FREE char *words = words_for_curve(*run, keys);
        AUTO_FREE char *name = text_format("%s%s%s", label, *label && *words ? ": " : "", words);
        bool is_new = !json_has(curves->numbers, name);
        if (is_new)
            json_set_count(curves->numbers, name, (int64_t)json_object_size(curves->numbers));
        int64_t number = json_get_count(curves->numbers, name);
        if (number >= MOST_CURVES)
            continue;
        if (is_new && base->study.series != (*run)->study.series)
            LIST_ADD(curves->runs[number], base);
        LIST_ADD(curves->runs[number], *run);
    }
}

static int series_of(const Run *run) {
    return isfinite(run->speedup) ? run->study.series : NONE;
}

static Curves find_curves(LabelledResults results) {
    Curves curves = {.numbers = json_object()};
    FOR_EACH (each, results) {
        Runs runs = each->result->runs;
        Groups all_series = groups_by(runs, series_of);
        json_auto_t *varied = words_varied_keys(runs);
        FOR_EACH (series, all_series)
            add_series(&curves, results.count > 1 ? each->label : "", runs, varied, *series);
        groups_free(all_series);
    }
    return curves;
}

typedef enum { TIME, SPEEDUP, EFFICIENCY } Figure;

static const struct {
    const char *name, *title, *caption, *axis;
} measures[] = {
    [TIME] = {"time", "Time", "The median; bars span the fastest and the slowest repeat.",
              "seconds"},
    [SPEEDUP] = {"speedup", "Speed-up",
                 "Against the smallest run. The ideal rises only with more cores or GPUs.",
                 "speed-up"},
    [EFFICIENCY] = {"efficiency", "Efficiency", "Speed-up as a part of the ideal.",
                    "efficiency (%)"},
};

typedef struct {
    double value, low, high, ideal;
} Point;

static Point point_of(Figure measure, const Run *run) {
    double median = run->seconds.median, least = run->seconds.min, most = run->seconds.max;
    if (measure == TIME)
        return (Point){median, least, most, NAN};
    double value = measure == SPEEDUP ? run->speedup : 100 * run->efficiency;
    return (Point){value, value * median / most, value * median / least,
                   measure == SPEEDUP ? run->study.ideal : 100};
}

static double x_of(const Curves *curves, const Run *run) {
    json_auto_t *count = curves->count ? settings_value(&run->settings, curves->count) : NULL;
    return json_is_number(count) ? json_number_value(count) : workers(run);
}

static void add_x_axis(char **script, const Curves *curves, Group runs) {
    Reals values = {0};
    bool threaded = false;
    FOR_EACH (run, runs) {
        LIST_ADD(values, x_of(curves, *run));
        threaded = threaded || (*run)->settings.threads > 1;
    }
    chart_add_x_axis(script, values, true,
                     curves->count ? curves->count
                     : threaded    ? "ranks × threads"
                                   : "ranks");
    free(values.items);
}

/* Logarithmic, so that perfect scaling is a straight line; but from zero where the values should
 * stay level, as efficiency and the times of weak scaling should. */
static void add_y_axis(char **script, Figure measure, Group runs) {
    double least = INFINITY, most = 0;
    FOR_EACH (run, runs) {
        Point point = point_of(measure, *run);
        least = fmin(least, point.low);
        most = fmax(most, fmax(point.high, point.ideal));
    }
    text_append(script, "set ylabel '%s'\n", measures[measure].axis);
    if (measure == EFFICIENCY || most < (measure == TIME ? 5 : 2) * least) {
        text_append(script, "set yrange [0:%g]\n", 1.1 * most);
        return;
    }
    text_append(script, "set logscale y %d\nset yrange [%g:%g]\n", measure == TIME ? 10 : 2,
                least / 1.15, 1.15 * most);
    if (measure == TIME && most < 300 * least)
        text_append(script,
                    "set ytics (1)\nset for [e=-7:6] ytics add (10.**e, 2*10.**e, 5*10.**e)\n");
}

static void add_plot(Plots *plots, Figure measure, const Curves *curves) {
    AUTO_FREE char *data =
        text_format("# %s %s low high ideal shared\n", curves->count ? curves->count : "workers",
                    measure == TIME ? "seconds" : measures[measure].name);
    AUTO_FREE char *ideals = text_copy(""), *lines = NULL;
    Group all_runs = {0};
    bool any_shared = false;
    int drawn = 0;
    const char *name;
    json_t *unused;
    json_object_foreach (curves->numbers, name, unused) {
        if (drawn == MOST_CURVES)
            break;
        AUTO_FREE char *title = gnuplot_quote(*name ? name : "measured");
        Group runs = curves->runs[drawn];
        AUTO_FREE const Run **sorted = sorted_by_workers(runs);
        text_append(&data, "%s# %s\n", drawn ? "\n\n" : "", title);
        for (int i = 0; i < runs.count; i++) {
            Point point = point_of(measure, sorted[i]);
            bool shared = sorted[i]->study.shared;
            text_append(&data, "%.0f %.6g %.6g %.6g %.6g %d\n", x_of(curves, sorted[i]),
                        point.value, point.low, point.high, point.ideal, shared);
            any_shared = any_shared || shared;
            LIST_ADD(all_runs, sorted[i]);
        }
        if (measure != TIME)
            text_append(&ideals,
                        "data index %d using 1:5 with lines dashtype 2 linecolor rgb '#777777' "
                        "%s, \\\n",
                        drawn, drawn ? "notitle" : "title 'ideal'");
        text_append(&lines,
                    "%sdata index %d using 1:2:3:4 with yerrorlines linetype %d linewidth 1.6 "
                    "pointtype 7 pointsize 0.6 title %s",
                    drawn ? ", \\\n" : "", drawn, drawn + 1, title);
        drawn++;
    }
    if (any_shared)
        text_append(&lines,
                    ", \\\ndata using 1:($6 > 0 ? $2 : NaN) with points pointtype 6 pointsize "
                    "1.5 linecolor rgb '#222222' title 'ranks share a core or GPU'");
    AUTO_FREE char *script = NULL;
    add_x_axis(&script, curves, all_runs);
    add_y_axis(&script, measure, all_runs);
    free(all_runs.items);
    text_append(&script, "set key maxcolumns 1\nplot %s%s", ideals, lines);
    AUTO_FREE char *caption = text_copy(measures[measure].caption);
    if (json_object_size(curves->numbers) > MOST_CURVES)
        text_append(&caption, " The first %d of %zu curves.", MOST_CURVES,
                    json_object_size(curves->numbers));
    gnuplot_add(plots, measures[measure].name, measures[measure].title, caption,
                320 + 18 * (drawn + any_shared), script, data);
}

void plots_add_curves(Plots *plots, LabelledResults results, const Sweep *sweep) {
    Curves curves = find_curves(results);
    curves.count = sweep_layout_axis(sweep) ? sweep_layout_axis(sweep)->key : NULL;
    for (size_t i = 0; curves.runs[0].count > 0 && i < LENGTH(measures); i++)
        add_plot(plots, (Figure)i, &curves);
    for (int i = 0; i < MOST_CURVES; i++)
        free(curves.runs[i].items);
    json_decref(curves.numbers);
}
