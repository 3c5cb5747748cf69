/* A plot of lines through measured points, with axes that suit them. */
#pragma once

#include "base/json.h"
#include "report/gnuplot.h"

enum { CHART_MOST_LINES = 8 };

/* `low` and `high` are the ends of its error bar. */
typedef struct {
    double x, y, low, high;
} ChartPoint;

typedef LIST(ChartPoint) ChartLine;

/* Start it with its texts, which it borrows, and the rest as 0. */
typedef struct {
    const char *title, *caption, *x_label, *y_label;
    bool from_zero;     /* a linear y axis starts at 0, as it should for amounts */
    bool is_continuous; /* x is not a choice of the user's, so it gets round ticks and no dots */
    json_t *numbers;    /* each line's name -> its number, from 0 */
    ChartLine lines[CHART_MOST_LINES];
} Chart;

/* A point that is not finite is left out, and so are lines past the most. */
void chart_add(Chart *chart, const char *line, ChartPoint point);

/* Adds it to the plots if a line has two points, and frees it. Its files are named after `name`,
 * with `suffix` where that is taken. */
void chart_finish(Chart *chart, Plots *plots, const char *name, const char *suffix);

/* Adds gnuplot's settings for an x axis with ticks at these values, less those whose labels would
 * touch. */
void chart_add_x_axis(char **script, Reals values, bool logarithmic, const char *label);
