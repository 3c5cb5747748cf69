#include "report/network_findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/words.h"
#include "result/traffic.h"

#define BUSY 0.5
#define LIMITING 0.8
/* Links count as equally busy from this fraction of the busiest. */
#define ALIKE 0.8
/* A smaller growth than this is within what the estimate can tell. */
#define LEAST_GROWTH 1.1

static int number_of(Runs runs, const Run *run) {
    return (int)(run - runs.items) + 1;
}

static char *words_for_busy_links(const Run *run) {
    int alike = 0;
    FOR_EACH (node, run->network)
        alike += traffic_busy(run, node) >= ALIKE * run->study.link_busy;
    return 2 * alike > run->network.count
               ? text_copy("the links were")
               : text_format("%s's link was", traffic_busiest(run)->host);
}

void network_describe_busy_links(json_t *lines, Runs runs) {
    const Run *busiest = NULL;
    FOR_EACH (run, runs)
        if (run->study.link_busy >= BUSY &&
            (!busiest || run->study.link_busy > busiest->study.link_busy))
            busiest = run;
    if (!busiest)
        return;
    AUTO_FREE char *links = words_for_busy_links(busiest);
    AUTO_FREE char *line =
        text_format("In run %d %s %.0f%% busy%s.", number_of(runs, busiest), links,
                    100 * busiest->study.link_busy,
                    busiest->study.link_busy >= LIMITING ? ", so the network is its limit" : "");
    json_auto_t *others = json_array();
    FOR_EACH (run, runs)
        if (run != busiest && run->study.link_busy >= BUSY)
            json_array_append_new(others, json_integer(number_of(runs, run)));
    AUTO_FREE char *numbers = json_array_size(others) > 0 ? words_for_runs(others) : NULL;
    if (numbers)
        text_append(&line, " A link was also busy for at least half the time in %s.", numbers);
    json_append_text(lines, line);
}

/* As a part of the run's time: the longer of its bytes' time on the link, and its time in MPI that
 * was not spent waiting for a slower rank. */
static double exchange_part(const Study *study) {
    double working = (study->compute + study->transfer) * (1 + study->imbalance);
    return fmax(study->link_busy, 1 - working);
}

static double round_up_to_two_digits(double value) {
    double unit = fmax(pow(10, floor(log10(value)) - 1), 1);
    return ceil(value / unit) * unit;
}

/* At the baseline's speed, the work would take `efficiency` of the run's time. It grows with a
 * higher power of the size than the exchange does, and so catches up. */
void network_describe_paying_size(json_t *lines, Runs runs, const Run *run) {
    const Workload *workload = settings_workload(&run->settings);
    const Run *base = &runs.items[run->study.baseline - 1];
    if (!workload || !workload->traffic_power || !run->network.count ||
        run->settings.nodes <= base->settings.nodes)
        return;
    json_auto_t *size = settings_value(&run->settings, workload->growth.key);
    double growth = pow(exchange_part(&run->study) / run->efficiency,
                        1.0 / (workload->growth.power - workload->traffic_power));
    if (!json_is_number(size) || !isfinite(growth) || growth < LEAST_GROWTH)
        return;
    double paying = round_up_to_two_digits(growth * json_number_value(size));
    json_array_append_new(
        lines, json_sprintf("Going by run %d, %d nodes would pay from about %s=%s, where computing "
                            "takes as long as the exchange.",
                            number_of(runs, run), run->settings.nodes, workload->growth.key,
                            label_number(paying).text));
}
