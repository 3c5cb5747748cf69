/* For src/launch only: what an external program prints. It goes into a log, and its last lines are
 * kept to explain a failure. */
#pragma once

#include "base/tail.h"
#include "launch/active_run.h"

typedef struct {
    const ActiveRun *active;
    FILE *log;                /* NULL if none is kept */
    size_t logged;            /* this and the rest: in the launch under way */
    Tail *last_of_rank, last; /* the latter is of all ranks together */
} ProgramOutput;

ProgramOutput program_output_create(const ActiveRun *active);
void program_output_free(ProgramOutput *output);

/* Names the log in the run, if one is kept. What earlier attempts printed stays in it. */
bool program_output_open_log(ProgramOutput *output, Error *error);

void program_output_begin_launch(ProgramOutput *output, int launch, int launches);

/* Takes an EVENT_OUTPUT. */
void program_output_add(ProgramOutput *output, const Event *event);

/* Appends a rank's last lines or, for NONE or a rank that printed nothing, those of all. */
void program_output_quote(const ProgramOutput *output, int rank, char **text);

/* Appends each rank's last line, which shows the one that the others are waiting for. */
void program_output_quote_each_rank(const ProgramOutput *output, char **text);
