/* A rank under our launcher, which takes orders from its agent and reports to it. */
#pragma once

/* `socket` is its agent's. Returns the exit code. */
int managed_rank_main(const char *socket);
