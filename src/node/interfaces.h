/* A machine's network interfaces, and their subnets. */
#pragma once

#include "node/node.h"

/* The IPv4 addresses that are up, loopback aside. */
Interfaces interfaces_list(void);

/* Whether the ssh login that we run under came in on a loopback address. */
bool interfaces_login_by_loopback(void);

typedef struct {
    uint32_t address; /* in host order */
    int prefix;
} Subnet;

Subnet interface_subnet(const Interface *interface);
bool subnet_has(Subnet subnet, const Interface *interface);

/* NULL if none has this address. */
const Interface *interfaces_find(Interfaces interfaces, const char *address);

/* Whether `other` is another address on the same port or in the same subnet. Open MPI cannot be
 * told to use only one of the two, and then advertises one but connects from the other. */
bool interface_rivals(const Interface *chosen, const Interface *other);
