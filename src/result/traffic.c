#include "result/traffic.h"

/* A shaper lets a short burst through. Beyond this, the rate cannot have been the link's. */
#define MOST_BUSY 1.05

Traffic traffic_most(const Run *run) {
    Traffic most = {NAN, NAN};
    FOR_EACH (node, run->network)
        most = (Traffic){fmax(most.sent, node->sent), fmax(most.received, node->received)};
    return most;
}

double traffic_busy(const Run *run, const NodeTraffic *node) {
    /* An external program's bytes are those of its last start, whatever time it printed. */
    const Reals walls = run->wall_samples;
    double seconds = walls.count > 0 ? walls.items[walls.count - 1] : run->seconds.median;
    double busy = fmax(node->sent, node->received) / (node->link_rate * seconds);
    return busy <= MOST_BUSY ? fmin(busy, 1) : NAN;
}

const NodeTraffic *traffic_busiest(const Run *run) {
    const NodeTraffic *busiest = NULL;
    FOR_EACH (node, run->network)
        if (traffic_busy(run, node) > (busiest ? traffic_busy(run, busiest) : -1))
            busiest = node;
    return busiest;
}
