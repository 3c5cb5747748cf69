/* Latency and bandwidth from each node to the next. A bad cable or port shows in both its links. */
#include "doctor/exam.h"

#include "base/number.h"
#include "base/signals.h"

#include <math.h>

enum { REPLY_SECONDS = 15 };

/* Past these, it is the nodes' own load that the figures show, not the link. */
#define AMPLE_BYTES_PER_SECOND 2.5e8
#define SLIGHT_LATENCY 1e-3

/* Keeps the better figures, if the link was measured before. */
static bool measure(Agents *fit, int index, json_t *link, Error *error) {
    Connection *from = &fit->connections[index], *to = &fit->connections[(index + 1) % fit->count];
    connection_ask(to, json_pack("{ss ss}", "do", "listen", "address", to->address), REPLY_SECONDS);
    if (!agents_await(fit, error))
        return false;
    connection_ask(from,
                   json_pack("{ss ss sO}", "do", "send", "address", to->address, "port",
                             json_object_get(to->reply, "port")),
                   REPLY_SECONDS);
    connection_ask(to, json_pack("{ss}", "do", "receive"), REPLY_SECONDS);
    if (!agents_await(fit, error))
        return false;
    double latency = json_get_real(from->reply, "latency");
    double speed = json_get_real(to->reply, "bytes_per_second");
    json_set_real(link, "latency",
                  json_has(link, "latency") ? fmin(latency, json_get_real(link, "latency"))
                                            : latency);
    json_set_real(link, "bytes_per_second", fmax(speed, json_get_real(link, "bytes_per_second")));
    return true;
}

static bool is_slow(const json_t *link, double best_speed, double best_latency) {
    return json_has(link, "latency") &&
           (json_get_real(link, "bytes_per_second") <
                fmin(best_speed / 4, AMPLE_BYTES_PER_SECOND) ||
            json_get_real(link, "latency") > fmax(10 * best_latency, SLIGHT_LATENCY));
}

void links_measure(Exam *exam) {
    Agents *fit = &exam->fit;
    Error error;
    double best_speed = 0, best_latency = INFINITY;
    for (int i = 0; i < fit->count && !signals_caught() && agents_are_healthy(fit, &error); i++) {
        const char *from = fit->connections[i].host,
                   *to = fit->connections[(i + 1) % fit->count].host;
        json_t *link =
            json_pack("{ss ss sn sn}", "from", from, "to", to, "latency", "bytes_per_second");
        json_array_append_new(exam->links, link);
        exam_note_check(exam, from, "link");
        if (!measure(fit, i, link, &error)) {
            finding_add(exam->findings, from, "link", FINDING_FAULT,
                        "the link to %s cannot be measured (%s); check both cables", to,
                        error.text);
            continue;
        }
        best_speed = fmax(best_speed, json_get_real(link, "bytes_per_second"));
        best_latency = fmin(best_latency, json_get_real(link, "latency"));
    }
    size_t i;
    json_t *link;
    json_array_foreach (exam->links, i, link)
        if (is_slow(link, best_speed, best_latency) && measure(fit, (int)i, link, &error) &&
            is_slow(link, best_speed, best_latency))
            finding_add(exam->findings, json_get_text(link, "from"), "link", FINDING_FAULT,
                        "the link to %s is far slower than the best (%.0f Mbit/s and %s, against "
                        "%.0f Mbit/s and %s); check both nodes' cables and switch ports, and that "
                        "neither is on Wi-Fi",
                        json_get_text(link, "to"), json_get_real(link, "bytes_per_second") * 8e-6,
                        label_seconds(json_get_real(link, "latency")).text, best_speed * 8e-6,
                        label_seconds(best_latency).text);
}
