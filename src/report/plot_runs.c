/* Plots that show runs one by one. */
#include "report/plots.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/pictures.h"
#include "report/words.h"
#include "result/energy.h"

#include <stdlib.h>

enum { MOST_BARS = 40, MOST_BESIDE_CURVES = 12, BAR_HEIGHT = 36, KEY_HEIGHT = 50 };

typedef struct {
    const char *name, *title, *caption;
    const char *columns, *script;
    char *(*numbers)(const Run *run); /* NULL for a run that has no bar */
    bool has_key;
    const char *metric; /* in place of `numbers` */
} Bars;

typedef struct {
    char *name;
    const Run *run;
} NamedRun;

typedef LIST(NamedRun) NamedRuns;

static char *time_numbers(const Run *run) {
    if (isfinite(run->speedup))
        return NULL; /* it is on a curve */
    return text_format("%.6g %.6g %.6g", run->seconds.median, run->seconds.min, run->seconds.max);
}

static char *ratio_numbers(const Run *run) {
    double ratio = run->study.ratio, median = run->seconds.median;
    if (!(ratio > 0))
        return NULL;
    return text_format("%.6g %.6g %.6g", ratio, ratio * median / run->seconds.max,
                       ratio * median / run->seconds.min);
}

static char *split_numbers(const Run *run) {
    const Study *study = &run->study;
    if (!(study->compute >= 0))
        return NULL;
    return text_format("%.4g %.4g %.4g %.4g", 100 * study->compute, 100 * study->transfer,
                       100 * study->mpi, 100 * study->idle);
}

static char *energy_numbers(const Run *run) {
    return isfinite(run->energy.joules) ? text_format("%.6g", run->energy.joules) : NULL;
}

static char *metric_numbers(const Run *run, const char *name) {
    const Metric *metric = metrics_find(run->metrics, name);
    return metric ? text_format("%.15g %.15g %.15g", metric->median, metric->min, metric->max)
                  : NULL;
}

#define BAR(from, to) "data using (0):1:(" from "):(" to "):($1-0.05):($1+0.35) with boxxyerror "
#define PLAIN_BAR "set xrange [0:*]\nplot " BAR("0", "$3") "linetype 6 notitle"
#define WHISKERS ", \\\ndata using 3:($1+0.15):4:5 with xerrorbars linetype 7 pointtype 0 notitle"

/* clang-format off */
static const Bars kinds[] = {
    {"times", "Time of each run", "The median; bars span the fastest and the slowest repeat.",
     "seconds low high", "set xlabel 'seconds'\n" PLAIN_BAR WHISKERS, time_numbers, false, NULL},
    {"ratio", "Speed ratio", "Against the first device, precision or version; more is faster.",
     "ratio low high", "set xlabel 'speed ratio'\n" PLAIN_BAR WHISKERS, ratio_numbers, false, NULL},
    {"split", "Where the time goes", "The mean of the ranks. Idle is time after a rank has ended.",
     "compute transfer mpi idle",
     "set xlabel 'part of the time (%)'\nset xrange [0:100]\nplot "
     BAR("0", "$3") "linetype 1 title 'compute', \\\n"
     BAR("$3", "$3+$4") "linetype 3 title 'transfer', \\\n"
     BAR("$3+$4", "$3+$4+$5") "linetype 2 title 'MPI', \\\n"
     BAR("$3+$4+$5", "100") "linecolor rgb '#bbbbbb' title 'idle'",
     split_numbers, true, NULL},
    {"energy", "Energy", "For one repeat; the notes name the sensor.",
     "joules", "set xlabel 'joules'\n" PLAIN_BAR, energy_numbers, false, NULL},
};
/* clang-format on */

/* Those that have a study. */
static NamedRuns name_runs(LabelledResults results) {
    NamedRuns named = {0};
    FOR_EACH (each, results) {
        Runs runs = each->result->runs;
        json_auto_t *varied = words_varied_keys(runs);
        for (int i = 0; i < runs.count; i++) {
            if (runs.items[i].study.hardware == NONE)
                continue;
            AUTO_FREE char *keys = words_for_keys(&runs.items[i].settings, varied);
            char *name = text_copy(results.count > 1 ? each->label : "");
            if (runs.count > 1)
                text_append(&name, "%srun %d: %s", *name ? ", " : "", i + 1, keys);
            LIST_ADD(named, (NamedRun){name, &runs.items[i]});
        }
    }
    return named;
}

/* Each name stands above its bar, where it has the plot's whole width. */
static void add_bars(Plots *plots, const Bars *kind, NamedRuns named) {
    AUTO_FREE char *data = text_format("# row run %s\n", kind->columns);
    int count = 0;
    FOR_EACH (each, named) {
        AUTO_FREE char *numbers =
            kind->metric ? metric_numbers(each->run, kind->metric) : kind->numbers(each->run);
        if (!numbers || ++count > MOST_BARS)
            continue;
        const bool at_wall =
            kind->numbers == energy_numbers && energy_is_at_wall(&each->run->energy);
        AUTO_FREE char *name = text_format("%s%s", each->name, at_wall ? " (wall power)" : "");
        AUTO_FREE char *quoted = gnuplot_quote(name);
        text_append(&data, "%d %s %s\n", count, quoted, numbers);
    }
    if (count < 2)
        return;
    int shown = count < MOST_BARS ? count : MOST_BARS;
    AUTO_FREE char *script =
        text_format("set style fill solid noborder\nunset ytics\nset border 1\nset lmargin 2\n"
                    "set x2range [0:1]\nset yrange [%d.6:0.4]\n%s, \\\n"
                    "data using (0):($1-0.3):2 axes x2y1 with labels left offset 0.3,0 notitle",
                    shown, kind->script);
    AUTO_FREE char *caption = text_copy(kind->caption);
    if (shown < count)
        text_append(&caption, " The first %d of %d runs.", shown, count);
    gnuplot_add(plots, kind->name, kind->title, caption,
                100 + BAR_HEIGHT * shown + (kind->has_key ? KEY_HEIGHT : 0), script, data);
}

static void add_pictures(Plots *plots, NamedRuns named) {
    FOR_EACH (each, named)
        if (pictures_have_frames(each->run))
            pictures_add(plots, each->run, each->name);
    FOR_EACH (each, named)
        pictures_add(plots, each->run, each->name);
}

/* Its axis can then start at 0. */
static bool is_never_negative(NamedRuns named, const char *name) {
    double most = 0;
    FOR_EACH (each, named) {
        const Metric *metric = metrics_find(each->run->metrics, name);
        if (metric && metric->min < 0)
            return false;
        most = fmax(most, metric ? metric->max : 0);
    }
    return most > 0;
}

static void add_metrics(Plots *plots, NamedRuns named) {
    Metrics metrics = {0};
    FOR_EACH (each, named)
        metrics_collect(&metrics, each->run->metrics, PLOTS_MOST_METRICS);
    FOR_EACH (metric, metrics) {
        AUTO_FREE char *label = words_with_unit(metric->name, metric->unit),
                       *quoted = gnuplot_quote(label);
        AUTO_FREE char *name = gnuplot_unused_name(*plots, metric->name, "metric");
        AUTO_FREE char *script =
            text_format("set xlabel %s\n%splot " BAR("0", "$3") "linetype 6 notitle" WHISKERS,
                        quoted, is_never_negative(named, metric->name) ? "set xrange [0:*]\n" : "");
        add_bars(plots,
                 &(Bars){name, metric->name, PLOTS_MEDIAN_CAPTION, "median low high", script, NULL,
                         false, metric->name},
                 named);
    }
    free(metrics.items);
}

void plots_add_runs(Plots *plots, LabelledResults results, bool has_curves) {
    NamedRuns named = name_runs(results);
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (!has_curves || named.count <= MOST_BESIDE_CURVES || kinds[i].numbers != time_numbers)
            add_bars(plots, &kinds[i], named);
    if (!has_curves)
        add_metrics(plots, named);
    add_pictures(plots, named);
    FOR_EACH (each, named)
        free(each->name);
    free(named.items);
}
