/* Has a run's processes load preload/sockets.c, where the network calls for it. */
#include "agent/state.h"

#include "agent/preload/variables.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/interfaces.h"

#include <errno.h>
#include <linux/memfd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The library is part of this program, so that one file is still all that a node needs. */
__asm__(".pushsection .rodata\n"
        "preload_start: .incbin \"sockets.so\"\n"
        "preload_end:\n"
        ".popsection");
extern const char preload_start[] __attribute__((visibility("hidden")));
extern const char preload_end[] __attribute__((visibility("hidden")));

/* A file in memory, since /tmp may be full or mounted noexec. It lasts as long as the agent. */
static int open_library(void) {
    static int fd = -1;
    if (fd >= 0)
        return fd;
    size_t size = (uintptr_t)preload_end - (uintptr_t)preload_start;
    fd = (int)syscall(SYS_memfd_create, "clusterrun-sockets", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, preload_start, size) != (ssize_t)size) {
        close(fd);
        fd = -1;
    }
    return fd;
}

/* NULL if Open MPI can mistake no other address for this one. */
static char *addresses_to_hide(const char *address) {
    Interfaces all = interfaces_list();
    const Interface *chosen = interfaces_find(all, address);
    char *list = NULL;
    FOR_EACH (other, all)
        if (chosen && interface_rivals(chosen, other))
            text_append(&list, " %s ", other->address);
    LIST_FREE(interface_schema, all);
    return list;
}

bool preload_arrange(const Endpoint *own, json_t *environment, Error *error) {
    AUTO_FREE char *hidden = addresses_to_hide(own->address);
    if (!hidden && own->mtu <= 0)
        return true;
    int fd = open_library();
    if (fd < 0)
        return fail(error, "cannot make a file in memory: %s", strerror(errno));
    const char *users = getenv("LD_PRELOAD");
    json_object_set_new(environment, "LD_PRELOAD",
                        json_sprintf("%s%s/proc/%d/fd/%d", users ? users : "", users ? ":" : "",
                                     (int)getpid(), fd));
    json_set_text(environment, HIDDEN_ADDRESSES_VARIABLE, hidden);
    if (own->mtu > 0)
        json_object_set_new(environment, SEGMENT_VARIABLE,
                            json_sprintf("%d", own->mtu - TCP_IP_HEADER_BYTES));
    return true;
}
