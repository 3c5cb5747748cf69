/* MPI moves messages only while it is called. A poller's thread calls it, a few thousand times a
 * second, while the rank's own is inside a long computation. */
#pragma once

#include <stdbool.h>

typedef struct Poller Poller;

/* `poll` says whether anything moved. It is called only between the next two. */
Poller *poller_start(bool (*poll)(void *context), void *context);

/* All three accept NULL. In between, the caller must keep away from MPI and from what `poll` uses.
 */
void poller_take_over(Poller *poller);
void poller_hand_back(Poller *poller);
void poller_stop(Poller *poller);
