/* For src/launch only: how an agent gets onto its node. This is all that differs between this
 * machine, ssh and Slurm. */
#pragma once

#include "launch/agents.h"

bool login_is_this_machine(const char *host);

/* Sets the agent's host and login. This machine needs one only as another user. */
void login_name_agent(Connection *agent, const char *name, const Cluster *cluster);

void login_start(const Agents *agents, Connection *agent);

/* Answers the start-up script's "boot" event: sends the program if the node lacks it. */
void login_continue(Agents *agents, Connection *agent, const json_t *boot);

/* The connection has closed: loses the agent, with the cause that its last words show. */
void login_explain_end(Connection *agent);
