/* One command on every node at once. */
#pragma once

#include "launch/agents.h"

typedef struct {
    const char *host;
    json_t *output;    /* lines, of both streams */
    int exit;          /* NONE unless it ran to its end */
    const char *error; /* why it did not */
} Outcome;

typedef LIST(Outcome) Outcomes;

extern const Schema outcome_schema;

/* After agents_probe(), whether or not that succeeded. Returns one for each agent, when all are
 * over or a signal comes. If that takes long, `on_slow` is called once with those so far. */
Outcomes exec_everywhere(Agents *agents, json_t *argv, void (*on_slow)(Outcomes outcomes));

bool outcome_is_over(const Outcome *outcome);
