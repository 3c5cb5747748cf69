/* logins.json, in a result folder: how ssh reached the nodes that may hold its files, so that
 * `fetch` needs no cluster file. It is there only while files are left. */
#pragma once

#include "launch/agents.h"

/* Adds the agents' logins to those that the folder has. */
bool saved_logins_add(const char *folder, const Agents *agents, Error *error);

/* Has each agent, which is not started yet, log in as the folder says, if it says. */
void saved_logins_apply(const char *folder, Agents *agents);

void saved_logins_remove(const char *folder);
