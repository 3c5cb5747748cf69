/* Plots with a line for each run: a program's series, and the sensors over time. */
#include "report/plots.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/chart.h"
#include "report/words.h"

#include <stdlib.h>

enum { MOST_SERIES = 12 };

/* The axes get their titles from `first`. */
static void add_series(Plots *plots, const Sweep *sweep, const char *name, const Run *first) {
    AUTO_FREE char *label = words_for_series_y(first, name);
    Chart chart = {.title = name,
                   .caption = "Of several repeats, the median.",
                   .x_label = words_for_series_x(first, name),
                   .y_label = label};
    FOR_EACH (each, sweep->runs) {
        AUTO_FREE char *line = sweep_line_name(sweep, each, NULL);
        size_t i;
        json_t *pair;
        json_array_foreach (json_object_get(each->run->series, name), i, pair) {
            const json_t *x = json_array_get(pair, 0), *y = json_array_get(pair, 1);
            const double value = json_number_value(y);
            if (json_is_number(x) && json_is_number(y))
                chart_add(&chart, line, (ChartPoint){json_number_value(x), value, value, value});
        }
    }
    chart_finish(&chart, plots, name, "series");
}

void plots_add_series(Plots *plots, const Sweep *sweep) {
    json_auto_t *seen = json_object();
    const char *name;
    json_t *unused;
    FOR_EACH (each, sweep->runs) {
        json_object_foreach (each->run->series, name, unused) {
            if (json_has(seen, name) || json_object_size(seen) == MOST_SERIES)
                continue;
            json_object_set_new(seen, name, json_true());
            add_series(plots, sweep, name, each->run);
        }
    }
}

static int longest_first(const void *left, const void *right) {
    const SweptRun *a = left, *b = right;
    const double difference = b->run->phases.total - a->run->phases.total;
    return difference > 0 ? 1 : difference < 0 ? -1 : a->number - b->number;
}

static void add_readings(Chart *chart, const char *line, Reals readings, double step) {
    for (int i = 0; i < readings.count; i++)
        chart_add(chart, line,
                  (ChartPoint){(i + 0.5) * step, readings.items[i], readings.items[i],
                               readings.items[i]});
}

void plots_add_sensors(Plots *plots, const Sweep *sweep) {
    Chart heat = {.title = "Temperature",
                  .caption = "The hottest of each node's sensors, from the launch on.",
                  .x_label = "seconds",
                  .y_label = "°C",
                  .is_continuous = true};
    Chart power = {.title = "Power",
                   .caption = "Each node's own sensor, from the launch on.",
                   .x_label = "seconds",
                   .y_label = "watts",
                   .from_zero = true,
                   .is_continuous = true};
    AUTO_FREE SweptRun *runs = memory_zeroed((size_t)sweep->runs.count, sizeof *runs);
    for (int i = 0; i < sweep->runs.count; i++)
        runs[i] = sweep->runs.items[i];
    qsort(runs, (size_t)sweep->runs.count, sizeof *runs, longest_first);
    for (const SweptRun *each = runs; each < runs + sweep->runs.count; each++) {
        AUTO_FREE char *run = sweep_line_name(sweep, each, NULL);
        FOR_EACH (node, each->run->sensors) {
            AUTO_FREE char *line =
                text_format("%s%s%s", node->host ? node->host : "", *run ? ", " : "", run);
            add_readings(&heat, line, node->history.celsius, node->history.step);
            add_readings(&power, line, node->history.watts, node->history.step);
        }
    }
    chart_finish(&heat, plots, "temperature", "over-time");
    chart_finish(&power, plots, "power", "over-time");
}
