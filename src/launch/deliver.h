/* Moves what a run in place wrote on other nodes to the user's folder. */
#pragma once

#include "result/attempts.h"

#include <time.h>

#define DELIVERY_WARNING "did not replace "

/* A file there that has changed since `began` stays, and ours gets another name beside it, with a
 * warning. After a failure, what was not moved is still in the result folder. */
bool deliver_files(RunFiles files, const char *folder, struct timespec began, Error *error);
