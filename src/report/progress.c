#include "report/progress.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

/* Writing to a terminal that is paused (Ctrl-S) would keep us from watching the run. */
static bool is_watched(void) {
    return isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb") &&
           poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

void progress_show(Progress *progress, const char *label, double fraction) {
    double now = clock_now();
    if (progress->began == 0)
        progress->began = now;
    if (progress->first_fraction == 0) {
        progress->first_fraction = fraction;
        progress->first_at = now;
    }
    if (now < progress->began + 0.7 || now < progress->drawn_at + 0.2 || !is_watched())
        return;
    progress->drawn_at = now;
    progress->visible = true;
    int filled = (int)(fraction * BAR_WIDTH);
    fprintf(stderr, "\r%s[%.*s%*s] %3d%%", label, filled, "########################",
            BAR_WIDTH - filled, "", (int)(100 * fraction));
    double gained = fraction - progress->first_fraction;
    if (fraction >= 1)
        fputs("  checking", stderr);
    else if (gained > 0)
        fprintf(stderr, "  %s left",
                label_seconds(ceil((now - progress->first_at) * (1 - fraction) / gained)).text);
    fputs("\033[K", stderr);
}

void progress_clear(Progress *progress) {
    if (progress->visible)
        fputs("\r\033[K", stderr);
    *progress = (Progress){0};
}
