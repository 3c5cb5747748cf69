/* Hands each of the launcher's requests to its handler, and queues the reply. */
#include "agent/state.h"

#include "base/text.h"
#include "node/memory.h"
#include "node/probe.h"

static bool probe(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent;
    Node node;
    if (!probe_this_machine(&node, request->gpus, error))
        return false;
    if (request->mpirun)
        probe_mpirun_version(&node);
    node_free(&reply->node);
    reply->node = node;
    return true;
}

static bool describe_status(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent, (void)request, (void)error;
    node_status_read(&reply->status);
    return true;
}

static bool claim(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    reply->have = claims_take(&agent->claim, &request->claim, request->insists, &reply->claims);
    reply->memory_available = node_memory_available();
    return true;
}

static bool prepare(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    return cache_check(agent, request, reply, error) &&
           supervise_prepare(agent, request, reply, error);
}

static bool stop(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    bool ok = supervise_stop(agent, request, reply, error);
    Error unused; /* the launcher judges the changes */
    cache_check(agent, request, reply, &unused);
    return ok;
}

static Handler *const handlers[] = {
    [DO_PROBE] = probe,
    [DO_LISTEN] = tcp_listen,
    [DO_CONNECT] = tcp_connect,
    [DO_SEND] = tcp_send,
    [DO_RECEIVE] = tcp_receive,
    [DO_CHECKUP] = checkup,
    [DO_STATUS] = describe_status,
    [DO_EXEC] = supervise_exec,
    [DO_CLAIM] = claim,
    [DO_OFFER] = cache_offer,
    [DO_SYNC] = cache_sync,
    [DO_JOB_QUERY] = jobs_query,
    [DO_JOB_KEEP] = jobs_keep,
    [DO_JOB_SEND] = jobs_send,
    [DO_JOB_DROP] = jobs_drop,
    [DO_PREPARE] = prepare,
    [DO_MPIRUN] = supervise_mpirun,
    [DO_DAEMON] = supervise_daemon,
    [DO_SUBAGENT] = subagents_spawn,
    [DO_ARRIVED] = clients_confirm_arrival,
    [DO_DISMISS] = clients_dismiss,
    [DO_INPUT] = input_take,
    [DO_STOP] = stop,
    [DO_LOOK] = workspace_look,
    [DO_WORKSPACE] = workspace_create,
    [DO_READY] = workspace_ready,
    [DO_GATHER] = workspace_gather,
    [DO_DISCARD] = workspace_discard,
};

void agent_report_fault(Agent *agent, const Error *error) {
    event_send(agent->launcher, EVENT(EVENT_FAULT, .rank = NONE, .text = error->text));
}

static void handle_request(Agent *agent, const AgentRequest *request) {
    Error error;
    Reply reply;
    schema_init(&reply_schema, &reply);
    if (!handlers[request->verb](agent, request, &reply, &error))
        text_set(&reply.error, error.text);
    if (request->verb < DO_MPIRUN || request->verb > DO_INPUT) {
        json_auto_t *saved = schema_save(&reply_schema, &reply);
        outbox_add_message(&agent->outbox, event_json(EVENT(EVENT_REPLY, .reply = saved)));
    } else if (reply.error) {
        agent_report_fault(agent, &error);
    }
    schema_free(&reply_schema, &reply);
}

/* A failure is reported by the request that follows the files. */
static void store_chunk(Agent *agent, const Chunk *chunk) {
    const char *root = agent->workspace.unready ? agent->workspace.unready : agent->cache;
    Error error;
    if (!inbox_take_entry(&agent->inbox, chunk, root, &error))
        agent->inbox_error = error;
}

void requests_handle(Agent *agent, const json_t *message, const char *data) {
    Chunk chunk;
    AgentRequest request = {0};
    Error error;
    if (streams_take(&agent->subagents, message, data))
        return;
    if (chunk_read(&chunk, message, data))
        store_chunk(agent, &chunk);
    else if (!schema_load(&protocol_request_schema, &request, message, &error))
        agent_report_fault(agent, &error);
    request.data = data;
    request.bytes = channel_data_size(message);
    if (request.verb)
        handle_request(agent, &request);
    schema_free(&protocol_request_schema, &request);
}
