/* Tests TCP between nodes: whether they can connect to each other, as Open MPI will, and a link's
 * latency and bandwidth, from a byte sent back and forth and then a stream one way. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_MILLISECONDS = 2500, TIMEOUT_SECONDS = 5, ROUND_TRIPS = 20, BLOCK = 1 << 16 };
#define STREAM_SECONDS 0.25

static struct sockaddr_in address_of(const Endpoint *endpoint) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)endpoint->port)};
    inet_pton(AF_INET, endpoint->address, &address.sin_addr);
    return address;
}

/* The kernel completes connections by itself, so nothing is ever accepted or read. */
bool tcp_listen(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    if (agent->port_listener >= 0)
        close(agent->port_listener);
    struct sockaddr_in address = address_of(&(Endpoint){.address = request->endpoint.address});
    socklen_t size = sizeof address;
    int fd = agent->port_listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return fail(error, "cannot listen on %s: %s", request->endpoint.address, strerror(errno));
    reply->port = ntohs(address.sin_port);
    return true;
}

/* 0, or an errno. */
static int try_to_connect(const Endpoint *target) {
    struct sockaddr_in address = address_of(target);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int cause = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
    socklen_t size = sizeof cause;
    if (cause == EINPROGRESS) {
        cause = ETIMEDOUT;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, CONNECT_MILLISECONDS) == 1)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size);
    }
    close(fd);
    return cause;
}

bool tcp_connect(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)error;
    FOR_EACH (target, request->targets) {
        int cause = try_to_connect(target);
        if (cause == 0)
            continue;
        text_set(&reply->unreachable.host, target->host);
        text_set(&reply->unreachable.address, target->address);
        reply->unreachable.port = target->port;
        text_set(&reply->cause, strerror(cause));
        break;
    }
    return true;
}

static void set_options(int fd) {
    struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* The receiver times the stream, since the sender sees only how fast its own buffers fill. */
bool tcp_receive(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)request;
    set_options(agent->port_listener);
    int fd = accept4(agent->port_listener, NULL, NULL, SOCK_CLOEXEC);
    set_options(fd);
    AUTO_FREE char *block = memory_zeroed(BLOCK, 1);
    bool ok = fd >= 0;
    for (int i = 0; ok && i < ROUND_TRIPS; i++)
        ok = read(fd, block, 1) == 1 && write(fd, block, 1) == 1;
    double start = clock_now(), bytes = 0;
    for (ssize_t size; ok && clock_now() < start + STREAM_SECONDS; bytes += (double)size)
        ok = (size = read(fd, block, BLOCK)) > 0;
    reply->bytes_per_second = bytes / (clock_now() - start);
    close(fd);
    return ok || fail(error, "the test connection broke or stalled");
}

bool tcp_send(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent;
    struct sockaddr_in address = address_of(&request->endpoint);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    set_options(fd);
    AUTO_FREE char *block = memory_zeroed(BLOCK, 1);
    bool ok = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    double quickest = INFINITY;
    for (int i = 0; ok && i < ROUND_TRIPS; i++) {
        double start = clock_now();
        ok = write(fd, block, 1) == 1 && read(fd, block, 1) == 1;
        quickest = fmin(quickest, clock_now() - start);
    }
    for (double end = clock_now() + TIMEOUT_SECONDS; ok && clock_now() < end;)
        if (write(fd, block, BLOCK) < 0)
            break; /* the receiver has closed */
    reply->latency = quickest / 2;
    close(fd);
    return ok || fail(error, "the test connection broke or stalled");
}
