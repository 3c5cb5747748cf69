#include "workloads/command/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define STOPPED_SECONDS 15
#define GRACE_SECONDS 0.15    /* after a signal; the rank itself exits after a second */
#define DISMISSAL_SECONDS 2.0 /* for a server to say its last words */
#define LINGER_SECONDS 1.0    /* for output from what the program left running, such as tee */

enum { MOST_UNREAD = 256 << 10 }; /* more than a terminal and a pipe hold */

typedef struct {
    pid_t pid;
    int streams[2]; /* its output, and its errors if they are apart; -1 once nothing can write */
    double began;
    ChildRun *run;

    bool was_dismissed;
    atomic_bool has_ended, is_stopped;
    double ended_at;
    siginfo_t ending;
} Child;

/* A terminal, as under mpirun: into a pipe, programs buffer their output, and a crash loses it. */
static bool open_terminal(int *ours, int *theirs, Error *error) {
    struct termios mode;
    *ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    *theirs = unlockpt(*ours) == 0 ? open(ptsname(*ours), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (tcgetattr(*theirs, &mode) != 0)
        return fail(error, "cannot open a pseudo-terminal for the output: %s", strerror(errno));
    cfmakeraw(&mode);
    tcsetattr(*theirs, TCSANOW, &mode);
    return true;
}

/* In a thread, so that the time is exact however busy the reading is. The child stays a zombie,
 * which keeps its group's number from being reused. */
static void *await_end(void *opaque) {
    Child *child = opaque;
    siginfo_t *info = &child->ending;
    while (!child->has_ended) {
        if (waitid(P_PID, (id_t)child->pid, info, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT) != 0)
            continue;
        child->is_stopped = info->si_code == CLD_STOPPED;
        child->ended_at = clock_now();
        if (info->si_code == CLD_STOPPED || info->si_code == CLD_CONTINUED)
            waitid(P_PID, (id_t)child->pid, info, WSTOPPED | WCONTINUED | WNOHANG);
        else
            child->has_ended = true;
    }
    return NULL;
}

static bool has_streams(const Child *child) {
    return child->streams[0] >= 0 || child->streams[1] >= 0;
}

/* Returns how many bytes there were. */
static size_t take_output(Child *child) {
    struct pollfd watch[] = {{.fd = child->streams[0], .events = POLLIN},
                             {.fd = child->streams[1], .events = POLLIN}};
    if (poll(watch, 2, has_streams(child) ? 50 : 5) == 0)
        child->run->output(child->run->context, false, "", 0, clock_now() - child->began);
    size_t taken = 0;
    for (int i = 0; i < 2; i++) {
        if (!watch[i].revents)
            continue;
        char bytes[4096];
        ssize_t size = read(child->streams[i], bytes, sizeof bytes);
        if (size > 0) {
            child->run->output(child->run->context, i == 1, bytes, (size_t)size,
                               clock_now() - child->began);
            taken += (size_t)size;
        } else if (size == 0 || errno == EIO) {
            close(child->streams[i]);
            child->streams[i] = -1;
        }
    }
    return taken;
}

/* However slowly our own reader takes it, what is already waiting is passed on. */
static void drain(Child *child, double seconds) {
    size_t taken = 0;
    for (double end = clock_now() + seconds; has_streams(child) || !child->has_ended;) {
        size_t more = take_output(child);
        taken += more;
        if (signals_caught())
            end = fmin(end, clock_now() + GRACE_SECONDS);
        if (clock_now() >= end && (more == 0 || taken >= MOST_UNREAD))
            break;
    }
}

/* Reads its output until it exits, stays stopped for too long, is dismissed, or we get a signal. */
static bool watch(Child *child, Error *error) {
    for (double stopped_for = 0; !child->has_ended;) {
        double before = clock_now();
        take_output(child);
        stopped_for = child->is_stopped ? stopped_for + fmin(clock_now() - before, 1) : 0;
        if (stopped_for > STOPPED_SECONDS)
            return fail(error, "it is stuck: it has been stopped for %d s", STOPPED_SECONDS);
        if (!child->has_ended && child->run->is_dismissed && child->run->is_dismissed()) {
            kill(-child->pid, SIGTERM);
            drain(child, DISMISSAL_SECONDS);
            return child->was_dismissed = true;
        }
        if (signals_caught()) {
            /* After another rank's failure, a handler's output would bury the cause. */
            kill(-child->pid, signals_caught() == SIGKILL ? SIGKILL : SIGTERM);
            drain(child, GRACE_SECONDS);
            return fail(error, "it was ended by signal %d", signals_caught());
        }
    }
    drain(child, LINGER_SECONDS);
    return true;
}

static bool check_ending(const siginfo_t *ending, const char *name, Error *error) {
    int status = ending->si_status;
    if (ending->si_code == CLD_EXITED)
        return status == 0 || fail(error, "%s ended with exit code %d", name, status);
    return fail(error, "%s was ended by signal %d (%s)%s", name, status, strsignal(status),
                status == SIGKILL ? "; it may have run out of memory" : "");
}

static bool follow(Child *child, const char *program, Error *error) {
    pthread_t waiter;
    bool has_waiter = pthread_create(&waiter, NULL, await_end, child) == 0;
    bool ended = has_waiter ? watch(child, error) : fail(error, "cannot start a thread");
    kill(-child->pid, SIGKILL);
    if (has_waiter)
        pthread_join(waiter, NULL);
    waitpid(child->pid, NULL, 0);
    if (child->was_dismissed)
        return true;
    if (ended)
        child->run->exit_code =
            child->ending.si_status + (child->ending.si_code == CLD_EXITED ? 0 : 128);
    return ended && check_ending(&child->ending, path_name(program), error);
}

bool child_run(Spawn spawn, ChildRun *run, Error *error) {
    const char *program = json_string_value(json_array_get(spawn.argv, 0));
    Child child = {.run = run};
    int errors[2] = {-1, -1};
    bool ok = open_terminal(&child.streams[0], &spawn.output, error) &&
              (!run->errors_apart || pipe2(errors, O_CLOEXEC) == 0 ||
               fail(error, "cannot make a pipe: %s", strerror(errno)));
    child.streams[1] = errors[0];
    spawn.errors = run->errors_apart ? errors[1] : spawn.output;
    spawn.signal_when_we_die = SIGKILL;
    signal(SIGCHLD, SIG_DFL);
    child.began = clock_now();
    if (ok && (child.pid = process_spawn(&spawn, error)) < 0)
        ok = fail(error, "%s; %s", error->text,
                  strchr(program, '/') ? "check that it is built for this node, and any #! line"
                  : strchr(program, ' ')
                      ? "write each word apart, as in [python3, train.py]"
                      : "install it on every node, or give a path that starts with ./");
    if (spawn.output >= 0)
        close(spawn.output);
    if (errors[1] >= 0)
        close(errors[1]);
    ok = ok && follow(&child, program, error);
    for (int i = 0; i < 2; i++)
        if (child.streams[i] >= 0)
            close(child.streams[i]);
    run->seconds = child.ended_at - child.began;
    return ok;
}
