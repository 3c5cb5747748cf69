/* `torch: true`: the variables that torchrun gives its workers. */
#pragma once

#include "workloads/task.h"

/* Adds them to an environment that shows the rank only its own GPU. */
void torch_add_variables(const Task *task, json_t *environment);
