/* The ranks on this node: sends them their orders, forwards their events, and reports those that
 * die or are stuck. */
#include "agent/state.h"

#include "base/clock.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

static void report_fault(Agent *agent, Client *client, const char *text) {
    if (client->rank != NONE && !client->end_reported)
        event_send(agent->launcher,
                   EVENT(EVENT_FAULT, .rank = client->rank, .text = text,
                         .status = client->exit_code, .from_outside = client->ended_from_outside,
                         .sent_at = clock_now()));
    client->end_reported = true;
}

static void send_orders(Agent *agent, Client *client, int rank) {
    Orders orders = agent->run.orders;
    const char *shared_memory = agent->run.shared_memory.path;
    const Seat *seat = orders_seat(&orders, rank);
    if (seat && !settings_workload(&orders.settings)->program)
        orders.seats = (Seats){.items = (Seat *)seat, .count = 1};
    orders.shared_memory = shared_memory ? shared_memory : agent->run_scratch;
    orders.path = getenv("PATH");
    orders.library_path = getenv("LD_LIBRARY_PATH");
    client->rank = rank != NONE ? rank : 0;
    if (seat)
        channel_send(client->channel, schema_save(&orders_schema, &orders));
    else
        report_fault(agent, client,
                     "mpirun put it on the wrong node; drop any mapping from mpirun_options");
}

/* The file is renamed first, so that the rank may write the same name again meanwhile. */
static void send_published(Agent *agent, Client *client, const Event *event) {
    if (agent->folder) {
        AUTO_FREE char *path = text_format("%s/%s", agent->folder, event->name);
        AUTO_FREE char *aside = text_format("%s/.sending", agent->folder);
        if (rename(path, aside) == 0) /* or else the last event took this version already */
            outbox_add_file(&agent->run.published, aside, event->name, true);
    }
    outbox_add_message(&agent->run.published, event_json(event));
    client->awaits_arrival = true;
}

bool clients_confirm_arrival(Agent *agent, const AgentRequest *request, Reply *reply,
                             Error *error) {
    (void)request, (void)reply, (void)error;
    FOR_EACH (client, agent->run.clients) {
        if (client->awaits_arrival)
            channel_send(client->channel, json_object());
        client->awaits_arrival = false;
    }
    return true;
}

bool clients_dismiss(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)request, (void)reply, (void)error;
    FOR_EACH (client, agent->run.clients)
        if (client->rank > 0)
            channel_send(client->channel, json_object());
    return true;
}

/* A rank that is being ended is always read, and the end would wait for all that it printed. */
static void send_output(Agent *agent, Client *client, Event event) {
    static const char gap[] = "\n[clusterrun: the link was too slow for the last of the output]\n";
    if (client->output_dropped)
        return;
    client->output_dropped = client->terminated && !supervise_has_room(agent);
    if (client->output_dropped)
        event.data = gap, event.bytes = sizeof gap - 1;
    event_send(agent->launcher, &event);
}

static void handle_event(Agent *agent, Client *client, Event event) {
    if (event.event == EVENT_HELLO) {
        send_orders(agent, client, event.rank);
        return;
    }
    event.rank = client->rank;
    if (event.event == EVENT_HEARTBEAT) {
        client->fraction = fmax(event.fraction, 0);
        client->timed = event.timed;
    } else if (event.event == EVENT_FAULT) {
        client->ended_from_outside = event.from_outside;
        client->exit_code = event.status;
        report_fault(agent, client, event.text);
    } else if (event.event == EVENT_PUBLISHED) {
        send_published(agent, client, &event);
    } else if (event.event == EVENT_OUTPUT) {
        send_output(agent, client, event);
    } else if (event.event >= EVENT_STARTED || event.event == EVENT_RSH) {
        client->end_reported = client->end_reported || event.event == EVENT_DONE;
        sampler_take_stretches(agent->run.sampler, event.stretches);
        event_send(agent->launcher, &event);
    }
}

/* False when it has gone. A rank that is only paused now and then, as by a CPU limiter, still
 * sends heartbeats in between, so it counts as stuck only after a long silence. */
static bool pump_one(Agent *agent, Client *client) {
    channel_pump(client->channel);
    const char *data;
    for (json_t *message; (message = channel_next(client->channel, &data)); json_decref(message)) {
        Event event;
        Error error;
        if (event_load(&event, message, data, &error))
            handle_event(agent, client, event);
        else
            report_fault(agent, client, error.text);
        event_free(&event);
    }
    ProcessInfo info;
    client->ended_from_outside = channel_ended(client->channel);
    if (client->ended_from_outside)
        report_fault(agent, client, "it died before finishing (killed, crashed or out of memory)");
    else if (channel_silence(client->channel) > SILENCE_SECONDS && !client->end_reported)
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
    for (int fd; (fd = local_socket_accept(agent->listener, &pid)) >= 0;)
        LIST_ADD(run->clients, (Client){.channel = channel_open(fd, fd), .pid = pid, .rank = NONE});
    for (int i = run->clients.count - 1; i >= 0; i--) {
        Client *client = &run->clients.items[i];
        if (pump_one(agent, client))
            continue;
        channel_close(client->channel);
        *client = run->clients.items[--run->clients.count];
    }
}

void clients_report_progress(Agent *agent) {
    Supervision *run = &agent->run;
    bool all_timed = run->clients.count > 0;
    double slowest = 1;
    FOR_EACH (client, run->clients) {
        all_timed = all_timed && client->timed;
        slowest = fmin(slowest, client->fraction);
    }
    sampler_set_timed(run->sampler, all_timed);
    if (run->clients.count == 0 || clock_now() < run->progress_sent_at + 0.2)
        return;
    event_send(agent->launcher, EVENT(EVENT_PROGRESS, .fraction = slowest, .sent_at = clock_now()));
    run->progress_sent_at = clock_now();
}

void clients_terminate(Agent *agent) {
    FOR_EACH (client, agent->run.clients) {
        ProcessInfo info;
        bool stopped = process_describe(client->pid, &info) && info.state == 'T';
        client->terminated = !client->end_reported || stopped;
        if (client->terminated)
            kill(client->pid, stopped ? SIGKILL : SIGTERM);
        client->end_reported = true;
    }
}

bool clients_are_terminating(const Agent *agent) {
    FOR_EACH (client, agent->run.clients)
        if (client->terminated)
            return true;
    return false;
}

void clients_free(Agent *agent) {
    FOR_EACH (client, agent->run.clients)
        channel_close(client->channel);
    free(agent->run.clients.items);
}
