/* What a report plots. The results are laid over one another. */
#pragma once

#include "report/gnuplot.h"
#include "report/labelled.h"

/* Time, speed-up and efficiency against the number of ranks. */
void plots_add_curves(Plots *plots, LabelledResults results);

/* A bar for each run (time, speed ratio, the split of the time, and energy), and then the pictures
 * that workloads declare. */
void plots_add_runs(Plots *plots, LabelledResults results);
