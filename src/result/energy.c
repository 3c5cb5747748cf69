#include "result/energy.h"

#include "base/memory.h"
#include "base/text.h"

#define WALL_SOURCE "wall power, from power_command"
enum { ENOUGH_READINGS = 5 };

#define SHORTEST_STRETCH 0.25
/* A pause between repeats may be this fraction of a repeat, and still count as part of them. */
#define LONGEST_PAUSE 0.1

void energy_add_stretch(Stretches *stretches, double from, double to) {
    Stretch *last = stretches->count ? &stretches->items[stretches->count - 1] : NULL;
    if (last && from - last->to <= LONGEST_PAUSE * (to - from))
        last->to = to;
    else if (last && last->to - last->from < SHORTEST_STRETCH)
        *last = (Stretch){from, to};
    else
        LIST_ADD(*stretches, (Stretch){from, to});
}

static void explain_absence(Run *run, Sensors *node, bool others_have) {
    if (isfinite(node->least_seconds))
        run_note(run,
                 "no energy figure, since the run is too short for the power sensor: it needs %s "
                 "of unbroken timed work, so make the job larger or raise repeat",
                 label_seconds(node->least_seconds).text);
    else if (node->why_no_watts)
        run_note(run, "no energy figure for %s: %s", node->host, node->why_no_watts);
    else if (isnan(node->watts) && others_have)
        run_note(run, "no energy figure for %s: it has no power sensor for this run", node->host);
}

static void set_total(Run *run, double watts, const char *source) {
    run->energy.watts = watts;
    run->energy.joules = watts * run->seconds.median;
    run->energy.work_per_joule =
        isnan(run->work) ? run->rate.value / watts : run->work / run->energy.joules;
    text_set(&run->energy.source, source);
}

static void take_sensors(Run *run, double watts, const json_t *sources) {
    AUTO_FREE char *source = json_join(sources, "; ");
    set_total(run, watts, source);
    run_note(run, "the energy source shows less than the power at the wall");
}

static void take_wall(Run *run, const WallPower *wall) {
    if (*wall->fault.text)
        run_warn(run, "%s power_command: %s",
                 isnan(wall->watts) ? "no energy figure from" : "some readings are missing from",
                 wall->fault.text);
    else if (isnan(wall->watts))
        run_note(run,
                 "no energy figure, since the run is too short for power_command: it needs a "
                 "reading within %s or more of unbroken timed work, so make the job larger or "
                 "raise repeat",
                 label_seconds(WALL_LEAST_SECONDS).text);
    if (isnan(wall->watts))
        return;
    set_total(run, wall->watts, WALL_SOURCE);
    run->energy.readings = wall->readings;
    if (wall->readings < ENOUGH_READINGS)
        run_note(run,
                 "the wall power is from fewer than %d readings, and meters lag; a longer run "
                 "gives a surer figure",
                 ENOUGH_READINGS);
}

bool energy_is_at_wall(const Energy *energy) {
    return text_equal(energy->source, WALL_SOURCE);
}

/* A sensor cannot tell one run's power from its neighbours'. */
static void drop_power(Run *run) {
    FOR_EACH (node, run->sensors) {
        node->watts = node->least_seconds = NAN;
        text_set(&node->source, NULL);
        text_set(&node->why_no_watts, NULL);
    }
    run_note(run, "times were taken on shared nodes, beside other runs, so they may be longer than "
                  "alone, and there is no energy figure");
}

void energy_record(Run *run, const WallPower *wall) {
    if (run->shared_nodes)
        drop_power(run);
    json_auto_t *sources = json_array();
    FOR_EACH (node, run->sensors)
        if (node->source)
            json_append_once(sources, node->source);
    double total = 0;
    FOR_EACH (node, run->sensors) {
        total += node->watts;
        node->joules = node->watts * run->seconds.median;
        if (!wall)
            explain_absence(run, node, json_array_size(sources) > 0);
        node->least_seconds = NAN;
        text_set(&node->why_no_watts, NULL);
        if (node->throttled_by == THROTTLED_BY_HEAT)
            run_warn(run, "%s throttled from heat, so its times are too long; check its cooling",
                     node->host);
        if (node->throttled_by == THROTTLED_BY_POWER && node->over_current_events > 0)
            run_warn(run,
                     "%s braked %lld times for drawing too much current, so its times are too "
                     "long; a lower power mode may be faster",
                     node->host, (long long)node->over_current_events);
        else if (node->throttled_by == THROTTLED_BY_POWER)
            run_warn(run, "%s throttled to stay within its power limit", node->host);
    }
    /* The total is NAN if any node has no watts: part of a cluster's energy would be mistaken for
     * the whole. */
    if (wall)
        take_wall(run, wall);
    else if (total > 0)
        take_sensors(run, total, sources);
}
