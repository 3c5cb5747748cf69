#include "base/lookup.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct Lookup {
    char *name;
    double started;
    struct addrinfo *addresses; /* the thread's own until it has set `code` */
    atomic_int code;            /* of getaddrinfo() */
    atomic_int owners;          /* the caller and the thread; the last one frees it */
};

void lookup_free(Lookup *lookup) {
    if (!lookup || --lookup->owners > 0)
        return;
    if (lookup->code == 0)
        freeaddrinfo(lookup->addresses);
    free(lookup->name);
    free(lookup);
}

static void *ask(void *context) {
    Lookup *lookup = context;
    struct addrinfo hints = {.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
    lookup->code = getaddrinfo(lookup->name, NULL, &hints, &lookup->addresses);
    lookup_free(lookup);
    return NULL;
}

Lookup *lookup_start(const char *name) {
    Lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->name = text_copy(name);
    lookup->started = clock_now();
    lookup->code = EAI_INPROGRESS;
    lookup->owners = 2;
    pthread_t thread;
    if (pthread_create(&thread, NULL, ask, lookup) == 0) {
        pthread_detach(thread);
    } else {
        lookup->code = EAI_AGAIN;
        lookup->owners = 1;
    }
    return lookup;
}

LookupState lookup_wait(const Lookup *lookup, double seconds) {
    while (lookup->code == EAI_INPROGRESS && clock_now() < lookup->started + seconds)
        clock_sleep(1e-3);
    int code = lookup->code;
    return code == 0                                     ? LOOKUP_FOUND
           : code == EAI_INPROGRESS || code == EAI_AGAIN ? LOOKUP_UNANSWERED
                                                         : LOOKUP_UNKNOWN;
}

const struct addrinfo *lookup_addresses(const Lookup *lookup) {
    return lookup->code == 0 ? lookup->addresses : NULL;
}
