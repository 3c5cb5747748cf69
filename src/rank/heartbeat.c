#include "rank/heartbeat.h"

#include "base/clock.h"
#include "base/signals.h"
#include "result/result.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { PROGRESS_STEPS = 1 << 30 };

static void (*on_beat)(double fraction), (*on_stopping)(int signal);
static atomic_int progress;
static int current_part, part_count = 1;
static atomic_bool timed;
static int wake = -1; /* an eventfd, written when the next beat should not wait */

static void wait_for_next_beat(void) {
    eventfd_t unused;
    if (poll(&(struct pollfd){.fd = wake, .events = POLLIN}, 1, 100) > 0)
        eventfd_read(wake, &unused);
}

static void *run_heartbeat(void *unused) {
    signals_add_writer();
    for (; !signals_caught(); wait_for_next_beat())
        on_beat((double)progress / PROGRESS_STEPS);
    on_stopping(signals_caught());
    /* An MPS client that dies in mid-kernel can take the server with it: let the last one end. */
    clock_sleep(0.25);
    _exit(EXIT_SIGNAL + signals_caught());
    return unused;
}

void heartbeat_start(void (*beat)(double fraction), void (*stopping)(int signal)) {
    on_beat = beat;
    on_stopping = stopping;
    wake = eventfd(0, EFD_CLOEXEC);
    signals_catch();
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_heartbeat, NULL) == 0)
        pthread_detach(thread);
}

void heartbeat_begin_part(int part, int parts) {
    current_part = part;
    part_count = parts;
    progress = (int)((double)part / parts * PROGRESS_STEPS);
}

void heartbeat_end_parts(void) {
    progress = PROGRESS_STEPS;
}

void heartbeat_set_timed(bool is_timed) {
    if (atomic_exchange(&timed, is_timed) && !is_timed)
        eventfd_write(wake, 1);
}

bool heartbeat_is_timed(void) {
    return timed;
}

void heartbeat_progress(Task *task, double fraction) {
    (void)task;
    const double steps = (current_part + fraction) / part_count * PROGRESS_STEPS;
    progress = (int)fmax(progress, fmin(steps, PROGRESS_STEPS - 1));
    while (signals_caught())
        pause(); /* launch nothing more */
}
