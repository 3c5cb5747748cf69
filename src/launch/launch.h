/* One run from start to end: copy its files, start mpirun, follow the ranks, clean up. */
#pragma once

#include "launch/active_run.h"
#include "launch/agents.h"
#include "node/wall_meter.h"

/* Always ends the run, as ok, wrong, failed or interrupted. False when no further run can follow,
 * because of a signal or a lost node. */
bool launch_run(Agents *agents, const ActiveRun *active);

/* Without words if the cluster has none. */
PowerCommand launch_power_command(const Cluster *cluster);
