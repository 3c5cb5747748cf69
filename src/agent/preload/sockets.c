/* A small library that the agent preloads into a run's processes, and only on a node that needs it.
 * It supplies two settings that Open MPI lacks. */
#include "agent/preload/variables.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

static bool is_hidden(const struct ifreq *entry) {
    const char *hidden = getenv(HIDDEN_ADDRESSES_VARIABLE);
    struct sockaddr_in address;
    memcpy(&address, &entry->ifr_addr, sizeof address);
    char word[INET_ADDRSTRLEN + 2] = " ";
    inet_ntop(AF_INET, &address.sin_addr, word + 1, INET_ADDRSTRLEN);
    word[strlen(word)] = ' ';
    return hidden && strstr(hidden, word);
}

static void hide_addresses(struct ifconf *list) {
    int kept = 0;
    for (int i = 0; i < list->ifc_len / (int)sizeof(struct ifreq); i++)
        if (!is_hidden(&list->ifc_req[i]))
            list->ifc_req[kept++] = list->ifc_req[i];
    list->ifc_len = kept * (int)sizeof(struct ifreq);
}

/* Open MPI lists the addresses with SIOCGIFCONF, and reads each again with SIOCGIFADDR. By then it
 * has overwritten the entry's family, without which Linux gives the interface's first address. */
int ioctl(int fd, unsigned long request, ...) {
    static int (*real)(int, unsigned long, ...);
    if (!real)
        real = dlsym(RTLD_NEXT, "ioctl");
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request == SIOCGIFADDR && argument)
        ((struct ifreq *)argument)->ifr_addr.sa_family = AF_INET;
    int result = real(fd, request, argument);
    if (request == SIOCGIFCONF && result == 0 && argument && ((struct ifconf *)argument)->ifc_req)
        hide_addresses(argument);
    return result;
}

/* An accepted socket inherits the size from its listener. */
int socket(int domain, int type, int protocol) {
    int (*real)(int, int, int) = dlsym(RTLD_NEXT, "socket");
    int fd = real(domain, type, protocol);
    const char *segment = getenv(SEGMENT_VARIABLE);
    if (fd >= 0 && segment && domain == AF_INET &&
        (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM)
        setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){(int)strtol(segment, NULL, 10)},
                   sizeof(int));
    return fd;
}
