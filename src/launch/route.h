/* For src/launch only: where ssh would go for a node, and with what settings. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/lookup.h"

enum { LOOKUP_SECONDS = 2 };

typedef struct {
    json_t *options;  /* the words for ssh that the cluster file gives this node */
    json_t *settings; /* from `ssh -G`: lower-case name -> list of values */
    bool too_slow;    /* ssh -G did not finish */
    bool refused;     /* ssh -G failed */
    Lookup *lookup;   /* of ssh's HostName; NULL behind a proxy, which does that itself */
} Route;

/* Asks ssh, and starts the look-up. Nothing is sent to the node. */
void route_find(Route *route, const char *login);
void route_free(Route *route);

/* The first value, or NULL. */
const char *route_setting(const Route *route, const char *name);

/* Whether the name is localhost or this machine's host name, which needs no look-up. */
bool route_is_own_name(const char *host);

/* Whether ssh would come back to this machine. Waits up to LOOKUP_SECONDS from route_find(). */
bool route_leads_here(const Route *route, const char *host);

/* Whether the name has addresses, and none of them is IPv4. */
bool route_is_ipv6_only(const Route *route);
