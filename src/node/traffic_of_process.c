#include "node/traffic.h"

#include <dirent.h>
#include <linux/sockios.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { MOST_TRIES = 1000 };

/* The kernel's struct tcp_info, as far as the two counts of Linux 4.1. The C library's lacks them.
 */
typedef struct {
    char earlier[120];
    uint64_t bytes_acked, bytes_received;
} TcpInfo;

static bool leads_to_another_machine(int fd) {
    struct sockaddr_in own = {0}, peer = {0};
    int protocol = 0;
    return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol}) == 0 &&
           protocol == IPPROTO_TCP &&
           getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.sin_family == AF_INET && peer.sin_addr.s_addr != own.sin_addr.s_addr &&
           ntohl(peer.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
}

typedef struct {
    int unacknowledged, unread;
} Queues;

static bool read_queues(int fd, Queues *queues) {
    return ioctl(fd, SIOCOUTQ, &queues->unacknowledged) == 0 &&
           ioctl(fd, SIOCINQ, &queues->unread) == 0;
}

/* The queues turn the kernel's counts into the process's own, which do not depend on how far the
 * bytes have got. Packets move bytes between the two, so the queues must be still around a reading.
 */
static Traffic read_connection(int fd) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        Queues before, after;
        TcpInfo info;
        socklen_t size = sizeof info;
        if (!read_queues(fd, &before) || getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
            size < sizeof info || !read_queues(fd, &after))
            break;
        if (memcmp(&before, &after, sizeof before) == 0)
            return (Traffic){(double)info.bytes_acked + after.unacknowledged,
                             (double)info.bytes_received - after.unread};
    }
    return (Traffic){NAN, NAN};
}

Traffic traffic_of_process(void) {
    Traffic total = {0, 0};
    int connections = 0;
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        /* A shell may have left a remote login's connection as the standard streams. */
        if (fd <= 2 || !leads_to_another_machine(fd))
            continue;
        Traffic one = read_connection(fd);
        total.sent += one.sent;
        total.received += one.received;
        connections++;
    }
    if (folder)
        closedir(folder);
    return connections > 0 ? total : (Traffic){NAN, NAN};
}
