#include "workloads/nbody/frames.h"

#include "base/clock.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/collect.h"
#include "workloads/nbody/pictures.h"
#include "workloads/nbody/settings.h"

#include <stdlib.h>

/* A stop is taken to cost a GPU some 40 microseconds, which is 1% of this. */
#define LEAST_SECONDS_APART 4e-3
/* So few steps of a few bodies take less than that on any device. */
enum { SURELY_QUICK_STEPS = 100 };
enum { TRAIL_INTERVALS = 250, ANIMATION_INTERVALS = 32 };

static void plan(Frames *frames, const NbodyEngine *engine) {
    const NbodySettings *settings = nbody_settings(engine->task->settings);
    const bool has_trails = settings->bodies <= PICTURE_MOST_TRAILS;
    const int64_t steps = range_length(engine->steps);
    const int64_t intervals = has_trails ? TRAIL_INTERVALS : ANIMATION_INTERVALS;
    frames->interval = (steps + intervals - 1) / intervals;
    frames->next = engine->steps.begin;
    if (has_trails) {
        frames->mode = frames->interval <= SURELY_QUICK_STEPS ? FRAMES_IN_REPLAY : FRAMES_UNDECIDED;
    } else if (steps >= intervals) {
        frames->mode = FRAMES_UNDECIDED;
    } else if (settings->snapshot_every != NONE && settings->snapshot_every < steps) {
        frames->interval = settings->snapshot_every;
        frames->mode = FRAMES_IN_RUN;
    } else {
        frames->mode = FRAMES_DONE; /* a benchmark's few steps, in which nothing moves far */
    }
}

static void decide(Frames *frames, Task *task) {
    team_max(task, &frames->seconds, 1);
    frames->mode = frames->seconds < LEAST_SECONDS_APART ? FRAMES_IN_REPLAY : FRAMES_IN_RUN;
}

static bool take(Frames *frames, NbodyEngine *engine, Error *error) {
    Task *task = engine->task;
    const Uncounted uncounted = team_begin_uncounted(task);
    const int64_t step = engine->system->step, end = engine->steps.end;
    if (!engine_fetch(engine, error))
        return false;
    const NbodySystem sample = collect_sample(task, engine->system, PICTURES_MOST_BODIES);
    if (task->rank == 0) {
        frames->taken = frames->taken ? frames->taken : json_array();
        json_array_append_new(frames->taken, pictures_frame(&sample));
    }
    free(sample.bodies);
    frames->next = step + frames->interval < end ? step + frames->interval : end;
    if (step == end)
        frames->mode = FRAMES_DONE;
    else if (frames->mode == FRAMES_UNDECIDED && step > engine->steps.begin)
        decide(frames, task);
    team_end_uncounted(task, uncounted);
    return true;
}

static bool advance_to(Frames *frames, NbodyEngine *engine, int64_t step, Error *error) {
    if (engine->system->step == step)
        return true;
    if (frames->mode != FRAMES_UNDECIDED)
        return engine_advance(engine, step, error);
    const double began = clock_now();
    const bool ok = engine_advance(engine, step, error);
    frames->seconds += clock_now() - began;
    return ok;
}

bool frames_advance(Frames *frames, NbodyEngine *engine, int64_t step, Error *error) {
    if (frames->mode == FRAMES_UNPLANNED)
        plan(frames, engine);
    while ((frames->mode == FRAMES_UNDECIDED || frames->mode == FRAMES_IN_RUN) &&
           frames->next <= step)
        if (!advance_to(frames, engine, frames->next, error) || !take(frames, engine, error))
            return false;
    return advance_to(frames, engine, step, error);
}

bool frames_replay(Frames *frames, NbodyEngine *engine, Error *error) {
    json_array_clear(frames->taken);
    frames->mode = FRAMES_IN_RUN;
    frames->next = engine->steps.begin;
    return frames_advance(frames, engine, engine->steps.end, error);
}
