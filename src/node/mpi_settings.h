/* The settings (MCA parameters) that a node's owner has given Open MPI. */
#pragma once

#include "node/node.h"

/* Those in our environment, the user's files and the system's, in that order, which is Open MPI's:
 * the first of a name counts. `mpirun`, which may be NULL, says where the system's files are. */
MpiSettings mpi_settings_read(const char *mpirun);

/* The first of this name whose origin is `from` or a later one; NULL if there is none. */
const MpiSetting *mpi_settings_find(MpiSettings settings, const char *name, MpiOrigin from);

/* The name of the setting that a variable such as OMPI_MCA_btl holds; NULL for other variables. */
const char *mpi_setting_in_variable(const char *variable);
