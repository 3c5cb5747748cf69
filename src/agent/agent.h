/* The agent does all that is done once per node. It talks to the launcher on standard input and
 * output (protocol/events.h), and every process of the job on its node descends from it. */
#pragma once

#include <stdbool.h>

/* `cache` is the private folder for copied files; NULL on the launcher's own machine, where files
 * are used in place. Returns the exit code. */
int agent_main(const char *cache, bool is_subagent);

/* The first argument of an agent that another has started: see agent/subagents.c. */
#define SUBAGENT_ROLE "_subagent"

/* Stands in for ssh under mpirun: passes the command for Open MPI's daemon to the agent at
 * `socket`. So no second login is needed, and no daemon can outlive its agent. */
int agent_remote_shell_main(const char *socket, const char *address, char *const *command,
                            int words);
