/* `build`: all of a job's builds are done before its first run, so that a mistake costs no time on
 * the nodes. Where several make one file, each one's runs get a copy of it as it was then. */
#pragma once

#include "workloads/workload.h"

/* For ExternalProgram.build. */
bool build_all(JobRuns runs, const char *folder, FILE *log, Error *error);
