#include "launch/stage.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/text.h"

#include <sys/stat.h>

enum { DISK_SECONDS = 300 }; /* an SD card takes its time over a large file */

/* Whether a file may change during the job. The head has the same rules: plan/fingerprints.h. */
typedef enum { MUST_STAY, MAY_CHANGE_AT_FIRST, MAY_CHANGE } Rule;

typedef struct {
    Offer offer; /* it owns only its `name` */
    Rule rule;
} File;

typedef LIST(File) Files;

/* The nodes that get copies: the remote ones, or only those that lack the working folder. */
typedef enum { TO_REMOTE, TO_THOSE_WITHOUT_WORKDIR } Recipients;

static bool needs_copies(const Connection *agent, Recipients recipients) {
    return !agent->local && (recipients == TO_REMOTE || !agent->sees_workdir);
}

static bool describe(Offer *offer, Error *error) {
    struct stat status = {0};
    stat(offer->original, &status);
    offer->size = status.st_size;
    AUTO_FREE char *fingerprint = fingerprint_of(offer->original, error);
    AUTO_FREE char *name =
        fingerprint ? text_format("%s/%s", fingerprint, path_name(offer->original)) : NULL;
    text_set(&offer->name, name);
    return name != NULL;
}

static const char *staged(const Connection *agent, const Offer *offer, const char *member) {
    return json_get_text(json_object_get(agent->staged, offer->original), member);
}

static const char *place_on(const Connection *agent, const Offer *offer, Recipients recipients) {
    return needs_copies(agent, recipients) ? staged(agent, offer, NAME_OF(Offer, path))
                                           : offer->original;
}

/* Takes over `offers`. The reply lists them again, and so is empty if there are none. */
static void ask(Connection *agent, Verb verb, Offers offers) {
    Reply earlier = agent->reply; /* which they may borrow from */
    schema_init(&reply_schema, &agent->reply);
    if (offers.count > 0)
        connection_ask(agent, REQUEST(verb, .offers = offers),
                       DISK_SECONDS + offers_reading_seconds(offers));
    schema_free(&reply_schema, &earlier);
    free(offers.items);
}

/* Each file joins those that the agent has in use, without its path so far. */
static void offer_new(Connection *agent, Files files) {
    Offers new = {0};
    FOR_EACH (file, files) {
        Offer offer = file->offer, copy;
        bool is_new = !text_equal(staged(agent, &offer, NAME_OF(Offer, name)), offer.name);
        offer.may_change =
            file->rule == MAY_CHANGE || (file->rule == MAY_CHANGE_AT_FIRST && is_new);
        schema_copy(&offer_schema, &copy, &offer);
        LIST_ADD(agent->in_use, copy);
        if (is_new)
            LIST_ADD(new, offer);
    }
    ask(agent, DO_OFFER, new);
}

/* Notes what the reply says that the node has, and sends the rest. */
static void send_missing(Connection *agent) {
    Offers sent = {0};
    FOR_EACH (offer, agent->reply.offers) {
        if (offer->have) {
            json_object_set_new(agent->staged, offer->original, schema_save(&offer_schema, offer));
        } else {
            outbox_add_file(&agent->outbox, offer->original, offer->name, false);
            LIST_ADD(sent, *offer);
        }
    }
    ask(agent, DO_SYNC, sent);
}

static bool others_are_staging(const Agents *agents) {
    FOR_EACH_AGENT (agent, agents)
        if (agent->parent && agent->parent->is_being_staged)
            return true;
    return false;
}

static void mark_staging(Agents *agents, bool is_staging) {
    FOR_EACH_AGENT (agent, agents)
        if (agent->parent)
            agent->parent->is_being_staged = is_staging;
}

/* Returns original -> its path on each node. */
static json_t *stage(Agents *agents, int count, Files files, Recipients recipients, Error *error) {
    Connection *first = agents->connections, *end = first + count;
    bool any_remote = false, ok = true;
    for (Connection *agent = first; agent < end; agent++)
        any_remote |= needs_copies(agent, recipients);
    /* Runs that are side by side take turns, so that a file crosses the network once. */
    while (others_are_staging(agents))
        agents_pump(agents);
    mark_staging(agents, true);
    FOR_EACH (file, files)
        ok = ok && (!any_remote || describe(&file->offer, error));
    for (Connection *agent = first; ok && agent < end; agent++)
        if (needs_copies(agent, recipients))
            offer_new(agent, files);
    /* The replies to the offers, and then those to what was sent, which leave nothing to send. */
    for (int round = 0; round < 2; round++) {
        ok = ok && agents_await(agents, error);
        for (Connection *agent = first; ok && agent < end; agent++)
            if (needs_copies(agent, recipients))
                send_missing(agent);
    }
    json_auto_t *places = json_object();
    for (Connection *agent = first; ok && agent < end; agent++) {
        FOR_EACH (offer, agent->in_use)
            if (!offer->path)
                text_set(&offer->path, place_on(agent, offer, recipients));
        FOR_EACH (file, files) {
            json_t *paths = json_list_under(places, file->offer.original);
            if (json_array_size(paths) == (size_t)(agent - first))
                json_append_text(paths, place_on(agent, &file->offer, recipients));
        }
    }
    FOR_EACH (file, files)
        text_set(&file->offer.name, NULL);
    mark_staging(agents, false);
    if (!ok)
        stage_end_run(agents);
    return ok ? json_incref(places) : NULL;
}

json_t *stage_file(Agents *agents, int count, const char *path, Error *error) {
    File file = {.offer.original = path, .rule = MUST_STAY};
    json_auto_t *places =
        stage(agents, count, (Files){.items = &file, .count = 1}, TO_REMOTE, error);
    return json_incref(json_object_get(places, path));
}

static json_t *stage_named(Agents *agents, int count, json_t *inputs, const json_t *named,
                           Recipients recipients, Error *error) {
    json_auto_t *is_named = json_object();
    for (size_t i = 0; i < json_array_size(named); i++)
        json_object_set_new(is_named, json_string_value(json_array_get(named, i)), json_true());
    Files files = {0};
    const char *name;
    json_t *value;
    json_object_foreach (inputs, name, value) {
        const char *path = json_string_value(value);
        Rule rule = json_has(is_named, path) ? MAY_CHANGE_AT_FIRST : MAY_CHANGE;
        if (!text_ends_with(name, "/"))
            LIST_ADD(files, (File){.offer.original = path, .rule = rule});
    }
    json_auto_t *places = stage(agents, count, files, recipients, error);
    free(files.items);
    json_t *by_name = places ? json_object() : NULL;
    json_object_foreach (places ? inputs : NULL, name, value)
        json_object_set(by_name, name, json_object_get(places, json_string_value(value)));
    return by_name;
}

json_t *stage_inputs(Agents *agents, int count, json_t *inputs, const json_t *named, Error *error) {
    return stage_named(agents, count, inputs, named, TO_REMOTE, error);
}

json_t *stage_for_workdir(Agents *agents, int count, json_t *inputs, Error *error) {
    return stage_named(agents, count, inputs, NULL, TO_THOSE_WITHOUT_WORKDIR, error);
}

bool stage_note_changes(Agents *agents, Run *run, bool began) {
    bool can_go_on = true;
    for (Connection *agent = agents->connections; agent < agents->connections + run->settings.nodes;
         agent++) {
        FOR_EACH (offer, agent->reply.changed) {
            if (offer->may_change) /* the next run offers it afresh */
                json_object_del(agent->staged, offer->original);
            else if (!began)
                can_go_on = false;
            if (began && offer == agent->reply.changed.items)
                run_warn(run, "on %s, %s changed while this run was under way", agent->host,
                         offer->path);
        }
    }
    return can_go_on;
}

void stage_end_run(Agents *agents) {
    FOR_EACH_AGENT (agent, agents) {
        LIST_FREE(offer_schema, agent->in_use);
        agent->in_use = (Offers){0};
    }
}
