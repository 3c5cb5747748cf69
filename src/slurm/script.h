/* A request as sbatch and salloc take it. */
#pragma once

#include "slurm/request.h"

/* The batch script for a sized request; the caller frees it. `folder` is absolute. */
char *script_text(const SlurmRequest *request, const char *name, const char *folder,
                  const char *token);

/* salloc, with the options that ask for the same nodes. */
json_t *script_salloc_words(const SlurmRequest *request, const char *job_name);
