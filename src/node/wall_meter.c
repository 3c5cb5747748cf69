#include "node/wall_meter.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PRINTED = 16384, ANSWER_SECONDS = 10, TICK_MILLISECONDS = 10 };
#define PERIOD_SECONDS 1.0
#define MOST_WATTS 1e6

static double unit_in_watts(const char *unit) {
    if (!*unit || !strcasecmp(unit, "W") || !strcasecmp(unit, "watt") || !strcasecmp(unit, "watts"))
        return 1;
    return text_equal(unit, "mW") ? 1e-3 : text_equal(unit, "kW") ? 1e3 : NAN;
}

/* Its first line, short and fit for a message. */
static Label label_printed(const char *text) {
    Label label;
    const size_t line = strcspn(text, "\r\n"), shown = line < 40 ? line : 40;
    snprintf(label.text, sizeof label.text, "%.*s%s", (int)shown, text, text[shown] ? "..." : "");
    for (char *c = label.text; *c; c++)
        *c = *c >= ' ' && *c <= '~' ? *c : '?';
    return label;
}

bool wall_meter_parse(const char *printed, double *watts, Error *error) {
    AUTO_FREE char *copy = text_copy(printed + text_bom_length(printed));
    char *text = text_trim(copy);
    const Label shown = label_printed(text);
    if (!*text)
        return fail(error, "it printed nothing");
    const size_t length = strspn(text, "0123456789.,+-eE");
    const double unit = unit_in_watts(text + length + strspn(text + length, " \t"));
    text[length] = '\0';
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    if (isnan(unit) || !number_parse_real(text, watts))
        return fail(error, "it printed '%s', and not one number of watts", shown.text);
    if (comma && strlen(comma + 1) == 3 && *text != '0')
        return fail(error, "it printed '%s', whose comma may mark thousands or decimals",
                    shown.text);
    *watts *= unit;
    return (*watts > 0 && *watts <= MOST_WATTS) ||
           fail(error, "it printed '%s', which running machines cannot draw", shown.text);
}

typedef struct {
    int pipe[2];
    size_t size;
    char text[MOST_PRINTED + 1];
} Printed;

/* False once it is full. */
static bool take_printed(Printed *printed) {
    for (ssize_t got = 1; got > 0 && printed->size < MOST_PRINTED;) {
        got = read(printed->pipe[0], printed->text + printed->size, MOST_PRINTED - printed->size);
        for (ssize_t i = 0; i < got; i++, printed->size++)
            if (!printed->text[printed->size]) /* it would hide what follows */
                printed->text[printed->size] = '?';
    }
    return printed->size < MOST_PRINTED;
}

/* It is not reaped, so that its id still names its process group. */
static bool has_ended(pid_t pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static bool await_end(pid_t pid, Printed *out, Printed *errors, const atomic_bool *stop,
                      Error *error) {
    for (const double began = clock_now();; poll(NULL, 0, TICK_MILLISECONDS)) {
        const bool is_over = has_ended(pid);
        if (!take_printed(out) || !take_printed(errors))
            return fail(error, "it printed more than %s; it should print one number and end",
                        label_bytes(MOST_PRINTED).text);
        if (is_over)
            return true;
        const double waited = clock_now() - began;
        if (waited > ANSWER_SECONDS || (stop && *stop) || signals_caught())
            return fail(error, "it had not ended after %.0f s; it should print one number and end",
                        waited);
    }
}

static bool run_command(PowerCommand command, Printed *out, Printed *errors,
                        const atomic_bool *stop, Error *error) {
    const pid_t pid = process_spawn(&(Spawn){.argv = command.words,
                                             .folder = command.folder,
                                             .output = out->pipe[1],
                                             .errors = errors->pipe[1],
                                             .signal_when_we_die = SIGKILL},
                                    error);
    if (pid < 0)
        return false;
    const bool ended = await_end(pid, out, errors, stop, error);
    kill(-pid, SIGKILL);
    const int code = process_wait(pid, 1);
    const char *said = text_trim(errors->size ? errors->text : out->text);
    return ended && (code == 0 || fail(error, "it failed with exit code %d%s%s", code,
                                       *said ? ": " : "", label_printed(said).text));
}

static bool read_once(PowerCommand command, const atomic_bool *stop, double *watts, Error *error) {
    AUTO_FREE Printed *streams = memory_zeroed(2, sizeof *streams);
    int opened = 0;
    for (; opened < 2 && pipe2(streams[opened].pipe, O_CLOEXEC) == 0; opened++)
        fcntl(streams[opened].pipe[0], F_SETFL, O_NONBLOCK);
    const bool ok = (opened == 2 || fail(error, "cannot make a pipe: %s", strerror(errno))) &&
                    run_command(command, &streams[0], &streams[1], stop, error) &&
                    wall_meter_parse(streams[0].text, watts, error);
    while (opened-- > 0) {
        close(streams[opened].pipe[0]);
        close(streams[opened].pipe[1]);
    }
    return ok;
}

bool wall_meter_read(PowerCommand command, double *watts, Error *error) {
    return read_once(command, NULL, watts, error);
}

typedef struct {
    Stretch asked;
    double watts; /* NAN if it failed */
} Reading;

struct WallMeter {
    PowerCommand command;
    pthread_t thread;
    bool has_thread;
    atomic_bool stop;
    Stretches timed;

    /* The thread's, until it is joined. */
    LIST(Reading) readings;
    Error fault;
};

static void *keep_reading(void *opaque) {
    WallMeter *meter = opaque;
    double longest = 0; /* of the readings that succeeded */
    while (!meter->stop && !signals_caught()) {
        Reading reading = {.asked.from = clock_now()};
        Error error;
        const bool ok = read_once(meter->command, &meter->stop, &reading.watts, &error);
        reading.asked.to = clock_now();
        const double took = reading.asked.to - reading.asked.from;
        if (!ok && meter->stop && took < PERIOD_SECONDS + longest)
            break; /* we cut it short, and it was not late */
        if (ok)
            longest = fmax(longest, took);
        else
            reading.watts = NAN, meter->fault = error;
        LIST_ADD(meter->readings, reading);
        while (!meter->stop && clock_now() < reading.asked.from + PERIOD_SECONDS)
            poll(NULL, 0, 2 * TICK_MILLISECONDS);
    }
    return NULL;
}

WallMeter *wall_meter_start(PowerCommand command) {
    if (!command.words)
        return NULL;
    WallMeter *meter = memory_zeroed(1, sizeof *meter);
    meter->command = command;
    meter->has_thread = pthread_create(&meter->thread, NULL, keep_reading, meter) == 0;
    if (!meter->has_thread)
        error_set(&meter->fault, "no thread could be started to run it");
    return meter;
}

void wall_meter_add_stretch(WallMeter *meter, Stretch stretch) {
    if (stretch.to - stretch.from >= WALL_LEAST_SECONDS)
        LIST_ADD(meter->timed, stretch);
}

/* A reading is taken to be of the middle of its command's time. Failures cost the figure once they
 * take up as much of the timed work as the readings do. */
static WallPower sum_up(const WallMeter *meter) {
    WallPower power = {.fault = meter->fault};
    double sum = 0, answered = 0, failed = 0;
    FOR_EACH (reading, meter->readings) {
        const double from = reading->asked.from, middle = (from + reading->asked.to) / 2;
        const double to = fmax(reading->asked.to, from + PERIOD_SECONDS);
        FOR_EACH (timed, meter->timed) {
            *(isnan(reading->watts) ? &failed : &answered) +=
                fmax(fmin(to, timed->to) - fmax(from, timed->from), 0);
            if (!isnan(reading->watts) && middle >= timed->from && middle < timed->to)
                sum += reading->watts, power.readings++;
        }
    }
    power.watts = power.readings > 0 && answered > failed ? sum / power.readings : NAN;
    return power;
}

WallPower wall_meter_finish(WallMeter *meter) {
    meter->stop = true;
    if (meter->has_thread)
        pthread_join(meter->thread, NULL);
    const WallPower power = sum_up(meter);
    free(meter->readings.items);
    free(meter->timed.items);
    free(meter);
    return power;
}
