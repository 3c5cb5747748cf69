/* For src/launch only: why ssh could not log in. Its exit code is 255 whatever the cause, and its
 * words vary with its version and settings, so each step of a login is tried by itself. */
#pragma once

#include "launch/connection.h"

/* Fills in agent->why. It takes a few seconds at worst, and threads may run it for several nodes.
 */
void ssh_failure_explain(Connection *agent);
