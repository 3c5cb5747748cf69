/* Measures one TCP link: a byte back and forth, then a stream one way. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROUND_TRIPS = 20, BLOCK = 1 << 16, PATIENCE_SECONDS = 5 };
#define STREAM_SECONDS 0.25

static void set_up(int fd) {
    struct timeval timeout = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* The receiver times the stream, since the sender sees only how fast its own buffers fill. */
bool link_receive(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)request;
    set_up(agent->port_listener);
    int fd = accept4(agent->port_listener, NULL, NULL, SOCK_CLOEXEC);
    set_up(fd);
    AUTO_FREE char *block = memory_zeroed(BLOCK, 1);
    bool ok = fd >= 0;
    for (int i = 0; ok && i < ROUND_TRIPS; i++)
        ok = read(fd, block, 1) == 1 && write(fd, block, 1) == 1;
    double start = clock_now(), bytes = 0;
    for (ssize_t size; ok && clock_now() < start + STREAM_SECONDS; bytes += (double)size)
        ok = (size = read(fd, block, BLOCK)) > 0;
    json_set_real(reply, "bytes_per_second", bytes / (clock_now() - start));
    close(fd);
    return ok || fail(error, "the test connection broke or stalled");
}

bool link_send(Agent *agent, const json_t *request, json_t *reply, Error *error) {
    (void)agent;
    struct sockaddr_in address = reach_endpoint(request);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    set_up(fd);
    AUTO_FREE char *block = memory_zeroed(BLOCK, 1);
    bool ok = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    double quickest = INFINITY;
    for (int i = 0; ok && i < ROUND_TRIPS; i++) {
        double start = clock_now();
        ok = write(fd, block, 1) == 1 && read(fd, block, 1) == 1;
        quickest = fmin(quickest, clock_now() - start);
    }
    for (double end = clock_now() + PATIENCE_SECONDS; ok && clock_now() < end;)
        if (write(fd, block, BLOCK) < 0)
            break; /* the receiver has had enough */
    json_set_real(reply, "latency", quickest / 2);
    close(fd);
    return ok || fail(error, "the test connection broke or stalled");
}
