#pragma once

#include "node/node.h"

/* The IPv4 addresses that are up, loopback aside. */
Interfaces interfaces_list(void);

/* Whether the ssh login that we run under came in on a loopback address. */
bool interfaces_login_by_loopback(void);
