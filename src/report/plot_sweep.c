/* Time, rate and metrics against the numeric keys that were swept. */
#include "report/plots.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/chart.h"
#include "report/words.h"

#include <stdlib.h>

enum { MOST_AXES = 2 };

/* `metric` is NULL for the run's own time and rate. */
typedef struct {
    const char *name, *title, *label, *metric;
    ChartPoint (*point)(const Run *run, const char *metric);
} Quantity;

static ChartPoint time_of(const Run *run, const char *metric) {
    (void)metric;
    return (ChartPoint){0, run->seconds.median, run->seconds.min, run->seconds.max};
}

static ChartPoint rate_of(const Run *run, const char *metric) {
    (void)metric;
    const double work = run->rate.value * run->seconds.median;
    return (ChartPoint){0, run->rate.value, work / run->seconds.max, work / run->seconds.min};
}

static ChartPoint metric_of(const Run *run, const char *name) {
    const Metric *metric = metrics_find(run->metrics, name);
    return metric ? (ChartPoint){0, metric->median, metric->min, metric->max}
                  : (ChartPoint){.y = NAN};
}

static void add_chart(Plots *plots, const Sweep *sweep, const Axis *axis, Quantity quantity) {
    const char *key = words_for_key(axis->key);
    AUTO_FREE char *title = text_format("%s by %s", quantity.title, key),
                   *suffix = text_format("by-%s", key);
    Chart chart = {.title = title,
                   .caption = PLOTS_MEDIAN_CAPTION,
                   .x_label = key,
                   .y_label = quantity.label,
                   .from_zero = !quantity.metric};
    FOR_EACH (each, sweep->runs) {
        AUTO_FREE char *line = sweep_line_name(sweep, each, axis);
        ChartPoint point = quantity.point(each->run, quantity.metric);
        const Metric *metric = metrics_find(each->run->metrics, quantity.metric);
        chart.from_zero = chart.from_zero || (metric && metric->better);
        point.x = sweep_number(each, axis);
        chart_add(&chart, line, point);
    }
    chart_finish(&chart, plots, quantity.name, suffix);
}

/* NULL unless all runs that have a rate of their own have it in one unit. */
static const char *rate_unit_of(const Sweep *sweep) {
    const char *unit = NULL;
    FOR_EACH (each, sweep->runs) {
        const char *own = isfinite(each->run->work) ? each->run->rate.unit : NULL;
        if (unit && own && !text_equal(unit, own))
            return NULL;
        unit = own ? own : unit;
    }
    return unit;
}

static void add_axis(Plots *plots, const Sweep *sweep, const Axis *axis) {
    /* The curves of a scaling study have its times. */
    if (!axis->is_layout || !gnuplot_has(*plots, "speedup"))
        add_chart(plots, sweep, axis, (Quantity){"time", "Time", "seconds", NULL, time_of});
    if (rate_unit_of(sweep))
        add_chart(plots, sweep, axis,
                  (Quantity){"rate", "Rate", rate_unit_of(sweep), NULL, rate_of});
    Metrics metrics = {0};
    FOR_EACH (each, sweep->runs)
        metrics_collect(&metrics, each->run->metrics, PLOTS_MOST_METRICS);
    FOR_EACH (metric, metrics) {
        AUTO_FREE char *label = words_with_unit(metric->name, metric->unit);
        add_chart(plots, sweep, axis,
                  (Quantity){metric->name, metric->name, label, metric->name, metric_of});
    }
    free(metrics.items);
}

bool plots_add_sweep(Plots *plots, const Sweep *sweep) {
    const int before = plots->count;
    for (int i = 0; i < sweep->axes.count && i < MOST_AXES && sweep->axes.items[i].is_numeric; i++)
        if (i == 0 ||
            sweep->axes.items[i].distinct > 2) /* two values are read off the first's lines */
            add_axis(plots, sweep, &sweep->axes.items[i]);
    return plots->count > before;
}
