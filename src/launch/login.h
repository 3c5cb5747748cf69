/* For src/launch only: how an agent gets onto its node. This is all that differs between this
 * machine, ssh and Slurm. */
#pragma once

#include "launch/connection.h"
#include "protocol/events.h"
#include "spec/cluster.h"

/* On standard error, just before the agent starts. What came earlier is not about the agent. */
#define LOGIN_DONE_LINE "clusterrun: starting the agent"

/* Sets the agent's host and login. This machine needs one only as another user. */
void login_name_agent(Connection *agent, const char *name, const Cluster *cluster);

/* Asks ssh where it would go, and makes the agent local if that is this machine. It can take a few
 * seconds, and threads may run it for several nodes. */
void login_locate(Connection *agent);

/* `srun_words` are those of allocation_srun_words. */
void login_start(Connection *agent, const Cluster *cluster, const json_t *srun_words);

/* Sends the program if the node lacks it. False if it cannot run there. */
bool login_continue(Connection *agent, const Event *boot);

/* The connection has closed: loses the agent, with the cause. If ssh could not log in, it sets
 * ssh_failed and leaves the cause to launch/ssh_failure.h. */
void login_explain_end(Connection *agent);
