/* What a report plots. The results are laid over one another. */
#pragma once

#include "report/axes.h"
#include "report/gnuplot.h"

enum { PLOTS_MOST_METRICS = 12 };
#define PLOTS_MEDIAN_CAPTION "The median; bars span the least and the most of the repeats."

/* All of the following, not yet drawn. */
Plots plots_of(LabelledResults results);

/* Time, speed-up and efficiency against the nodes, ranks or threads. */
void plots_add_curves(Plots *plots, LabelledResults results, const Sweep *sweep);

/* Time, rate and metrics against the numeric keys that were swept. False if there are none. */
bool plots_add_sweep(Plots *plots, const Sweep *sweep);

/* A program's series; and temperature and power over time. */
void plots_add_series(Plots *plots, const Sweep *sweep);
void plots_add_sensors(Plots *plots, const Sweep *sweep);

/* A bar for each run (time, speed ratio, the split of the time, energy and metrics), and then the
 * pictures that workloads declare. With `has_curves`, bars that would say the same are left out. */
void plots_add_runs(Plots *plots, LabelledResults results, bool has_curves);
