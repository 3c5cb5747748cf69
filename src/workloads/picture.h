/* Plots that a workload declares for the report. The data of each is a field of Verdict.extra. */
#pragma once

#include "base/json.h"

enum { PICTURE_MOST_TRAILS = 12 };

typedef struct {
    const char *field; /* an array of [x, y] pairs */
    const char *title, *x_label, *y_label;
    bool is_map; /* dots on axes of one scale; otherwise a line */
    /* Optional, of a map: an array of frames that lead up to it. They give trails to a few points,
     * and an animation to many. */
    const char *frames_field, *motion_title;
    const char *start_field; /* optional: the step at which a resumed run's data begins */
} Picture;

typedef struct {
    double x, y;
} Position;

typedef struct {
    double time;
    Position *points;
    int count;
} Frame;

/* A frame is stored as one text, "TIME X0 Y0 UNIT I J I J ...", for points at (X0 + I * UNIT,
 * Y0 + J * UNIT). I and J are whole numbers, just fine enough to draw: a tenth of the size of
 * JSON's own numbers in result.json. */
json_t *frame_save(Frame frame);

/* False if it is damaged. The caller frees the points, even then. */
bool frame_load(Frame *frame, const json_t *saved);

/* The box that is left when `part` of the points is cut off on each side. `count` is above 0. */
typedef struct {
    Position low, high;
} Box;

Box points_box(const Position *points, int count, double part);
