#include "workloads/mpi/poller.h"

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

/* Each look takes the rank's core for some microseconds, so they are rarer while nothing moves. */
#define BUSY_PAUSE 100e-6
#define QUIET_PAUSE 500e-6

struct Poller {
    bool (*poll)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t turn;
    bool stops;
};

static void *keep_polling(void *opaque) {
    Poller *poller = opaque;
    for (double pause = QUIET_PAUSE;; clock_sleep(pause)) {
        pthread_mutex_lock(&poller->turn);
        const bool stops = poller->stops, moved = !stops && poller->poll(poller->context);
        pthread_mutex_unlock(&poller->turn);
        if (stops)
            return NULL;
        pause = moved ? BUSY_PAUSE : pause * 1.25 < QUIET_PAUSE ? pause * 1.25 : QUIET_PAUSE;
    }
}

/* Without a thread the messages still arrive, only later. */
Poller *poller_start(bool (*poll)(void *context), void *context) {
    Poller *poller = memory_zeroed(1, sizeof *poller);
    *poller = (Poller){poll, context, .turn = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&poller->turn);
    if (pthread_create(&poller->thread, NULL, keep_polling, poller) == 0)
        return poller;
    free(poller);
    return NULL;
}

void poller_take_over(Poller *poller) {
    if (poller)
        pthread_mutex_unlock(&poller->turn);
}

void poller_hand_back(Poller *poller) {
    if (poller)
        pthread_mutex_lock(&poller->turn);
}

void poller_stop(Poller *poller) {
    if (!poller)
        return;
    poller->stops = true;
    poller_take_over(poller);
    pthread_join(poller->thread, NULL);
    free(poller);
}
