#include "base/pace.h"

#include <math.h>

/* A very short timing says little, so it may grow the piece only this much. */
enum { MOST_GROWTH = 64 };

/* Beyond the time of the shortest piece. */
#define MOST_WORK_SECONDS 0.25

int64_t pace_next(const Pace *pace, int64_t left) {
    return pace->piece < left ? pace->piece : left;
}

void pace_learn(Pace *pace, int64_t amount, double seconds) {
    /* Where merely starting a piece takes PACE_SECONDS, as on a crowded GPU, aiming at that would
     * shrink the pieces to nothing. So the aim always leaves time for work. */
    pace->shortest = pace->shortest > 0 ? fmin(pace->shortest, seconds) : seconds;
    const double aim = fmax(PACE_SECONDS, pace->shortest + fmin(pace->shortest, MOST_WORK_SECONDS));
    /* A quick last scrap is mostly overhead, and no sign that the device became slower. */
    if (amount < pace->piece && seconds < aim)
        return;
    double piece = ceil((double)amount * fmin(aim / seconds, MOST_GROWTH));
    pace->piece = (int64_t)fmin(fmax(piece, 1), 0x1p60);
}
