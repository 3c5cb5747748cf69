/* The pictures that workloads declare. A sweep solves much the same problem again and again, so
 * each is of one run. */
#pragma once

#include "report/gnuplot.h"
#include "result/run.h"

/* Adds those of the run's pictures that `plots` lacks. `run_name` may be empty. */
void pictures_add(Plots *plots, const Run *run, const char *run_name);

bool pictures_have_frames(const Run *run);

/* Frames are large, so `run` loses its own if another of `runs` has some. */
void pictures_drop_spare_frames(Runs runs, Run *run);
