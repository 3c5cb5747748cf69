/* For src/launch only: how an agent gets onto its node. This is all that differs between this
 * machine, ssh and Slurm. */
#pragma once

#include "launch/connection.h"
#include "protocol/events.h"
#include "spec/cluster.h"

bool login_is_this_machine(const char *host);

/* Sets the agent's host and login. This machine needs one only as another user. */
void login_name_agent(Connection *agent, const char *name, const Cluster *cluster);

/* `srun_words` are those of allocation_srun_words. */
void login_start(Connection *agent, const Cluster *cluster, const json_t *srun_words);

/* Sends the program if the node lacks it. False if it cannot run there. */
bool login_continue(Connection *agent, const Event *boot);

/* The connection has closed: loses the agent, with the cause that its standard error shows. */
void login_explain_end(Connection *agent);
