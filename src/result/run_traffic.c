/* A run's `network` field, from its ranks' counts. */
#include "result/run.h"

#include "base/text.h"

/* Built-in ranks count their own bytes. An external program's ranks can only read the link's
 * counters, which they share: the node's bytes lie between the first and the last reading. */
static NodeTraffic add_up_node(const Run *run, RankReports reports, const char *host) {
    Traffic own = {NAN, NAN}, first = own, last = own;
    double link_rate = NAN;
    for (int rank = 0; rank < reports.count; rank++) {
        const RankReport *report = &reports.items[rank];
        if (!text_equal(run->ranks.items[rank].host, host))
            continue;
        if (!isnan(report->traffic.sent))
            own = (Traffic){fmax(own.sent, 0) + report->traffic.sent,
                            fmax(own.received, 0) + report->traffic.received};
        first = (Traffic){fmin(first.sent, report->link_before.sent),
                          fmin(first.received, report->link_before.received)};
        last = (Traffic){fmax(last.sent, report->link_after.sent),
                         fmax(last.received, report->link_after.received)};
        link_rate = fmin(link_rate, report->link_rate);
    }
    if (isnan(own.sent) && !run->shared_nodes)
        own = (Traffic){last.sent - first.sent, last.received - first.received};
    return (NodeTraffic){text_copy(host), round(own.sent), round(own.received),
                         .link_rate = link_rate};
}

void run_record_traffic(Run *run, RankReports reports) {
    LIST_FREE(node_traffic_schema, run->network);
    bool is_complete = true;
    json_auto_t *seen = json_object();
    FOR_EACH (seat, run->ranks) {
        if (json_has(seen, seat->host))
            continue;
        json_object_set_new(seen, seat->host, json_true());
        NodeTraffic node = add_up_node(run, reports, seat->host);
        is_complete = is_complete && node.sent >= 0 && node.received >= 0;
        LIST_ADD(run->network, node);
    }
    if (!is_complete || run->network.count < 2)
        LIST_FREE(node_traffic_schema, run->network);
}
