/* A node's files arrive in .incoming/HOST-FOLDER.part, which loses its ending once all are there.
 * Only then is the node's folder removed, and are the files moved to their places. */
#include "launch/gather.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/merge.h"
#include "launch/saved_logins.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPY_SECONDS = 3600 };

/* One host's folder, on its way. */
typedef struct {
    char *host, *folder;
    Connection *agent; /* NULL if the host has none */
    char *partial, *whole;
    bool asked, arrived, discarded;
    bool is_missing; /* on the node */
    Error error;     /* the first; empty if there was none */
} Transfer;

typedef LIST(Transfer) Transfers;

static Connection *agent_of(const Agents *agents, const char *host) {
    FOR_EACH_AGENT (agent, agents)
        if (text_equal(agent->host, host))
            return agent;
    return NULL;
}

static Transfer *awaited_from(const Transfers *transfers, const Connection *agent) {
    FOR_EACH (transfer, *transfers)
        if (transfer->agent == agent && transfer->asked && !*transfer->error.text)
            return transfer;
    return NULL;
}

static void take_fault(void *context, Connection *agent, const Event *event) {
    Transfer *transfer = awaited_from(context, agent);
    if (transfer && event->event == EVENT_FAULT && event->rank == NONE)
        error_set(&transfer->error, "%s: %s", agent->host, event->text);
}

/* A chunk without a mode is left over from an earlier request, which we gave up. */
static void take_chunk(void *context, Connection *agent, const Chunk *chunk) {
    Transfer *transfer = awaited_from(context, agent);
    if (transfer && chunk->mode)
        inbox_take_entry(&agent->inbox, chunk, transfer->partial, &transfer->error);
}

static Transfers list_transfers(const Agents *agents, RunFiles files) {
    Transfers transfers = {0};
    const char *host;
    json_t *value;
    json_object_foreach (files.run->files_left, host, value) {
        const char *folder = json_is_string(value) ? json_string_value(value) : "";
        char *whole =
            text_format("%s/" INCOMING "/%s-%s", files.folder, path_name(host), path_name(folder));
        LIST_ADD(transfers, (Transfer){.host = text_copy(host),
                                       .folder = text_copy(folder),
                                       .agent = agent_of(agents, host),
                                       .partial = text_format("%s.part", whole),
                                       .whole = whole,
                                       .arrived = path_exists(whole)});
    }
    return transfers;
}

static void ask_for_files(Transfer *transfer) {
    folder_remove(transfer->partial);
    if (transfer->arrived)
        return;
    if (!transfer->agent) {
        error_set(&transfer->error, "%s: it is not one of this job's nodes", transfer->host);
        return;
    }
    inbox_free(&transfer->agent->inbox);
    transfer->asked = true;
    connection_ask(transfer->agent, REQUEST(DO_GATHER, .folder = transfer->folder), COPY_SECONDS);
}

static void confirm_files(Transfer *transfer) {
    Connection *agent = transfer->agent;
    Error *error = &transfer->error;
    inbox_free(&agent->inbox);
    if (!*error->text && agent->asked)
        error_set(error, "%s: its files did not arrive in time", agent->host);
    Error later;
    transfer->arrived = connection_succeeded(agent, *error->text ? &later : error) && !*error->text;
    transfer->is_missing = transfer->arrived && !agent->reply.have;
    if (transfer->arrived && path_exists(transfer->partial)) {
        AUTO_FREE char *incoming = path_folder(transfer->whole);
        transfer->arrived = rename(transfer->partial, transfer->whole) == 0 ||
                            fail(error, "cannot make %s: %s", transfer->whole, strerror(errno));
        folder_sync(incoming);
    }
    folder_remove(transfer->partial); /* it may have filled the disk */
}

static void receive(Agents *agents, Transfers *transfers) {
    agents->listener = (Listener){take_fault, take_chunk, transfers};
    FOR_EACH (transfer, *transfers)
        ask_for_files(transfer);
    agents_wait(agents, NULL, SIGNAL_FILES_BY - 0.3); /* the rest is for removing them there */
    agents->listener = (Listener){0};
    FOR_EACH (transfer, *transfers)
        if (transfer->asked)
            confirm_files(transfer);
}

static void discard(Agents *agents, Transfers transfers) {
    FOR_EACH (transfer, transfers)
        if (transfer->arrived && transfer->agent)
            connection_ask(transfer->agent, REQUEST(DO_DISCARD, .folder = transfer->folder),
                           COPY_SECONDS);
    agents_wait(agents, NULL, SIGNAL_FILES_BY);
    FOR_EACH (transfer, transfers)
        if (transfer->arrived && transfer->agent)
            transfer->discarded = connection_succeeded(transfer->agent, &transfer->error);
}

void gather_discard(Agents *agents, Connection *agent, Run *run) {
    Error unused;
    connection_ask(agent,
                   REQUEST(DO_DISCARD, .folder = json_get_text(run->files_left, agent->host)),
                   COPY_SECONDS);
    agents_wait(agents, agent, SIGNAL_FILES_BY);
    if (connection_succeeded(agent, &unused))
        attempts_drop_left(run, agent->host);
}

/* While the node keeps its folder, ours stays too, though empty: it shows that the files came. */
static void put_in_place(RunFiles files, Transfer *transfer) {
    int attempt = attempts_owner(files.run, transfer->host);
    if (transfer->arrived && path_exists(transfer->whole))
        transfer->arrived =
            merge_files(files, attempt, transfer->host, transfer->whole, &transfer->error);
    if (!transfer->arrived || !transfer->discarded)
        return;
    rmdir(transfer->whole);
    attempts_drop_left(files.run, transfer->host);
}

/* `error` also gets the cause for which an earlier attempt's files stay left. */
static bool gather(Agents *agents, RunFiles files, bool warns_of_missing, Error *error) {
    Transfers transfers = list_transfers(agents, files);
    bool ok = attempts_tidy(files, error), has_cause = !ok;
    receive(agents, &transfers);
    discard(agents, transfers);
    FOR_EACH (transfer, transfers) {
        bool is_present = attempts_owner(files.run, transfer->host) == attempts_present(files.run);
        put_in_place(files, transfer);
        if (transfer->is_missing && transfer->discarded && warns_of_missing)
            run_warn(
                files.run,
                "%s has no folder %s: it was deleted or never made, or its disk is not mounted",
                transfer->host, transfer->folder);
        bool is_missed = is_present && !transfer->arrived;
        if (*transfer->error.text && (!has_cause || (ok && is_missed)))
            *error = transfer->error;
        has_cause = has_cause || *transfer->error.text;
        ok = ok && !is_missed;
        free(transfer->host);
        free(transfer->folder);
        free(transfer->partial);
        free(transfer->whole);
    }
    free(transfers.items);
    attempts_name_files(files);
    return ok;
}

/* A missing folder is no news here: a run that failed before it was made says so itself. */
bool gather_run(Agents *agents, RunFiles files, Error *error) {
    return gather(agents, files, false, error);
}

json_t *gather_hosts(const Result *result) {
    json_t *hosts = json_object();
    FOR_EACH (run, result->runs)
        json_object_update(hosts, run->files_left);
    return hosts;
}

bool gather_result(Agents *agents, Result *result, const char *folder, Error *error) {
    bool ok = true;
    for (int i = 0; i < result->runs.count; i++) {
        RunFiles files = {&result->runs.items[i], folder, i};
        if (!files.run->files_left && !files.run->files && !files.run->earlier_attempts.count)
            continue;
        Error why = {"a node that holds files cannot be reached"};
        bool is_home = gather(agents, files, true, &why) && !files.run->files_left;
        attempts_prune(files);
        if (ok && !is_home)
            ok = fail(error, "the files of run %d are not all home: %s", i + 1, why.text);
    }
    return ok;
}

void gather_finish(const Result *result, const char *folder) {
    json_auto_t *hosts = gather_hosts(result);
    AUTO_FREE char *incoming = text_format("%s/" INCOMING, folder);
    rmdir(incoming);
    if (json_object_size(hosts) == 0)
        saved_logins_remove(folder);
}

bool gather_and_save(Agents *agents, Result *result, const char *folder, Error *left,
                     Error *error) {
    json_auto_t *before = result_json(result);
    AUTO_FREE char *old_text = result_text(before);
    gather_result(agents, result, folder, left);
    json_auto_t *after = result_json(result);
    AUTO_FREE char *new_text = result_text(after);
    if (!text_equal(old_text, new_text) && !result_save(result, folder, error))
        return false;
    gather_finish(result, folder);
    return true;
}
