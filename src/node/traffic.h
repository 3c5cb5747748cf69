/* Bytes on the network between a job's nodes. What cannot be read is NAN. */
#pragma once

typedef struct {
    double sent, received;
} Traffic;

/* What this process has written to and read from its open TCP connections to other machines. It has
 * no headers in it, and nothing of other processes. NAN if there is no such connection. */
Traffic traffic_of_process(void);

/* For a rank. The job's link is the one interface that Open MPI can use here: the only one that it
 * was told to use, or else the only one with a carrier. */

/* All that the link has carried, with headers. */
Traffic traffic_of_link(void);

/* In bytes a second, each way: the lower of the hardware's speed and a tbf shaper's rate. */
double traffic_link_rate(void);
