/* The ranks on this node: gives them their orders, passes on what they say, and reports those that
 * die or are stuck. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "result/events.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

static void report_fault(Agent *agent, Client *client, const char *text) {
    if (client->rank >= 0 && !client->accounted_for)
        channel_send(agent->launcher,
                     json_pack("{ss si so sb}", "event", "fault", "rank", client->rank, "text",
                               json_text(text), "from_outside", client->ended_from_outside));
    client->accounted_for = true;
}

static void give_orders(Agent *agent, Client *client, int rank) {
    json_auto_t *orders = json_copy(json_object_get(agent->run.request, "task"));
    size_t i;
    json_t *seat;
    json_array_foreach (json_object_get(agent->run.request, "seats"), i, seat)
        if (json_get_count(seat, "rank") == rank)
            json_object_set(orders, "seat", seat);
    client->rank = rank >= 0 ? rank : 0;
    const char *shared_memory = agent->run.shared_memory.path;
    json_set_text(orders, "shared_memory", shared_memory ? shared_memory : agent->run_scratch);
    json_object_set_new(orders, "search_paths",
                        json_pack("{so so}", "PATH", json_text(getenv("PATH")), "LD_LIBRARY_PATH",
                                  json_text(getenv("LD_LIBRARY_PATH"))));
    if (json_has(orders, "seat"))
        channel_send(client->channel, json_incref(orders));
    else
        report_fault(agent, client,
                     "mpirun put it on the wrong node; drop any mapping from mpirun_options");
}

/* The file is set aside first, so that the rank may write the same name again meanwhile. */
static void send_published(Agent *agent, json_t *event) {
    static int serial;
    const char *name = json_get_text(event, "name");
    if (agent->folder) {
        AUTO_FREE char *path = text_format("%s/%s", agent->folder, name);
        AUTO_FREE char *aside = text_format("%s/.sending-%d", agent->folder, serial++);
        if (rename(path, aside) != 0)
            return; /* an earlier event took this version already */
        outbox_add_file(&agent->outbox, aside, name, true);
    }
    outbox_add_message(&agent->outbox, json_incref(event));
}

static void take_message(Agent *agent, Client *client, json_t *event, const char *data) {
    if (json_says(event, "event", "beat")) {
        client->fraction = json_get_real(event, "fraction");
        client->timed = json_get_flag(event, "timed");
    } else if (json_says(event, "event", "hello")) {
        give_orders(agent, client, (int)json_get_count(event, "rank"));
    } else if (json_says(event, "event", "fault")) {
        client->ended_from_outside = json_get_flag(event, "from_outside");
        report_fault(agent, client, json_get_text(event, "text"));
    } else if (json_says(event, "event", "published")) {
        send_published(agent, event);
    } else {
        client->accounted_for = client->accounted_for || json_says(event, "event", "done");
        sampler_take_stretches(agent->run.sampler, json_object_get(event, "stretches"));
        json_object_del(event, "stretches");
        if (client->rank >= 0) /* a remote shell has none */
            json_set_count(event, "rank", client->rank);
        channel_send_data(agent->launcher, json_incref(event), data,
                          (size_t)json_get_count(event, "bytes"));
    }
}

/* False when it has gone. A rank that is only paused now and then, as by a CPU limiter, still
 * beats in between, so being stopped counts only once it has lasted. */
static bool pump_one(Agent *agent, Client *client) {
    channel_pump(client->channel);
    const char *data;
    for (json_t *event; (event = channel_next(client->channel, &data)); json_decref(event))
        take_message(agent, client, event, data);
    ProcessInfo info;
    client->ended_from_outside = channel_ended(client->channel);
    if (client->ended_from_outside)
        report_fault(agent, client, "it died before finishing (killed, crashed or out of memory)");
    else if (channel_silence(client->channel) > SILENCE_SECONDS && !client->accounted_for)
        report_fault(agent, client,
                     process_describe(client->pid, &info) &&
                             (info.state == 'T' || info.state == 't')
                         ? "it is stuck: it has been stopped for 15 s"
                         : "it is stuck: its heartbeat has been missing for 15 s");
    return !channel_ended(client->channel);
}

void clients_pump(Agent *agent) {
    Supervision *run = &agent->run;
    pid_t pid;
    for (int fd; (fd = local_socket_accept(agent->listener, &pid)) >= 0;) {
        run->clients = memory_resize(run->clients, (size_t)run->client_count + 1, sizeof(Client));
        run->clients[run->client_count++] =
            (Client){.channel = channel_open(fd, fd), .pid = pid, .rank = -1};
    }
    for (int i = run->client_count - 1; i >= 0; i--) {
        if (pump_one(agent, &run->clients[i]))
            continue;
        channel_close(run->clients[i].channel);
        run->clients[i] = run->clients[--run->client_count];
    }
}

void clients_report_progress(Agent *agent) {
    Supervision *run = &agent->run;
    bool all_timed = run->client_count > 0;
    double slowest = 1;
    for (int i = 0; i < run->client_count; i++) {
        all_timed = all_timed && run->clients[i].timed;
        slowest = fmin(slowest, run->clients[i].fraction);
    }
    sampler_set_timed(run->sampler, all_timed);
    if (run->client_count == 0 || clock_now() < run->progress_sent_at + 0.2)
        return;
    channel_send(agent->launcher, json_pack("{ss sf}", "event", "progress", "fraction", slowest));
    run->progress_sent_at = clock_now();
}

void clients_terminate(Agent *agent) {
    Supervision *run = &agent->run;
    for (Client *client = run->clients; client < run->clients + run->client_count; client++) {
        ProcessInfo info;
        bool stopped = process_describe(client->pid, &info) && info.state == 'T';
        if (!client->accounted_for || stopped)
            kill(client->pid, stopped ? SIGKILL : SIGTERM);
        client->accounted_for = true;
    }
}

void clients_free(Agent *agent) {
    for (int i = 0; i < agent->run.client_count; i++)
        channel_close(agent->run.clients[i].channel);
    free(agent->run.clients);
}
