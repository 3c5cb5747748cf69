/* What the agent tells the preloaded library. */
#pragma once

/* IPv4 addresses to leave out of the list of interfaces, each with a space on both sides. */
#define HIDDEN_ADDRESSES_VARIABLE "CLUSTERRUN_HIDDEN_ADDRESSES"

/* The most bytes in a TCP segment. */
#define SEGMENT_VARIABLE "CLUSTERRUN_TCP_SEGMENT"
