#include "report/echo.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A reader that is only slow makes room within a second. */
static bool await_room(int fd, double deadline) {
    for (double end = fmax(deadline, clock_now() + 1); clock_now() < end;)
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 100) > 0)
            return true;
    errno = ETIMEDOUT;
    return false;
}

/* Without stdio, which gives up on a stream that somebody has made non-blocking. */
static bool write_all(int fd, const char *bytes, size_t size, double deadline) {
    bool is_limited = isfinite(deadline);
    while (size > 0) {
        if (is_limited && !await_room(fd, deadline))
            return false;
        /* A pipe with room takes this much without waiting. */
        ssize_t written = write(fd, bytes, is_limited && size > PIPE_BUF ? PIPE_BUF : size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        if (written < 0)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 100);
        else
            bytes += written, size -= (size_t)written;
    }
    return true;
}

bool echo_write(Echo *echo, const Seat *seat, bool on_stderr, const char *bytes, size_t size,
                Error *error) {
    on_stderr = on_stderr || !echo->uses_stdout;
    if (echo->is_given_up[on_stderr])
        return true;
    const Seat **in_mid_line = &echo->in_mid_line[on_stderr];
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (*in_mid_line && *in_mid_line != seat) {
        fputc('\n', stream);
        *in_mid_line = NULL;
    }
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        const char *next = newline ? newline + 1 : end;
        if (echo->tags && !*in_mid_line)
            fprintf(stream, "%s %d: ", seat->host, seat->rank);
        fwrite(bytes, 1, (size_t)(next - bytes), stream);
        *in_mid_line = newline ? NULL : seat;
        bytes = next;
    }
    fclose(stream);
    if (write_all(on_stderr ? STDERR_FILENO : STDOUT_FILENO, text, length, echo->deadline))
        return true;
    if ((echo->is_given_up[on_stderr] = errno == ETIMEDOUT && clock_now() >= echo->deadline))
        return fail(error, "nobody read the output");
    /* As with our own messages, a standard error that cannot be written is no reason to stop. */
    if (on_stderr)
        return true;
    if (errno != EPIPE)
        return fail(error, "cannot write the output: %s", strerror(errno));
    signals_note(SIGPIPE);
    return true;
}

void echo_end_line(Echo *echo) {
    if (echo->in_mid_line[true] ||
        (echo->in_mid_line[false] && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO)))
        fputc('\n', stderr);
    echo->in_mid_line[true] = NULL;
    echo->in_mid_line[false] = NULL;
    echo->is_given_up[true] = echo->is_given_up[false] = false;
}
