/* Tiny verified jobs. */
#pragma once

#include "doctor/report.h"
#include "launch/agents.h"

/* One of every workload on each node, and one across them all if `joined`. */
void trials_run(DoctorReport *report, const Agents *agents, bool joined);
