/* Brings home the folders that a run has on nodes, as its `files_left` names them. It can be cut
 * short at any moment and repeated: nothing is lost, and nothing comes twice. */
#pragma once

#include "launch/agents.h"
#include "result/attempts.h"

/* From the hosts that are among the agents. Where an earlier node has taken a name, the file goes
 * below a folder named for its node. False if some of the present attempt's files did not arrive.
 */
bool gather_run(Agents *agents, RunFiles files, Error *error);

/* Only removes the present attempt's folder on that node, whose files are home already. */
void gather_discard(Agents *agents, Connection *agent, Run *run);

/* The hosts that hold files of any run, as the keys of a new object. */
json_t *gather_hosts(const Result *result);

/* For a result that nothing is running in. False, with the first cause, if files are still left. */
bool gather_result(Agents *agents, Result *result, const char *folder, Error *error);

/* The same for one that is stored, which is saved if that changed it. `left` gets the cause for
 * which files are still left, and stays as it is if none are. */
bool gather_and_save(Agents *agents, Result *result, const char *folder, Error *left, Error *error);

/* Removes what only served to bring files, if none are left. */
void gather_finish(const Result *result, const char *folder);
