#include "doctor/links.h"

#include "base/signals.h"
#include "base/text.h"
#include "launch/reach.h"

enum { REPLY_SECONDS = 15 };

/* Past these, it is the nodes' own load that the figures show, not the link. */
#define AMPLE_BYTES_PER_SECOND 2.5e8
#define SLIGHT_LATENCY 1e-3

/* Keeps the better figures, if the link was measured before. */
static bool measure(Agents *agents, int index, Link *link, Error *error) {
    Connection *from = &agents->connections[index];
    Connection *to = &agents->connections[(index + 1) % agents->count];
    Endpoint end = {.address = to->address,
                    .port = reach_first_port(agents, (int)(to - agents->connections)),
                    .mtu = agents->mtu};
    connection_ask(to, REQUEST(DO_LISTEN, .targets = {&end, 1}), REPLY_SECONDS);
    if (!agents_await(agents, error) || to->reply.endpoints.count != 1)
        return false;
    end.port = to->reply.endpoints.items[0].port;
    connection_ask(from, REQUEST(DO_SEND, .endpoint = end), REPLY_SECONDS);
    connection_ask(to, REQUEST(DO_RECEIVE), REPLY_SECONDS);
    if (!agents_await(agents, error))
        return false;
    link->latency = fmin(link->latency, from->reply.latency);
    link->bytes_per_second = fmax(link->bytes_per_second, to->reply.bytes_per_second);
    return true;
}

/* False for a link that was not measured. */
static bool is_slow(const Link *link, const Link *best) {
    return link->bytes_per_second < fmin(best->bytes_per_second / 4, AMPLE_BYTES_PER_SECOND) ||
           link->latency > fmax(10 * best->latency, SLIGHT_LATENCY);
}

void links_measure(DoctorReport *report, Agents *agents) {
    Error error;
    Link best = {.latency = INFINITY};
    for (int i = 0; i < agents->count && !signals_caught() && agents_are_healthy(agents, &error);
         i++) {
        Link link = {text_copy(agents->connections[i].host),
                     text_copy(agents->connections[(i + 1) % agents->count].host), NAN, NAN};
        doctor_note_check(report, link.from, "link");
        if (!measure(agents, i, &link, &error))
            finding_add(&report->findings, link.from, "link", FINDING_FAULT,
                        "the link to %s cannot be measured (%s); check both cables", link.to,
                        error.text);
        best.bytes_per_second = fmax(best.bytes_per_second, link.bytes_per_second);
        best.latency = fmin(best.latency, link.latency);
        LIST_ADD(report->links, link);
    }
    for (int i = 0; i < report->links.count; i++) {
        Link *link = &report->links.items[i];
        if (is_slow(link, &best) && measure(agents, i, link, &error) && is_slow(link, &best))
            finding_add(&report->findings, link->from, "link", FINDING_FAULT,
                        "the link to %s is far slower than the best (%.0f Mbit/s and %s, against "
                        "%.0f Mbit/s and %s); check both nodes' cables and switch ports, and that "
                        "neither is on Wi-Fi",
                        link->to, link->bytes_per_second * 8e-6, label_seconds(link->latency).text,
                        best.bytes_per_second * 8e-6, label_seconds(best.latency).text);
    }
}
