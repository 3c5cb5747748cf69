/* Latency and bandwidth from each node to the next. A bad cable or port shows in both its links. */
#pragma once

#include "doctor/report.h"
#include "launch/agents.h"

/* Around the ring of agents, which must have their addresses. */
void links_measure(DoctorReport *report, Agents *agents);
