/* For src/launch only: one run of an external program. A program can call MPI_Init only once under
 * one mpirun, so every repeat is a launch of its own, and this keeps what they have in common. */
#pragma once

#include "base/tail.h"
#include "launch/launch.h"
#include "workloads/workload.h"

typedef struct {
    const ExternalProgram *program;
    const Launch *launch;
    int ranks;
    int start, starts; /* the one under way, of warm-ups and repeats together */
    double age;        /* of the earlier starts together, for `timeout` */
    char *home;        /* runs/NNN */
    json_t *workspaces;
    json_t *reports; /* of this start, by rank */
    json_t *samples, *wall_samples;
    char *log_path;
    FILE *log;
    Tail *last_of_rank, last;
} ExternalRun;

ExternalRun external_begin(const ExternalProgram *program, const Launch *launch);

/* Readies the nodes for the next start. */
bool external_prepare(ExternalRun *external, Agents *agents, Error *error);

/* Takes the ranks' output and reports, and passes over other events. */
void external_take_event(ExternalRun *external, const json_t *event, const char *data);

/* Appends the output's last lines: one rank's where it printed any, and otherwise or for -1 those
 * of all. */
void external_add_last_lines(const ExternalRun *external, int rank, char **reason);

/* After a start in which every rank was done. True if another follows; else the run is over. */
bool external_judge(ExternalRun *external, double age);

/* Brings the files home, however the run ended. */
void external_end(ExternalRun *external, Agents *agents);
