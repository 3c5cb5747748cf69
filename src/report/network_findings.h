/* What a study's findings say about the network. Each adds a sentence to `lines`, or none. */
#pragma once

#include "result/run.h"

/* Names the run whose links were busiest, if they were busy for half of its time. */
void network_describe_busy_links(json_t *lines, Runs runs);

/* Where a run spent longer on its exchange than on its work: from what size it would not. */
void network_describe_paying_size(json_t *lines, Runs runs, const Run *run);
