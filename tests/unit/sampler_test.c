/* The sampler on a simulated clock, and on a stand-in for NVML that notes when its energy counter
 * is read. */
#include "unit.h"

#include "agent/sampler.h"
#include "base/library.h"
#include "base/text.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum { WATTS = 300, PATIENCE_MILLISECONDS = 60000 };

/* The test and the sampler's thread take turns, by way of these two events. */
static int asleep, time_is_up;
static int now, read_at, wakes_at; /* in milliseconds */

double simulated_clock(void) __asm__("__wrap_clock_now");
int simulated_poll(struct pollfd *watch, nfds_t count, int milliseconds) __asm__("__wrap_poll");
int real_poll(struct pollfd *watch, nfds_t count, int milliseconds) __asm__("__real_poll");

double simulated_clock(void) {
    return now / 1e3;
}

/* The sampler's wait, which times out only when the test says so. */
int simulated_poll(struct pollfd *watch, nfds_t count, int milliseconds) {
    (void)count;
    struct pollfd either[] = {*watch, {.fd = time_is_up, .events = POLLIN}};
    wakes_at = now + milliseconds;
    eventfd_write(asleep, 1);
    real_poll(either, 2, -1);
    eventfd_t unused;
    eventfd_read(time_is_up, &unused);
    watch->revents = either[0].revents;
    return watch->revents != 0;
}

static int count_millijoules(void *device, unsigned long long *count) {
    (void)device;
    read_at = now;
    *count = (unsigned long long)WATTS * (unsigned long long)now;
    return 0;
}

static int start(void) {
    return 0;
}

static int find(const char *uuid, void **device) {
    (void)uuid;
    *device = NULL;
    return 0;
}

static int measure(void *device, int kind, unsigned *value) {
    (void)device, (void)kind;
    *value = 60;
    return 0;
}

static int throttle_reasons(void *device, unsigned long long *reasons) {
    (void)device;
    *reasons = 0;
    return 0;
}

/* Takes the place of the product's own, so that no driver is needed. */
bool library_open(const Library *library, void *table, Error *error) {
    (void)error;
    for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
        typedef void Function(void);
        Function *function = strstr(symbol->name, "Init")       ? (Function *)start
                             : strstr(symbol->name, "UUID")     ? (Function *)find
                             : strstr(symbol->name, "Energy")   ? (Function *)count_millijoules
                             : strstr(symbol->name, "Throttle") ? (Function *)throttle_reasons
                                                                : (Function *)measure;
        memcpy((char *)table + symbol->offset, &function, sizeof function);
    }
    return true;
}

static void wait_until_asleep(void) {
    struct pollfd watch = {.fd = asleep, .events = POLLIN};
    assert_int_equal(real_poll(&watch, 1, PATIENCE_MILLISECONDS), 1);
    eventfd_t unused;
    eventfd_read(asleep, &unused);
}

/* Lets the sampler's wait run out, and returns the milliseconds between its last two readings. */
static int next_interval(void) {
    int last = read_at;
    now = wakes_at;
    eventfd_write(time_is_up, 1);
    wait_until_asleep();
    return read_at - last;
}

static Sampler *start_on_a_gpu(void) {
    setenv("CLUSTERRUN_SYSROOT", "/nonexistent", true);
    asleep = eventfd(0, EFD_NONBLOCK);
    time_is_up = eventfd(0, EFD_NONBLOCK);
    now = 1000;
    Sampler *sampler = sampler_start((Seats){.items = &(Seat){.gpu_uuid = "GPU-1"}, .count = 1});
    wait_until_asleep();
    return sampler;
}

TEST(the_counter_is_read_once_a_second_during_timed_work) {
    Sampler *sampler = start_on_a_gpu();
    sampler_set_timed(sampler, true);
    assert_int_equal(next_interval(), 100); /* this wait had begun already */
    double from = simulated_clock();
    assert_int_equal(next_interval(), 1000);
    assert_int_equal(next_interval(), 1000);
    Stretch timed = {from, simulated_clock()};
    sampler_take_stretches(sampler, (Stretches){.items = &timed, .count = 1});
    Sensors sensors;
    schema_init(&sensors_schema, &sensors);
    sampler_finish(sampler, &sensors);
    assert_true(text_starts_with(sensors.source, "NVML"));
    assert_true(fabs(sensors.watts - WATTS) < 1e-6);
    assert_true(sensors.gpu_celsius == 60);
    schema_free(&sensors_schema, &sensors);
    sampler_free(sampler);
}

TEST(it_is_read_at_once_when_timed_work_ends_and_often_until_more_begins) {
    Sampler *sampler = start_on_a_gpu();
    sampler_set_timed(sampler, true);
    next_interval();
    now += 50;
    sampler_set_timed(sampler, false);
    wait_until_asleep();
    assert_int_equal(read_at, now);
    assert_int_equal(next_interval(), 100);
    assert_int_equal(next_interval(), 100);
    sampler_set_timed(sampler, true);
    next_interval();
    assert_int_equal(next_interval(), 1000);
    sampler_free(sampler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counter_is_read_once_a_second_during_timed_work),
        cmocka_unit_test(it_is_read_at_once_when_timed_work_ends_and_often_until_more_begins)};
    return cmocka_run_group_tests_name("sampler", tests, NULL, NULL);
}
