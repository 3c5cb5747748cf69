/* For src/doctor only. */
#pragma once

#include "launch/agents.h"
#include "node/health.h"

typedef struct {
    Agents fit; /* the first connections of the whole agents: those that have passed so far */
    json_t *findings;
    json_t *made; /* host -> {check: true}, for the checks that were made there */
    json_t *links;
} Exam;

void exam_note_check(Exam *exam, const char *host, const char *check);

/* A tiny job of every workload on each fit node, and one job across them all if `joined`. */
void trials_run(Exam *exam, bool joined);

/* Around the ring of fit nodes, which must have their addresses. */
void links_measure(Exam *exam);
