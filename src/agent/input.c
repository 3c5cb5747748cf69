/* The user's standard input, on its last step to rank 0's program: a pipe. The launcher sends
 * a piece only when the one before it has been taken, so little is ever held. */
#include "agent/state.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The rank opens it through /proc. With a named pipe, a program that opened /dev/stdin after the
 * input had ended would wait for ever. */
bool input_open(Agent *agent, Error *error) {
    Supervision *run = &agent->run;
    if (!run->orders.attached || !orders_seat(&run->orders, 0))
        return true;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", strerror(errno));
    run->orders.input = text_format("/proc/%d/fd/%d", (int)getpid(), ends[0]);
    run->input = channel_open(ends[0], ends[1]);
    return true;
}

bool input_take(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)reply, (void)error;
    Supervision *run = &agent->run;
    run->input_is_pending = run->input && request->bytes > 0;
    if (run->input_is_pending) {
        channel_send_raw(run->input, request->data, request->bytes);
    } else {
        channel_close(run->input);
        run->input = NULL;
    }
    return true;
}

struct pollfd input_watch(const Agent *agent) {
    struct pollfd watch[2];
    channel_watch(agent->run.input, watch);
    return watch[1];
}

void input_pump(Agent *agent) {
    Supervision *run = &agent->run;
    if (!run->input_is_pending)
        return;
    channel_send_raw(run->input, "", 0);
    run->input_is_pending = channel_backlog(run->input) > 0;
    if (!run->input_is_pending)
        event_send(agent->launcher, EVENT(EVENT_INPUT_TAKEN));
}
