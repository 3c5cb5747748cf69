/* What `doctor` found, as text for a terminal. */
#pragma once

#include "doctor/report.h"

#include <stdio.h>

/* `source` is the Cluster's. */
void diagnostics_print(FILE *stream, const DoctorReport *report, const char *source);
