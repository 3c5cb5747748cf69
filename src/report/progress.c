#include "report/progress.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, FIRST_LINE_SECONDS = 10, LONGEST_LINE_GAP = 300 };

static const Field fields[] = {{FIELD(Standing, run)},      {FIELD(Standing, runs)},
                               {FIELD(Standing, keys)},     {FIELD(Standing, fraction)},
                               {FIELD(Standing, elapsed)},  {FIELD(Standing, left)},
                               {FIELD(Standing, job_left)}, {0}};
const Schema standing_schema = {sizeof(Standing), .fields = fields};

char *standing_words(const Standing *standing) {
    char *text = text_format("run %d of %d", standing->run, standing->runs);
    if (standing->keys && *standing->keys)
        text_append(&text, " (%s)", standing->keys);
    if (standing->fraction > 0)
        text_append(&text, ": %d%% after", (int)(100 * fmin(standing->fraction, 1)));
    else
        text_append(&text, ": under way for");
    text_append(&text, " %s", label_seconds(round(standing->elapsed)).text);
    const bool is_checking = standing->fraction >= 1;
    if (is_checking)
        text_append(&text, "; now checking the answer");
    else if (isnan(standing->left))
        text_append(&text, "; the time left is not known");
    else
        text_append(&text, ", about %s left", label_seconds(ceil(standing->left)).text);
    if (standing->job_left > standing->left)
        text_append(&text,
                    is_checking ? ", then about %s for the rest of the job"
                                : ", and %s for the whole job",
                    label_seconds(ceil(standing->job_left)).text);
    return text;
}

void standing_save(const Standing *standing, const char *folder) {
    json_auto_t *json = schema_save(&standing_schema, standing);
    AUTO_FREE char *text = result_text(json), *path = path_absolute(folder, PROGRESS_FILE);
    Error unused;
    file_write(path, text, strlen(text), &unused);
}

bool standing_load(Standing *standing, const char *folder) {
    AUTO_FREE char *path = path_absolute(folder, PROGRESS_FILE);
    json_auto_t *json = json_load_file(path, 0, NULL);
    Error unused;
    return json && schema_load(&standing_schema, standing, json, &unused);
}

void standing_remove(const char *folder) {
    AUTO_FREE char *path = path_absolute(folder, PROGRESS_FILE);
    unlink(path);
}

static bool is_terminal(void) {
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

/* Writing to a terminal that is paused (Ctrl-S) would keep us from watching the run. */
static bool has_room(void) {
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

double progress_note(Progress *progress, double fraction) {
    double now = clock_now();
    if (progress->began == 0)
        progress->began = progress->drawn_at = now;
    if (progress->first_fraction == 0) {
        progress->first_fraction = fraction;
        progress->first_at = now;
    }
    if (fraction >= 1)
        return 0;
    double gained = fraction - progress->first_fraction;
    return gained > 0 ? (now - progress->first_at) * (1 - fraction) / gained : NAN;
}

/* Ever more rarely, so that a week's run does not fill a log. */
bool progress_wants_line(Progress *progress) {
    double gap = fmin(ldexp(FIRST_LINE_SECONDS, progress->lines), LONGEST_LINE_GAP);
    if (clock_now() < progress->drawn_at + gap || is_terminal() || !has_room())
        return false;
    progress->drawn_at = clock_now();
    progress->lines++;
    return true;
}

void progress_draw(Progress *progress, const char *label, double fraction, double left) {
    double now = clock_now();
    if (now < progress->began + 0.7 || now < progress->drawn_at + 0.2 || !is_terminal() ||
        !has_room())
        return;
    progress->drawn_at = now;
    progress->visible = true;
    int filled = (int)(fraction * BAR_WIDTH);
    fprintf(stderr, "\r%s[%.*s%*s] %3d%%", label, filled, "########################",
            BAR_WIDTH - filled, "", (int)(100 * fraction));
    if (fraction >= 1)
        fputs("  checking", stderr);
    else if (!isnan(left))
        fprintf(stderr, "  %s left", label_seconds(ceil(left)).text);
    fputs("\033[K", stderr);
}

void progress_clear(Progress *progress) {
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}
