/* Tests TCP between nodes: whether they can connect to each other, as Open MPI will, and a link's
 * latency and bandwidth, from a byte sent back and forth and then a stream one way. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 5, ROUND_TRIPS = 20, BLOCK = 1 << 16 };

/* Two jumbo frames, which still fit the window of a connection that nobody reads. */
enum { TEST_BYTES = 18000 };

/* Linux sends a lost SYN again after a second. */
#define TEST_SECONDS 1.5
#define STREAM_SECONDS 0.25

static struct sockaddr_in address_of(const Endpoint *endpoint) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)endpoint->port)};
    inet_pton(AF_INET, endpoint->address, &address.sin_addr);
    return address;
}

/* Closing it resets the connection, so that it keeps no port from Open MPI afterwards. */
static int open_socket(const Endpoint *endpoint, int flags) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    struct rlimit files;
    if (fd < 0 && errno == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
        fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    }
    if (fd < 0)
        return fd;
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (endpoint->mtu > 0)
        setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){endpoint->mtu - TCP_IP_HEADER_BYTES},
                   sizeof(int));
    return fd;
}

static bool fail_to_open(Error *error) {
    return fail(error, "cannot open a socket (%s); raise its limit on open files (ulimit -n)",
                strerror(errno));
}

static bool bind_to(int fd, const char *address, int port) {
    struct sockaddr_in own = address_of(&(Endpoint){.address = address, .port = port});
    return bind(fd, (struct sockaddr *)&own, sizeof own) == 0;
}

void tcp_stop_listening(Agent *agent) {
    FOR_EACH (fd, agent->port_listeners)
        close(*fd);
    free(agent->port_listeners.items);
    memset(&agent->port_listeners, 0, sizeof agent->port_listeners);
}

/* As Open MPI does, it takes the first free port. The kernel completes connections and acknowledges
 * data by itself, so a test needs nothing accepted or read, and our load cannot delay it. */
static bool listen_from(int fd, Endpoint *end) {
    while (!bind_to(fd, end->address, end->port) || listen(fd, SOMAXCONN) != 0)
        if ((errno != EADDRINUSE && errno != EACCES) || end->port == 0 || ++end->port > LAST_PORT)
            return false;
    struct sockaddr_in bound = {0};
    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    end->port = ntohs(bound.sin_port);
    return true;
}

bool tcp_listen(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    tcp_stop_listening(agent);
    FOR_EACH (target, request->targets) {
        Endpoint end = *target;
        int fd = open_socket(target, 0);
        if (fd < 0)
            return fail_to_open(error);
        LIST_ADD(agent->port_listeners, fd);
        if (!listen_from(fd, &end))
            return fail(error, "cannot listen on %s: %s", end.address, strerror(errno));
        LIST_ADD(reply->endpoints, (Endpoint){.port = end.port});
    }
    return true;
}

/* Moves a test on without waiting. True once it has passed or failed. */
static bool advance(int fd, Endpoint *test) {
    static const char data[TEST_BYTES];
    if (test->cause)
        return true;
    if (!test->connected && poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) != 1)
        return false;
    int cause = 0, unacknowledged = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause) {
        text_set(&test->cause, strerror(cause));
        return true;
    }
    if (!test->connected && test->send_data)
        send(fd, data, sizeof data, MSG_NOSIGNAL);
    test->connected = true;
    return ioctl(fd, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
}

static void await_tests(const int *sockets, Endpoints tests) {
    double start = clock_now();
    for (bool waiting = true, late = false; waiting && !late;) {
        clock_sleep(fmin((clock_now() - start) / 4, 0.02));
        late = clock_now() > start + TEST_SECONDS;
        waiting = false;
        for (int i = 0; i < tests.count; i++) {
            bool was_connected = tests.items[i].connected;
            if (advance(sockets[i], &tests.items[i]))
                continue;
            waiting = true;
            /* If we were held up, data that has only just left has had no chance. */
            if (late && (was_connected || !tests.items[i].connected))
                text_set(&tests.items[i].cause, strerror(ETIMEDOUT));
        }
    }
}

/* All at once, and from our own address on the network, as Open MPI connects. */
bool tcp_connect(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent;
    AUTO_FREE int *sockets = memory_zeroed((size_t)request->targets.count, sizeof *sockets);
    bool ok = true;
    FOR_EACH (target, request->targets) {
        struct sockaddr_in address = address_of(target);
        int fd = open_socket(target, SOCK_NONBLOCK);
        if (!(ok = fd >= 0 || fail_to_open(error)))
            break;
        Endpoint test = {.port = target->port, .send_data = target->send_data};
        if (!bind_to(fd, request->endpoint.address, 0) ||
            (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 && errno != EINPROGRESS))
            text_set(&test.cause, strerror(errno));
        sockets[reply->endpoints.count] = fd;
        LIST_ADD(reply->endpoints, test);
    }
    if (ok)
        await_tests(sockets, reply->endpoints);
    for (int i = 0; i < reply->endpoints.count; i++)
        close(sockets[i]);
    return ok;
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
    int listener = agent->port_listeners.count ? agent->port_listeners.items[0] : -1;
    set_options(listener);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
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
    int fd = open_socket(&request->endpoint, 0);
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
