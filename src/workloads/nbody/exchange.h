/* Moves chunks along their trees (schedule.h) during one force evaluation. Sums are added in the
 * schedule's order, so the bits depend neither on timing nor on the MPI library. Nothing waits. */
#pragma once

#include "workloads/nbody/schedule.h"

typedef struct Exchange Exchange;

/* `positions` and `sums` are host arrays of three parts for all of the rank's tiles. For its own
 * tiles the caller fills in the positions, and gets the other ranks' sums. For the other tiles it
 * is the other way round. All arguments outlive the exchange. */
Exchange *exchange_create(const NbodyPlan *plan, const Schedule *schedule, void *positions,
                          void *sums, Error *error);
void exchange_destroy(Exchange *exchange);

/* Starts an evaluation, once the last one is complete. */
void exchange_begin(Exchange *exchange);

/* The caller has filled in its own positions, or its sums for another rank's chunk. */
void exchange_send_positions(Exchange *exchange);
void exchange_send_sums(Exchange *exchange, int chunk);

/* Call it as often as can be. */
void exchange_poll(Exchange *exchange);

bool exchange_has_positions(const Exchange *exchange, int chunk);
/* For all of the rank's own chunks. */
bool exchange_has_sums(const Exchange *exchange);
bool exchange_is_complete(const Exchange *exchange);
