#include "slurm/copies.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"
#include "result/attempts.h"

#include <sys/stat.h>

enum { REPLY_SECONDS = 15, STORE_SECONDS = 300 }; /* an SD card takes its time over a large file */

static void note_failure(Copies *copies, const Connection *agent, const char *text) {
    if (!*copies->failure.text)
        error_set(&copies->failure, "%s: %s", agent->host, text);
}

/* What we froze says where outputs go, and what is run, so a node cannot replace it. Only a
 * program's own files may be links, since we write into the other folders. */
static bool may_take(const Chunk *chunk, Error *error) {
    const char *name = chunk->file, *second = strchr(name, '/');
    bool is_deep = second && strchr(second + 1, '/');
    bool is_users =
        is_deep &&
        (text_starts_with(name, "runs/") || text_starts_with(name, INCOMING "/") ||
         (text_starts_with(name, "attempts/") && strchr(strchr(second + 1, '/') + 1, '/')));
    bool is_frozen = text_starts_with(name, SUBMISSION_FOLDER "/") &&
                     !text_starts_with(name, SUBMISSION_OUTPUTS "/");
    return (!is_frozen && (is_users || !S_ISLNK(chunk->mode))) ||
           fail(error, "it sent %s, which is no part of a result", name);
}

static void take_chunk(void *context, Connection *agent, const Chunk *chunk) {
    Copies *copies = context;
    Error error;
    if (!may_take(chunk, &error) ||
        !inbox_take_entry(&agent->inbox, chunk, copies->submission->folder, &error))
        note_failure(copies, agent, error.text);
}

static void take_event(void *context, Connection *agent, const Event *event) {
    if (event->event == EVENT_FAULT)
        note_failure(context, agent, event->text);
}

/* Slurm knows hosts, and the cluster file may name a user for each. */
static json_t *as_logins(const Submission *submission, const json_t *hosts) {
    json_t *logins = json_object(), *unused;
    const char *host;
    json_object_foreach ((json_t *)hosts, host, unused) {
        const char *login = json_get_text(submission->logins, host);
        json_object_set_new(logins, login ? login : host, json_null());
    }
    return logins;
}

void copies_connect(Copies *copies, const Submission *submission, const json_t *hosts) {
    *copies = (Copies){.cluster = {.source = text_copy("Slurm"),
                                   .hosts = as_logins(submission, hosts),
                                   .settings = json_incref(submission->ssh)},
                       .submission = submission};
    copies->agents = agents_create(&copies->cluster);
    Error unused;
    agents_probe(&copies->agents, SEARCH_NO_GPUS, &unused);
    copies->agents.listener = (Listener){take_event, take_chunk, copies};
}

void copies_close(Copies *copies) {
    agents_free(&copies->agents);
    cluster_free(&copies->cluster);
}

static void ask(const Copies *copies, Connection *agent, AgentRequest *request, double timeout) {
    request->token = copies->submission->token;
    connection_ask(agent, request, timeout);
}

/* Other nodes' faults do not matter here. */
static bool await(Copies *copies, Connection *agent, Error *error) {
    agents_wait(&copies->agents, agent, 0);
    return connection_succeeded(agent, error);
}

static bool holds_copy(const Copies *copies, const Connection *agent) {
    return json_object_get(copies->submission->holders, agent->host);
}

void copies_query(Copies *copies, const char *path) {
    AUTO_FREE char *mark = path ? submission_mark(copies->submission, path) : NULL;
    FOR_EACH_AGENT (agent, &copies->agents)
        ask(copies, agent, REQUEST(DO_JOB_QUERY, .mark = mark, .attempt = SUBMISSION_ATTEMPT),
            REPLY_SECONDS);
    agents_wait(&copies->agents, NULL, 0);
}

/* The mark and results from before a requeue stay with the original. The node has the program. */
static void send_copy(const Copies *copies, Connection *agent, const json_t *names) {
    const char *token = copies->submission->token;
    AUTO_FREE char *prefix = text_format(JOB_COPIES "/%s/", token);
    json_auto_t *needed = json_array();
    size_t i;
    json_t *name;
    json_array_foreach (names, i, name)
        if (!text_equal(json_string_value(name), SUBMISSION_PROGRAM) &&
            !text_starts_with(json_string_value(name), REQUEUED "/") &&
            !text_ends_with(json_string_value(name), token))
            json_array_append(needed, name);
    outbox_add_tree(&agent->outbox, copies->submission->folder, needed, prefix);
    ask(copies, agent, REQUEST(DO_JOB_KEEP, .program = SUBMISSION_PROGRAM), STORE_SECONDS);
}

bool copies_send(Copies *copies, Error *error) {
    json_auto_t *names = tree_list(copies->submission->folder, SIZE_MAX, error);
    if (!names)
        return false;
    FOR_EACH_AGENT (agent, &copies->agents)
        if (holds_copy(copies, agent))
            send_copy(copies, agent, names);
    agents_wait(&copies->agents, NULL, 0);
    FOR_EACH_AGENT (agent, &copies->agents)
        if (holds_copy(copies, agent) && !await(copies, agent, error))
            return false;
    return true;
}

bool copies_bring(Copies *copies, Connection *agent, Bring what, Error *error) {
    AgentRequest request = {.verb = DO_JOB_SEND};
    if (what == BRING_LOG) {
        struct stat status;
        AUTO_FREE char *path = submission_path(copies->submission, SUBMISSION_LOG);
        request.wanted = json_pack("[s]", SUBMISSION_LOG);
        request.by_size = true;
        request.unless_size = stat(path, &status) == 0 ? status.st_size : 0;
    } else if (what == BRING_RESULT_AND_LOGS) {
        request.wanted = json_pack("[ssss]", RESULT_FILE, JOURNAL_FILE, PROGRESS_FILE, "logs/");
    } else {
        request.except = json_pack("[s]", SUBMISSION_FOLDER "/");
        request.wanted = json_pack("[s]", SUBMISSION_OUTPUTS "/");
    }
    *copies->failure.text = '\0';
    ask(copies, agent, &request, STORE_SECONDS);
    json_decref(request.wanted);
    json_decref(request.except);
    return await(copies, agent, error) &&
           (!*copies->failure.text || fail(error, "%s", copies->failure.text));
}

void copies_drop(Copies *copies) {
    FOR_EACH_AGENT (agent, &copies->agents)
        if (holds_copy(copies, agent))
            ask(copies, agent, REQUEST(DO_JOB_DROP), STORE_SECONDS);
    Error unused;
    FOR_EACH_AGENT (agent, &copies->agents)
        if (await(copies, agent, &unused))
            json_object_del(copies->submission->holders, agent->host);
}
