#include "unit.h"

#include "base/text.h"
#include "node/trace.h"
#include "result/energy.h"
#include "result/run.h"

#include <stdlib.h>
#include <string.h>

/* Ten samples a second of a node that draws 20 W in even seconds and 5 W in odd ones. */
static Trace alternating(int seconds) {
    Trace trace = {0};
    double joules = 1e6;
    for (int i = 0; i <= 10 * seconds; i++) {
        if (i % (1 << trace.halvings) == 0)
            trace_add(&trace, (Sample){i / 10.0, joules, {.cpu_celsius = i == 15 ? 90 : 50}});
        joules += i / 10 % 2 ? 0.5 : 2;
    }
    return trace;
}

static double watts_over(const Trace *trace, Stretch *items, int count) {
    bool too_short;
    double watts = trace_watts(trace, (Stretches){items, count, count}, 0.5, &too_short);
    return too_short ? -1 : watts;
}

#define WATTS_IN(trace, ...)                                                                       \
    watts_over(trace, (Stretch[]){__VA_ARGS__}, LENGTH(((Stretch[]){__VA_ARGS__})))

TEST(only_timed_stretches_count) {
    Trace trace = alternating(6);
    assert_true(fabs(WATTS_IN(&trace, {0, 1}, {2.05, 2.95}, {4, 5}) - 20) < 1e-6);
    assert_true(fabs(WATTS_IN(&trace, {0.25, 1.25}) - 16.25) < 1e-6);
    assert_true(fabs(WATTS_IN(&trace, {0.1, 0.4}, {1, 2}) - 5) < 1e-6);
    assert_true(WATTS_IN(&trace, {0.1, 0.4}) == -1);
    assert_true(isnan(WATTS_IN(&trace, {5.5, 9})));
    trace.samples[3].joules = NAN;
    assert_true(fabs(WATTS_IN(&trace, {0, 1}) - 20) < 1e-6);
    trace_free(&trace);
}

TEST(a_day_keeps_its_energy_and_its_peak_in_little_memory) {
    Trace trace = alternating(86400);
    assert_true(trace.room * sizeof(Sample) < 8 << 20);
    assert_true(fabs(WATTS_IN(&trace, {0, 86400}) - 12.5) < 1e-3);
    assert_true(trace_heat(&trace, (Stretches){0}, false).cpu_celsius == 90);
    trace_free(&trace);
}

TEST(close_repeats_join_and_scattered_short_ones_are_dropped) {
    Stretches close = {0}, scattered = {0};
    for (int i = 0; i < 1000; i++) {
        energy_add_stretch(&close, i / 1024.0, (i + 0.95) / 1024);
        energy_add_stretch(&scattered, i, i + 0.1);
    }
    assert_true(close.count == 1 && close.items[0].from == 0 && close.items[0].to == 999.95 / 1024);
    assert_true(scattered.count <= 1);
    free(close.items);
    free(scattered.items);
}

static void add_sensors(Run *run, const char *host, double watts, const char *source) {
    Sensors sensors;
    schema_init(&sensors_schema, &sensors);
    text_set(&sensors.host, host);
    text_set(&sensors.source, source);
    sensors.watts = watts;
    LIST_ADD(run->sensors, sensors);
}

/* Node a draws 10 W. */
static Run run_with_node_b(double watts, const char *source) {
    Run run = run_create((Settings){0});
    run.seconds.median = 2;
    run.work = 600;
    add_sensors(&run, "a", 10, "x");
    add_sensors(&run, "b", watts, source);
    energy_record(&run, NULL);
    return run;
}

TEST(nodes_add_up_only_if_all_were_measured) {
    Run both = run_with_node_b(5, "y"), one = run_with_node_b(NAN, NULL);
    assert_true(both.energy.joules == 30 && both.energy.watts == 15 &&
                both.energy.work_per_joule == 20);
    assert_string_equal(both.energy.source, "x; y");
    assert_true(isnan(one.energy.joules) && isnan(one.energy.watts) && !one.energy.source);
    assert_true(one.sensors.items[0].joules == 20);
    assert_non_null(strstr(json_string_value(json_array_get(one.notes, 0)), "for b"));
    run_free(&both);
    run_free(&one);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_timed_stretches_count),
        cmocka_unit_test(a_day_keeps_its_energy_and_its_peak_in_little_memory),
        cmocka_unit_test(close_repeats_join_and_scattered_short_ones_are_dropped),
        cmocka_unit_test(nodes_add_up_only_if_all_were_measured)};
    return cmocka_run_group_tests_name("energy", tests, NULL, NULL);
}
