/* Looking a name up without being held by it: getaddrinfo() has no time limit. */
#pragma once

#include <netdb.h>

typedef struct Lookup Lookup;

typedef enum { LOOKUP_UNANSWERED, LOOKUP_UNKNOWN, LOOKUP_FOUND } LookupState;

/* Returns at once. The name may be an address. */
Lookup *lookup_start(const char *name);

/* Waits for the answer until `seconds` after the start. It may still come later. */
LookupState lookup_wait(const Lookup *lookup, double seconds);

/* NULL unless it was found. The first has the canonical name. */
const struct addrinfo *lookup_addresses(const Lookup *lookup);

/* Does not wait. Accepts NULL. */
void lookup_free(Lookup *lookup);
