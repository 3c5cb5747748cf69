/* mpirun's command line. It uses only what Open MPI 2.1 to 5 all accept. */
#pragma once

#include "launch/agents.h"

json_t *mpirun_command(const Agents *agents, const Run *run);

/* The user's own Open MPI variables, which apply wherever mpirun runs. */
json_t *mpirun_environment(void);
