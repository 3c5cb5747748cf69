#include "report/chart.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The least that gnuplot leaves for the plot itself, and the widest that a digit gets. */
enum { AXIS_PIXELS = 350, LETTER_PIXELS = 8, MOST_DOTS = 40 };
#define MARGIN 0.04

void chart_add(Chart *chart, const char *line, ChartPoint point) {
    if (!isfinite(point.x) || !isfinite(point.y) || !isfinite(point.low) || !isfinite(point.high))
        return;
    if (!chart->numbers)
        chart->numbers = json_object();
    if (!json_has(chart->numbers, line))
        json_set_count(chart->numbers, line, (int64_t)json_object_size(chart->numbers));
    const int64_t number = json_get_count(chart->numbers, line);
    if (number < CHART_MOST_LINES)
        LIST_ADD(chart->lines[number], point);
}

static Label tick_label(double value) {
    Label label = label_number(value);
    if (strlen(label.text) > 10 && value != floor(value))
        snprintf(label.text, sizeof label.text, "%.6g", value);
    return label;
}

typedef struct {
    double value;
    double left, right; /* of its label, in pixels */
} Tick;

typedef LIST(Tick) Ticks;

/* Every so many from the right, where the labels are longest; 0 if that never leaves three apart.
 */
static int even_stride(Ticks ticks) {
    for (int stride = 1; stride == 1 || 2 * stride < ticks.count; stride++) {
        int i = ticks.count - 1;
        while (i >= stride && ticks.items[i - stride].right <= ticks.items[i].left)
            i -= stride;
        if (i < stride)
            return stride;
    }
    return 0;
}

static void add_ticks(char **script, Ticks ticks) {
    const int stride = even_stride(ticks);
    double taken_from = INFINITY;
    text_append(script, "set xtics (");
    for (int i = ticks.count; i-- > 0;) {
        const Tick *tick = &ticks.items[i];
        const bool labelled =
            stride ? (ticks.count - 1 - i) % stride == 0 : tick->right <= taken_from;
        if (labelled || ticks.count <= 2 * MOST_DOTS)
            text_append(script, "%s'%s' %.15g%s", isfinite(taken_from) ? ", " : "",
                        labelled ? tick_label(tick->value).text : "", tick->value,
                        labelled ? "" : " 1");
        taken_from = labelled ? tick->left : taken_from;
    }
    text_append(script, ")\n");
}

void chart_add_x_axis(char **script, Reals values, bool logarithmic, const char *label) {
    AUTO_FREE double *sorted = reals_sorted(values);
    AUTO_FREE char *quoted = gnuplot_quote(label);
    const double least = sorted[0], most = sorted[values.count - 1];
    const double span = logarithmic ? log(most / least) : most - least;
    const double margin = span > 0 ? MARGIN * span : logarithmic ? 0.1 : fmax(fabs(least), 1);
    text_append(script, "%sset xrange [%.15g:%.15g]\nset xlabel %s\nset rmargin 4\n",
                logarithmic ? "set logscale x\nunset mxtics\n" : "",
                logarithmic ? least / exp(margin) : least - margin,
                logarithmic ? most * exp(margin) : most + margin, quoted);
    Ticks ticks = {0};
    for (int i = 0; i < values.count; i++) {
        const double place = (logarithmic ? log(sorted[i] / least) : sorted[i] - least) *
                             AXIS_PIXELS / (span + 2 * margin);
        const double reach = LETTER_PIXELS * ((double)strlen(tick_label(sorted[i]).text) + 1) / 2;
        if (i == 0 || sorted[i] > sorted[i - 1])
            LIST_ADD(ticks, (Tick){sorted[i], place - reach, place + reach});
    }
    add_ticks(script, ticks);
    free(ticks.items);
}

/* Whether the values lie more evenly on a logarithmic axis: its widest gap is the smaller part. */
static bool is_spread_by_factors(Reals values) {
    AUTO_FREE double *sorted = reals_sorted(values);
    const double least = sorted[0], most = sorted[values.count - 1];
    double linear = 0, logarithmic = 0;
    for (int i = 1; least > 0 && i < values.count; i++) {
        linear = fmax(linear, (sorted[i] - sorted[i - 1]) / (most - least));
        logarithmic = fmax(logarithmic, log(sorted[i] / sorted[i - 1]) / log(most / least));
    }
    return least > 0 && most >= 8 * least && logarithmic < linear;
}

/* Tables by message size often begin at 0, which a logarithmic axis has no place for. */
static bool leave_out_zeros(Reals *values) {
    Reals rest = {0};
    FOR_EACH (value, *values)
        if (*value != 0)
            LIST_ADD(rest, *value);
    AUTO_FREE double *sorted =
        rest.count > 3 && rest.count < values->count ? reals_sorted(rest) : NULL;
    const bool leaves =
        sorted && sorted[rest.count - 1] >= 1000 * sorted[0] && is_spread_by_factors(rest);
    free(leaves ? values->items : rest.items);
    *values = leaves ? rest : *values;
    return leaves;
}

static void add_y_axis(char **script, const Chart *chart, double least, double most,
                       bool x_is_logarithmic) {
    AUTO_FREE char *quoted = gnuplot_quote(chart->y_label);
    text_append(script, "set ylabel %s\n", quoted);
    /* Against a logarithmic x, a power law is then a straight line. */
    if (least > 0 && most >= (x_is_logarithmic ? 8 : 100) * least && !chart->is_continuous) {
        text_append(script, "set logscale y\nset yrange [%g:%g]\n", least / 1.15, most * 1.15);
        if (most < 300 * least)
            text_append(
                script,
                "set ytics (%g)\nset for [e=%.0f:%.0f] ytics add (10.**e, 2*10.**e, 5*10.**e)\n",
                pow(10, floor(log10(least))), floor(log10(least)), ceil(log10(most)));
        return;
    }
    const double size = fmax(fmax(-least, most), 1e-300);
    const double margin = most - least > 1e-12 * size ? 0.08 * (most - least)
                          : least == 0                ? 1
                                                      : 0.1 * size;
    if (chart->from_zero && least >= 0 && most > 0) {
        text_append(script, "set yrange [0:%g]\n", 1.1 * most);
        return;
    }
    text_append(script, "set yrange [%.17g:%.17g]\nset format y '%%.%dg'\n", least - margin,
                most + margin, (int)fmin(fmax(6, 2 + ceil(log10(size / margin))), 15));
}

static int by_x(const void *a, const void *b) {
    const double left = ((const ChartPoint *)a)->x, right = ((const ChartPoint *)b)->x;
    return (left > right) - (left < right);
}

static void add_line(char **data, char **lines, const Chart *chart, int number, const char *name) {
    const ChartLine line = chart->lines[number];
    AUTO_FREE char *title = gnuplot_quote(name);
    AUTO_FREE char *rows = NULL;
    size_t size;
    bool has_bars = false;
    FILE *stream = open_memstream(&rows, &size);
    qsort(line.items, (size_t)line.count, sizeof(ChartPoint), by_x);
    FOR_EACH (point, line) {
        fprintf(stream, "%.15g %.15g %.15g %.15g\n", point->x, point->y, point->low, point->high);
        has_bars = has_bars || point->high > point->low;
    }
    fclose(stream);
    text_append(data, "%s# %s\n%s", number ? "\n\n" : "", title, rows);
    const bool has_dots = line.count == 1 || (!chart->is_continuous && line.count <= MOST_DOTS);
    text_append(lines, "%sdata index %d using %s linetype %d linewidth 1.6%s title %s",
                number ? ", \\\n" : "", number,
                has_bars   ? "1:2:3:4 with yerrorlines"
                : has_dots ? "1:2 with linespoints"
                           : "1:2 with lines",
                number + 1, has_bars || has_dots ? " pointtype 7 pointsize 0.5" : "", title);
}

static void add_plot(const Chart *chart, Plots *plots, const char *name) {
    AUTO_FREE char *x_title = gnuplot_quote(chart->x_label),
                   *y_title = gnuplot_quote(chart->y_label);
    AUTO_FREE char *data = text_format("# %s %s low high\n", x_title, y_title), *lines = NULL,
                   *script = NULL;
    Reals xs = {0};
    double least = NAN, most = NAN;
    int drawn = 0, named = 0;
    const char *line;
    json_t *unused;
    json_object_foreach (chart->numbers, line, unused) {
        if (drawn == CHART_MOST_LINES)
            break;
        FOR_EACH (point, chart->lines[drawn]) {
            LIST_ADD(xs, point->x);
            least = fmin(least, point->low), most = fmax(most, point->high);
        }
        add_line(&data, &lines, chart, drawn++, line);
        named += *line != '\0';
    }
    const bool lacks_zero = !chart->is_continuous && leave_out_zeros(&xs);
    const bool logarithmic = !chart->is_continuous && is_spread_by_factors(xs);
    if (chart->is_continuous)
        text_append(&script, "set xlabel %s\nset xrange [0:*]\nset rmargin 4\n", x_title);
    else
        chart_add_x_axis(&script, xs, logarithmic, chart->x_label);
    free(xs.items);
    add_y_axis(&script, chart, least, most, logarithmic);
    text_append(&script, "%s\nplot %s", named ? "set key maxcolumns 1" : "unset key", lines);
    AUTO_FREE char *caption =
        text_format("%s%s", chart->caption, lacks_zero ? " The point at 0 is off the axis." : "");
    if (json_object_size(chart->numbers) > CHART_MOST_LINES)
        text_append(&caption, " The first %d of %zu lines.", drawn,
                    json_object_size(chart->numbers));
    gnuplot_add(plots, name, chart->title, caption, 320 + 18 * named, script, data);
}

void chart_finish(Chart *chart, Plots *plots, const char *name, const char *suffix) {
    bool has_line = false;
    for (int i = 0; i < CHART_MOST_LINES; i++)
        has_line = has_line || chart->lines[i].count > 1;
    AUTO_FREE char *unused_name = gnuplot_unused_name(*plots, name, suffix);
    if (has_line)
        add_plot(chart, plots, unused_name);
    for (int i = 0; i < CHART_MOST_LINES; i++)
        free(chart->lines[i].items);
    json_decref(chart->numbers);
}
