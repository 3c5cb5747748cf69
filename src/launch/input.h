/* Our standard input, on its way to rank 0 of an attached program. */
#pragma once

#include "launch/agents.h"

/* Starts as {0}. */
typedef struct {
    FILE *kept;  /* optional: a file for what has been read, so that every launch gets the same */
    long offset; /* in that, which runs that are side by side share */
    bool has_ended;
    bool is_awaited, is_closed; /* in this launch: the agent has a piece, or the end */
} Input;

/* Before each launch. */
void input_rewind(Input *input);

/* Sends the first agent a piece, if there is one and it has taken the last. It never waits. */
bool input_forward(Input *input, Agents *agents, Error *error);
