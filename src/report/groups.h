/* A result's runs, sorted into groups by a number in their studies. */
#pragma once

#include "result/run.h"

typedef LIST(const Run *) Group;
typedef LIST(Group) Groups;

/* In the order of their first runs. A run is left out unless its number is from 1 to runs.count. */
Groups groups_by(Runs runs, int (*number_of)(const Run *run));
void groups_free(Groups groups);
