/* A node's files arrive in .incoming/HOST-FOLDER.part, which loses its ending once all are there.
 * Only then is the node's folder removed, and are the files moved to their places. */
#include "launch/gather.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/logins.h"
#include "launch/merge.h"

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
} Delivery;

typedef LIST(Delivery) Deliveries;

static Connection *agent_of(const Agents *agents, const char *host) {
    FOR_EACH_AGENT (agent, agents)
        if (text_equal(agent->host, host))
            return agent;
    return NULL;
}

static Delivery *awaited_from(const Deliveries *deliveries, const Connection *agent) {
    FOR_EACH (delivery, *deliveries)
        if (delivery->agent == agent && delivery->asked && !*delivery->error.text)
            return delivery;
    return NULL;
}

static void take_fault(void *context, Connection *agent, const Event *event) {
    Delivery *delivery = awaited_from(context, agent);
    if (delivery && event->event == EVENT_FAULT && event->rank == NONE)
        error_set(&delivery->error, "%s: %s", agent->host, event->text);
}

/* One without a mode was sent for a request that we gave up. */
static void take_chunk(void *context, Connection *agent, const Chunk *chunk) {
    Delivery *delivery = awaited_from(context, agent);
    if (delivery && chunk->mode)
        inbox_take_entry(&agent->inbox, chunk, delivery->partial, &delivery->error);
}

static Deliveries list_deliveries(const Agents *agents, RunFiles files) {
    Deliveries deliveries = {0};
    const char *host;
    json_t *value;
    json_object_foreach (files.run->files_left, host, value) {
        const char *folder = json_is_string(value) ? json_string_value(value) : "";
        char *whole =
            text_format("%s/" INCOMING "/%s-%s", files.folder, path_name(host), path_name(folder));
        LIST_ADD(deliveries, (Delivery){.host = text_copy(host),
                                        .folder = text_copy(folder),
                                        .agent = agent_of(agents, host),
                                        .partial = text_format("%s.part", whole),
                                        .whole = whole,
                                        .arrived = path_exists(whole)});
    }
    return deliveries;
}

static void ask_for_files(Delivery *delivery) {
    folder_remove(delivery->partial);
    if (delivery->arrived)
        return;
    if (!delivery->agent) {
        error_set(&delivery->error, "%s: it is not one of this job's nodes", delivery->host);
        return;
    }
    inbox_free(&delivery->agent->inbox);
    delivery->asked = true;
    connection_ask(delivery->agent, REQUEST(DO_GATHER, .folder = delivery->folder), COPY_SECONDS);
}

static void confirm_files(Delivery *delivery) {
    Connection *agent = delivery->agent;
    Error *error = &delivery->error;
    inbox_free(&agent->inbox);
    if (!*error->text && agent->asked)
        error_set(error, "%s: its files did not arrive in time", agent->host);
    Error later;
    delivery->arrived = connection_succeeded(agent, *error->text ? &later : error) && !*error->text;
    delivery->is_missing = delivery->arrived && !agent->reply.have;
    if (delivery->arrived && path_exists(delivery->partial)) {
        AUTO_FREE char *incoming = path_folder(delivery->whole);
        delivery->arrived = rename(delivery->partial, delivery->whole) == 0 ||
                            fail(error, "cannot make %s: %s", delivery->whole, strerror(errno));
        folder_sync(incoming);
    }
    folder_remove(delivery->partial); /* it may have filled the disk */
}

static void receive(Agents *agents, Deliveries *deliveries) {
    agents->listener = (Listener){take_fault, take_chunk, deliveries};
    FOR_EACH (delivery, *deliveries)
        ask_for_files(delivery);
    agents_wait(agents, NULL, SIGNAL_FILES_BY - 0.3); /* the rest is for removing them there */
    agents->listener = (Listener){0};
    FOR_EACH (delivery, *deliveries)
        if (delivery->asked)
            confirm_files(delivery);
}

static void discard(Agents *agents, Deliveries deliveries) {
    FOR_EACH (delivery, deliveries)
        if (delivery->arrived && delivery->agent)
            connection_ask(delivery->agent, REQUEST(DO_DISCARD, .folder = delivery->folder),
                           COPY_SECONDS);
    agents_wait(agents, NULL, SIGNAL_FILES_BY);
    FOR_EACH (delivery, deliveries)
        if (delivery->arrived && delivery->agent)
            delivery->discarded = connection_succeeded(delivery->agent, &delivery->error);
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
static void put_in_place(RunFiles files, Delivery *delivery) {
    int attempt = attempts_owner(files.run, delivery->host);
    if (delivery->arrived && path_exists(delivery->whole))
        delivery->arrived =
            merge_files(files, attempt, delivery->host, delivery->whole, &delivery->error);
    if (!delivery->arrived || !delivery->discarded)
        return;
    rmdir(delivery->whole);
    attempts_drop_left(files.run, delivery->host);
}

/* `error` also gets the cause for which an earlier attempt's files stay left. */
static bool gather(Agents *agents, RunFiles files, bool warns_of_missing, Error *error) {
    Deliveries deliveries = list_deliveries(agents, files);
    bool ok = attempts_tidy(files, error), said = !ok;
    receive(agents, &deliveries);
    discard(agents, deliveries);
    FOR_EACH (delivery, deliveries) {
        bool is_present = attempts_owner(files.run, delivery->host) == attempts_present(files.run);
        put_in_place(files, delivery);
        if (delivery->is_missing && delivery->discarded && warns_of_missing)
            run_warn(
                files.run,
                "%s has no folder %s: it was deleted or never made, or its disk is not mounted",
                delivery->host, delivery->folder);
        bool is_missed = is_present && !delivery->arrived;
        if (*delivery->error.text && (!said || (ok && is_missed)))
            *error = delivery->error;
        said = said || *delivery->error.text;
        ok = ok && !is_missed;
        free(delivery->host);
        free(delivery->folder);
        free(delivery->partial);
        free(delivery->whole);
    }
    free(deliveries.items);
    attempts_name_files(files);
    return ok;
}

/* A run that failed before its folders were made says so itself. */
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
        logins_remove(folder);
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
