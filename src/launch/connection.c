#include "launch/connection.h"

#include "base/signals.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>

void connection_release(Connection *agent) {
    outbox_free(&agent->outbox);
    inbox_free(&agent->inbox);
    text_set(&agent->program, NULL);
    text_set(&agent->folder, NULL);
    text_set(&agent->cache, NULL);
    schema_free(&reply_schema, &agent->reply);
    free(agent->noise);
}

int connection_ranks(const Connection *agent, const Run *run) {
    int ranks = 0;
    FOR_EACH (seat, run->ranks)
        ranks += text_equal(seat->host, agent->host);
    return ranks;
}

void connection_ask(Connection *agent, const AgentRequest *request, double timeout) {
    if (agent->fault)
        return;
    outbox_add_message(&agent->outbox, schema_save(&protocol_request_schema, request));
    schema_free(&reply_schema, &agent->reply);
    schema_init(&reply_schema, &agent->reply);
    agent->stale_replies += agent->asked;
    agent->asked = true;
    agent->replied = false;
    agent->timeout = timeout;
    agent->waited = 0;
}

void connection_tell(const Connection *agent, const AgentRequest *request) {
    channel_send_data(agent->channel, schema_save(&protocol_request_schema, request), request->data,
                      request->bytes);
}

void connection_lose(Connection *agent, FaultKind kind, const char *format, ...) {
    if (agent->fault)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(agent->why.text, sizeof agent->why.text, format, arguments);
    va_end(arguments);
    agent->fault = kind;
    agent->asked = false;
}

const char *connection_stderr(const Connection *agent) {
    return agent->stderr_tail ? agent->stderr_tail : "the connection closed";
}

bool connection_succeeded(Connection *agent, Error *error) {
    if (agent->asked)
        return signals_none_caught(error) && fail(error, "%s: it has not replied", agent->host);
    const char *problem = agent->fault ? agent->why.text : agent->reply.error;
    bool ok = !problem || fail(error, "%s: %s", agent->host, problem);
    text_set(&agent->reply.error, NULL);
    return ok;
}
