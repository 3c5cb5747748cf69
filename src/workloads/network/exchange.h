/* One pattern of messages at one size: timed, and with what arrives verified. */
#pragma once

#include "workloads/task.h"

#define PATTERN_WORDS "pingpong allreduce alltoall"
typedef enum { PATTERN_PINGPONG = 1, PATTERN_ALLREDUCE, PATTERN_ALLTOALL } Pattern;

typedef struct {
    Pattern pattern;
    size_t size;       /* of one message */
    int first, second; /* the ranks of a ping-pong */
} Exchange;

typedef struct {
    unsigned char *out, *in; /* each of exchange_buffer_bytes() */
    double sent;             /* by all ranks, counting an allreduce as one message from each */
    Error fault;             /* the first; empty while all is well */
} Messages;

size_t exchange_buffer_bytes(Pattern pattern, size_t size, int ranks);

/* All ranks call it, and get the seconds of a round: for a ping-pong, one way. */
double exchange_time(Task *task, Exchange exchange, Messages *messages);
