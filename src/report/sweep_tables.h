/* A sweep's runs as tables (see table.h), a row for each, without columns that no run fills. */
#pragma once

#include "result/result.h"

/* Settings, time, rate and the figures of the study. */
json_t *tabulate_speeds(const Result *result);

/* Where the time went, energy and the answer. */
json_t *tabulate_details(const Result *result);
