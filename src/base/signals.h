/* Requests to stop: SIGINT, SIGTERM and SIGHUP. Under nohup, SIGHUP stays ignored. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* A command ends within 5 s of the first one. These are the seconds after it by which each step of
 * the clean-up is over, so a step that is quick leaves its time to the next. */
#define SIGNAL_STOP_BY 2.0   /* the nodes have ended the ranks */
#define SIGNAL_FILES_BY 3.5  /* files have come home */
#define SIGNAL_TOOLS_BY 4.0  /* programs that we run, such as scancel and gnuplot, have answered */
#define SIGNAL_AGENTS_BY 4.3 /* the agents have gone */
#define SIGNAL_EXIT_BY 4.6

/* From now on one ends the process with 128 + its number: at once or, after signals_catch(), by
 * SIGNAL_EXIT_BY, whatever it is doing. Meanwhile, output that nobody reads is thrown away. */
void signals_enforce(void);

/* For the one thread besides the main one that prints, so that its output is thrown away too. */
void signals_add_writer(void);

/* From now on they are noted, so that there is time to clean up. */
void signals_catch(void);

/* From now on, the death of our parent is noted as SIGKILL. */
void signals_catch_death_of(pid_t parent);

/* The first that arrived, or 0. */
int signals_caught(void);

/* False, saying which, once one has. */
bool signals_none_caught(Error *error);

/* Whether one arrived at least so long ago. */
bool signals_older_than(double seconds);

/* As if it had arrived. */
void signals_note(int number);

/* For a clean-up that uses code which yields to signals: it is as if none had arrived until
 * SIGNAL_FILES_BY, or until a further one does. */
void signals_postpone(void);
