/* Runs tiny jobs with checked answers, to show that the nodes can compute. */
#pragma once

#include "doctor/report.h"
#include "launch/agents.h"

/* One of every workload on each node, and one across them all if `joined`. */
void trials_run(DoctorReport *report, const Agents *agents, bool joined);

/* How many ranks the largest trial on a node has: one on each core, and at least two. */
int trials_most_ranks(const Node *node);
