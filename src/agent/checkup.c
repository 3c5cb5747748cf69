/* Facts that only `doctor` asks for, because they take time to find. */
#include "agent/state.h"

#include "base/lookup.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <math.h>
#include <netdb.h>

static bool resolves_to_loopback(const char *name) {
    Lookup *lookup = lookup_start(name);
    lookup_wait(lookup, 2);
    const struct addrinfo *found = lookup_addresses(lookup);
    while (found && found->ai_family != AF_INET)
        found = found->ai_next;
    uint32_t address =
        found ? ntohl(((const struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr) : 0;
    lookup_free(lookup);
    return address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool checkup(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    AUTO_FREE char *mpirun = path_search("mpirun");
    reply->disk_free = fmin(disk_free_bytes(agent->scratch.path), disk_free_bytes(agent->cache));
    text_set(&reply->mpirun_on_path, mpirun);
    text_set(&reply->loopback_name, resolves_to_loopback(machine_name()) ? machine_name() : NULL);
    reply->shm_is_short = limits_shm_is_short((int)request->size);
    return true;
}
