#include "slurm/copies.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/tree.h"
#include "result/events.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REPLY_SECONDS = 15, STORE_SECONDS = 300 }; /* an SD card takes its time over a large file */

static const char *token(const Copies *copies) {
    return json_get_text(copies->submission->record, "token");
}

static void note_break(Copies *copies, const Connection *agent, const char *text) {
    if (!copies->broken)
        error_set(&copies->why_broken, "%s: %s", agent->host, text);
    copies->broken = true;
}

static void take_message(void *context, Connection *agent, const json_t *event, const char *data) {
    Copies *copies = context;
    const char *label = json_get_text(event, "file");
    AUTO_FREE char *path = label ? submission_path(copies->submission, label) : NULL;
    Error error;
    if (path && !inbox_take(&agent->inbox, event, data, path, &error))
        note_break(copies, agent, error.text);
    else if (json_says(event, "event", "fault"))
        note_break(copies, agent, json_get_text(event, "text"));
}

/* Slurm knows hosts, and the cluster file may name a user for each. */
static json_t *as_logins(const Submission *submission, const json_t *hosts) {
    json_t *logins = json_object(), *unused;
    const char *host;
    json_object_foreach ((json_t *)hosts, host, unused) {
        const char *login = json_get_text(json_object_get(submission->record, "logins"), host);
        json_object_set_new(logins, login ? login : host, json_null());
    }
    return logins;
}

void copies_connect(Copies *copies, const Submission *submission, const json_t *hosts) {
    *copies =
        (Copies){.cluster = {.source = text_copy("Slurm"),
                             .hosts = as_logins(submission, hosts),
                             .settings = json_incref(json_object_get(submission->record, "ssh"))},
                 .submission = submission};
    copies->agents = agents_create(&copies->cluster);
    Error unused;
    agents_probe(&copies->agents, false, &unused);
    copies->agents.listener = take_message;
    copies->agents.context = copies;
}

void copies_close(Copies *copies) {
    agents_free(&copies->agents);
    cluster_free(&copies->cluster);
}

/* Takes `request` over. */
static void ask(const Copies *copies, Connection *agent, const char *verb, json_t *request,
                double timeout) {
    json_set_text(request, "do", verb);
    json_set_text(request, "token", token(copies));
    connection_ask(agent, request, timeout);
}

/* Unlike agents_await(), it minds no node but this one. */
static bool await(Copies *copies, const Connection *agent, Error *error) {
    while (agent->asked && !signals_caught())
        agents_pump(&copies->agents);
    if (agent->asked)
        return signals_none_caught(error);
    if (agent->fault || json_has(agent->reply, "error"))
        return fail(error, "%s: %s", agent->host,
                    agent->fault ? agent->why.text : json_get_text(agent->reply, "error"));
    return true;
}

static void await_all(Copies *copies) {
    Error unused;
    for (int i = 0; i < copies->agents.count; i++)
        await(copies, &copies->agents.connections[i], &unused);
}

void copies_look(Copies *copies, const char *path) {
    for (int i = 0; i < copies->agents.count; i++)
        ask(copies, &copies->agents.connections[i], "job_look",
            json_pack("{so ss}", "mark",
                      json_sprintf("%s/" SUBMISSION_FOLDER "/%s", path, token(copies)), "attempt",
                      SUBMISSION_ATTEMPT),
            REPLY_SECONDS);
    await_all(copies);
}

static void send_copy(const Copies *copies, Connection *agent, const json_t *names) {
    json_t *folders = json_array(), *executables = json_array(), *name;
    size_t i;
    json_array_foreach (names, i, name) {
        const char *inside = json_string_value(name);
        AUTO_FREE char *path = submission_path(copies->submission, inside);
        AUTO_FREE char *label = text_format(JOB_COPIES "/%s/%s", token(copies), inside);
        if (text_ends_with(inside, "/")) {
            json_append_text(folders, inside);
        } else if (!text_equal(inside, SUBMISSION_PROGRAM) &&
                   !text_ends_with(inside, token(copies))) {
            outbox_add_file(&agent->outbox, path, label, false);
            if (access(path, X_OK) == 0)
                json_append_text(executables, inside);
        }
    }
    ask(copies, agent, "job_keep",
        json_pack("{ss so so}", "program", SUBMISSION_PROGRAM, "folders", folders, "executables",
                  executables),
        STORE_SECONDS);
}

bool copies_send(Copies *copies, const json_t *hosts, Error *error) {
    json_auto_t *names = tree_list(copies->submission->folder, SIZE_MAX, error);
    if (!names)
        return false;
    Connection *connections = copies->agents.connections;
    for (Connection *agent = connections; agent < connections + copies->agents.count; agent++)
        if (json_object_get(hosts, agent->host))
            send_copy(copies, agent, names);
    await_all(copies);
    for (Connection *agent = connections; agent < connections + copies->agents.count; agent++)
        if (json_object_get(hosts, agent->host) && !await(copies, agent, error))
            return false;
    return true;
}

bool copies_bring(Copies *copies, Connection *agent, Bring what, Error *error) {
    json_t *request = json_object();
    if (what == BRING_LOG) {
        struct stat status;
        AUTO_FREE char *path = submission_path(copies->submission, SUBMISSION_LOG);
        json_object_set_new(request, "only", json_pack("[s]", SUBMISSION_LOG));
        json_set_count(request, "unless_size", stat(path, &status) == 0 ? status.st_size : 0);
    } else if (what == BRING_RESULT_AND_LOGS) {
        json_object_set_new(request, "only", json_pack("[ss]", "result.json", "logs/"));
    } else {
        json_object_set_new(request, "except",
                            json_pack("[sssss]", "job.yaml", SUBMISSION_PROGRAM, SUBMISSION_INPUTS,
                                      SUBMISSION_RECORD, SUBMISSION_ATTEMPT));
    }
    copies->broken = false;
    ask(copies, agent, "job_send", request, STORE_SECONDS);
    return await(copies, agent, error) &&
           (!copies->broken || fail(error, "%s", copies->why_broken.text));
}

void copies_drop(Copies *copies) {
    json_t *holders = json_object_get(copies->submission->record, "holders");
    Connection *connections = copies->agents.connections;
    for (Connection *agent = connections; agent < connections + copies->agents.count; agent++)
        if (json_object_get(holders, agent->host))
            ask(copies, agent, "job_drop", json_object(), STORE_SECONDS);
    Error unused;
    for (Connection *agent = connections; agent < connections + copies->agents.count; agent++)
        if (await(copies, agent, &unused))
            json_object_del(holders, agent->host);
}
