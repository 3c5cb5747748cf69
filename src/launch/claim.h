/* The cores and GPUs that jobs hold on the nodes: other jobs', and ours. See node/claims.h. */
#pragma once

#include "launch/agents.h"

/* Gives up what we hold, and marks on the nodes what others do. Each agent's reply has its node's
 * `claims` until the next request. */
bool claim_look(Agents *agents, Error *error);

/* The same of one agent, without waiting for its reply or marking anything. */
void claim_ask_for_others(Connection *agent);

/* Runs take the first nodes. These put the freest first, or all in the cluster's order again. The
 * first is true if that is not the cluster's order. */
bool claim_put_free_first(Agents *agents);
void claim_put_as_listed(Agents *agents);

/* After either of the others: who holds something that these runs need, in words, or NULL. The
 * caller frees it. */
char *claim_rivals(const Agents *agents, Runs runs);

/* Takes what these runs need, on all nodes or, if somebody has a part of it and we do not insist,
 * on none. So no job waits while it holds anything, and two can never wait for each other. */
bool claim_take(Agents *agents, const char *job_name, Runs runs, bool insists, bool *is_taken,
                Error *error);

/* The same with a claim for each agent. */
bool claim_take_each(Agents *agents, const char *job_name, const Claim *claims, bool insists,
                     bool *is_taken, Error *error);
