#include "base/signals.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 20, UNREAD_TICKS = TICKS_PER_SECOND / 2 };

static atomic_int first;
static atomic_llong arrived_at; /* in milliseconds; 0 until `first` is set */
static atomic_bool is_enforced, is_postponed, has_other_writer;
static pthread_t other_writer;

static double age(void) {
    return arrived_at ? clock_now() - (double)arrived_at / 1000 : -1;
}

/* A write that is waiting starts again after this handler, and then finds /dev/null. */
static void drop_if_unread(int fd) {
    static atomic_int ticks_full[STDERR_FILENO + 1];
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) != 0) {
        ticks_full[fd] = 0;
    } else if (++ticks_full[fd] >= UNREAD_TICKS) {
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        dup2(nowhere, fd);
        close(nowhere);
        if (has_other_writer)
            pthread_kill(other_writer, SIGALRM);
    }
}

static void exit_at_once(int number) {
    _exit(128 + number);
}

static void tick(int unused) {
    (void)unused;
    int interrupted_errno = errno;
    if (age() >= SIGNAL_EXIT_BY)
        exit_at_once(first);
    drop_if_unread(STDOUT_FILENO);
    drop_if_unread(STDERR_FILENO);
    errno = interrupted_errno;
}

static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void signals_note(int number) {
    const struct timeval period = {.tv_usec = 1000000 / TICKS_PER_SECOND};
    int none = 0;
    is_postponed = false;
    if (!atomic_compare_exchange_strong(&first, &none, number))
        return;
    arrived_at = (long long)(1000 * clock_now());
    if (!is_enforced)
        return;
    handle(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void handle_requests(void (*handler)(int)) {
    struct sigaction hangup;
    handle(SIGINT, handler);
    handle(SIGTERM, handler);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN)
        handle(SIGHUP, handler);
}

/* The kernel leaves a signal to the main thread, which runs no handler while it waits for a dead
 * file server. Unblocking signals here takes over any that is still pending. */
static void *take_pending_signals(void *started) {
    sigset_t all;
    sigfillset(&all);
    sem_post(started);
    for (;;) {
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        clock_sleep(0.1);
        pthread_sigmask(SIG_UNBLOCK, &all, NULL);
    }
    return NULL;
}

/* A thread that is still starting may hold a lock, such as AddressSanitizer's allocator's, which
 * would stay locked for ever in the child of a fork. */
static void start_taking_pending_signals(void) {
    static sem_t started;
    pthread_t thread;
    sem_init(&started, 0, 0);
    if (pthread_create(&thread, NULL, take_pending_signals, &started) != 0)
        return;
    pthread_detach(thread);
    while (sem_wait(&started) != 0 && errno == EINTR)
        continue;
}

void signals_enforce(void) {
    sigset_t none;
    is_enforced = true;
    handle_requests(exit_at_once);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* whoever started us may have left some blocked */
    start_taking_pending_signals();
}

void signals_add_writer(void) {
    other_writer = pthread_self();
    has_other_writer = true;
}

void signals_catch(void) {
    handle_requests(signals_note);
    signal(SIGPIPE, SIG_IGN);
}

static void note_kill(int unused) {
    (void)unused;
    signals_note(SIGKILL);
}

void signals_catch_death_of(pid_t parent) {
    handle(SIGRTMIN, note_kill);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    if (getppid() != parent)
        signals_note(SIGKILL);
}

void signals_postpone(void) {
    is_postponed = true;
}

int signals_caught(void) {
    return is_postponed && age() < SIGNAL_FILES_BY ? 0 : first;
}

bool signals_none_caught(Error *error) {
    return !signals_caught() || fail(error, "stopped by signal %d", first);
}

bool signals_older_than(double seconds) {
    return signals_caught() && age() >= seconds;
}
