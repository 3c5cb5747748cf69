/* The positions of a fixed sample of bodies at evenly spaced steps, for the report's trails or
 * animation. All ranks call these together.
 *
 * Taking a frame is not timed, but stopping for it empties a GPU's queue, which is. So a run stops
 * for frames only if they are far apart. A shorter one is replayed after its check. */
#pragma once

#include "workloads/nbody/engine.h"

typedef enum {
    FRAMES_UNPLANNED,
    FRAMES_UNDECIDED, /* until the time to the second frame is known */
    FRAMES_IN_RUN,
    FRAMES_IN_REPLAY,
    FRAMES_DONE,
} FramesMode;

/* Starts as zeros. */
typedef struct {
    FramesMode mode;
    int64_t interval, next; /* in steps */
    double seconds;         /* spent on steps while undecided */
    json_t *taken;          /* see workloads/picture.h; NULL if there are none */
} Frames;

/* engine_advance, with the frames that are due on the way. Only the first repeat has any. */
bool frames_advance(Frames *frames, NbodyEngine *engine, int64_t step, Error *error);

/* For FRAMES_IN_REPLAY, with the engine back at the run's first step. */
bool frames_replay(Frames *frames, NbodyEngine *engine, Error *error);
