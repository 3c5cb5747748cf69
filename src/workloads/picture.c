#include "workloads/picture.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How many units the points' box is wide. Many points' box leaves out the outer ones. */
enum { TRAIL_UNITS = 20000, ANIMATION_UNITS = 200 };

Box points_box(const Position *points, int count, double part) {
    AUTO_FREE double *x = memory_zeroed((size_t)count, sizeof *x);
    AUTO_FREE double *y = memory_zeroed((size_t)count, sizeof *y);
    for (int i = 0; i < count; i++)
        x[i] = points[i].x, y[i] = points[i].y;
    AUTO_FREE double *xs = reals_sorted((Reals){.items = x, .count = count});
    AUTO_FREE double *ys = reals_sorted((Reals){.items = y, .count = count});
    const int low = (int)(part * count), high = count - 1 - low;
    return (Box){{xs[low], ys[low]}, {xs[high], ys[high]}};
}

json_t *frame_save(Frame frame) {
    const bool is_few = frame.count <= PICTURE_MOST_TRAILS;
    Box box = points_box(frame.points, frame.count, is_few ? 0 : 0.1);
    if (box.low.x == box.high.x && box.low.y == box.high.y)
        box = points_box(frame.points, frame.count, 0);
    const double width = fmax(box.high.x - box.low.x, box.high.y - box.low.y);
    const double unit = width / (is_few ? TRAIL_UNITS : ANIMATION_UNITS);
    const Position origin = {box.low.x / 2 + box.high.x / 2, box.low.y / 2 + box.high.y / 2};
    AUTO_FREE char *text =
        text_format("%.9g %.12g %.12g %.6g", frame.time, origin.x, origin.y, unit);
    for (int i = 0; i < frame.count; i++) {
        const Position point = frame.points[i];
        /* Adding 0 turns -0 into 0. */
        text_append(&text, " %.0f %.0f", unit > 0 ? round((point.x - origin.x) / unit) + 0.0 : 0,
                    unit > 0 ? round((point.y - origin.y) / unit) + 0.0 : 0);
    }
    return json_string(text);
}

static bool read_number(const char **text, double *number) {
    char *end;
    *number = strtod(*text, &end);
    const bool is_read = end > *text && isfinite(*number);
    *text = end;
    return is_read;
}

bool frame_load(Frame *frame, const json_t *saved) {
    const char *text = json_string_value(saved);
    Position origin, units;
    double unit;
    *frame = (Frame){0};
    if (!text || !read_number(&text, &frame->time) || !read_number(&text, &origin.x) ||
        !read_number(&text, &origin.y) || !read_number(&text, &unit))
        return false;
    frame->points = memory_zeroed(strlen(text) / 2 + 1, sizeof(Position));
    while (*text) {
        if (!read_number(&text, &units.x) || !read_number(&text, &units.y))
            return false;
        const Position point = {origin.x + units.x * unit, origin.y + units.y * unit};
        if (!isfinite(point.x) || !isfinite(point.y))
            return false;
        frame->points[frame->count++] = point;
    }
    return frame->count > 0;
}
