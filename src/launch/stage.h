/* Gets files onto nodes that cannot see ours. A node is offered each content once in a job. After
 * that its agent only checks, as it prepares and stops each launch, that it still has it. */
#pragma once

#include "launch/agents.h"

/* Copies the file to the first `count` nodes, in parallel, except where the same content is
 * already there, in the cache or at the same path. Returns an array with its path on each. */
json_t *stage_file(Agents *agents, int count, const char *path, Error *error);

/* The same in one batch, for the `inputs` that inputs_by_name() made of the paths `named`. Returns
 * name -> such an array, for all but the folders. */
json_t *stage_inputs(Agents *agents, int count, json_t *inputs, const json_t *named, Error *error);

/* The same for files that the nodes which see the run's working folder do not need. */
json_t *stage_for_workdir(Agents *agents, int count, json_t *inputs, Error *error);

/* After a launch: warns of the files that the nodes have found changed. False if one kept the
 * launch from beginning, as it would the next. */
bool stage_note_changes(Agents *agents, Run *run, bool began);

/* After a run: its files are no longer in use. */
void stage_end_run(Agents *agents);
