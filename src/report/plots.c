#include "report/plots.h"

Plots plots_of(LabelledResults results) {
    Plots plots = {0};
    __attribute__((cleanup(sweep_free))) Sweep sweep = sweep_of(results);
    plots_add_curves(&plots, results, &sweep);
    const bool has_curves = plots_add_sweep(&plots, &sweep);
    plots_add_series(&plots, &sweep);
    plots_add_runs(&plots, results, has_curves);
    plots_add_sensors(&plots, &sweep);
    return plots;
}
