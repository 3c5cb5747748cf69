#include "report/pictures.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/animation.h"

#include <math.h>
#include <stdlib.h>

enum { PIXELS_BELOW = 58, MOST_FRAMES = 2000 };

typedef LIST(Frame) Frames;

/* What all kinds of picture start from. */
typedef struct {
    const Picture *picture;
    Frame points;  /* of `field` */
    Frames frames; /* none, or at least two */
    char *run;     /* the start of a caption */
    char *resumed; /* the end of one that covers a stretch of time */
} Subject;

static const Picture *pictures_of(const Run *run) {
    static const Picture none = {0};
    const Workload *workload = settings_workload(&run->settings);
    return workload && workload->pictures ? workload->pictures : &none;
}

static void free_frames(Frames *frames) {
    FOR_EACH (frame, *frames)
        free(frame->points);
    free(frames->items);
    *frames = (Frames){0};
}

/* None if any is damaged. */
static Frames load_frames(const json_t *saved) {
    Frames frames = {0};
    bool ok = json_array_size(saved) >= 2 && json_array_size(saved) <= MOST_FRAMES;
    for (size_t i = 0; ok && i < json_array_size(saved); i++) {
        Frame frame;
        ok = frame_load(&frame, json_array_get(saved, i)) &&
             (i == 0 ||
              (frame.count == frames.items[0].count && frame.time > frames.items[i - 1].time));
        LIST_ADD(frames, frame);
    }
    if (!ok)
        free_frames(&frames);
    return frames;
}

static Frame load_points(const json_t *pairs) {
    Frame frame = {.count = (int)json_array_size(pairs)};
    frame.points = memory_zeroed((size_t)frame.count, sizeof *frame.points);
    for (int i = 0; i < frame.count; i++) {
        const json_t *pair = json_array_get(pairs, (size_t)i);
        frame.points[i] = (Position){json_number_value(json_array_get(pair, 0)),
                                     json_number_value(json_array_get(pair, 1))};
    }
    return frame;
}

static char *points_data(const Subject *subject) {
    char *data =
        text_format("# \"%s\" \"%s\"\n", subject->picture->x_label, subject->picture->y_label);
    for (int i = 0; i < subject->points.count; i++)
        text_append(&data, "%.17g %.17g\n", subject->points.points[i].x,
                    subject->points.points[i].y);
    return data;
}

static void add_line(Plots *plots, const Subject *subject) {
    const Picture *picture = subject->picture;
    AUTO_FREE char *x = gnuplot_quote(picture->x_label), *y = gnuplot_quote(picture->y_label);
    AUTO_FREE char *script = text_format("set xlabel %s\nset ylabel %s\n", x, y);
    AUTO_FREE char *data = points_data(subject);
    AUTO_FREE char *caption = text_format("%s%s", subject->run, subject->resumed);
    double reach = 0, height = 0;
    for (int i = 0; i < subject->points.count; i++) {
        reach = fmax(reach, fabs(subject->points.points[i].x));
        height = fmax(height, fabs(subject->points.points[i].y));
    }
    /* Both axes include 0, so a resumed run's line is seen to start late. */
    text_append(&script, "%s%s", reach > 0 ? "set xrange [*<0:0<*]\n" : "",
                height > 0 ? "set yrange [*<0:0<*]\n" : "");
    /* gnuplot spaces its labels with no regard to their length. */
    if (reach > 0 && (reach < 0.1 || reach >= 1e4))
        text_append(&script, "set xtics %.1g\n", reach / 3);
    text_append(&script, "set rmargin 5\nplot data with linespoints linewidth 1.6 pointtype 7 "
                         "pointsize 0.4 linetype 1 notitle");
    gnuplot_add(plots, picture->field, picture->title, caption, 320, script, data);
}

static int height_of(const View *view) {
    return VIEW_TOP + (int)view->height + PIXELS_BELOW;
}

static char *view_script(const Picture *picture, const View *view) {
    const double left = VIEW_LEFT + (VIEW_MOST_PIXELS - view->width) / 2, height = height_of(view);
    AUTO_FREE char *x = gnuplot_quote(picture->x_label), *y = gnuplot_quote(picture->y_label);
    /* Above its axis, y's name is out of the way of long numbers. */
    char *script = text_format(
        "set xlabel %s offset 0,0.6\nset label %s at graph 0,1 center offset 0,0.8\n", x, y);
    text_append(&script,
                "set xrange [%.17g:%.17g]\nset yrange [%.17g:%.17g]\n"
                "set xtics %.1g\nset ytics %.1g\nset format '%%.%dg'\n"
                "set lmargin at screen %.4f\nset rmargin at screen %.4f\n"
                "set bmargin at screen %.4f\nset tmargin at screen %.4f\n",
                view->box.low.x, view->box.high.x, view->box.low.y, view->box.high.y, view->tick,
                view->tick, view->digits, left / PLOT_WIDTH, (left + view->width) / PLOT_WIDTH,
                PIXELS_BELOW / height, 1 - VIEW_TOP / height);
    return script;
}

static void add_map(Plots *plots, const Subject *subject) {
    const Picture *picture = subject->picture;
    const bool is_many = subject->points.count > 50;
    View view;
    if (!view_around(view_box_of(&subject->points, 1), &view))
        return;
    AUTO_FREE char *script = view_script(picture, &view), *data = points_data(subject);
    AUTO_FREE char *caption =
        text_format("%s%s", subject->run,
                    is_many ? "A sample; any that are far from the rest are cut off." : "");
    text_append(&script, "plot data with points pointtype 7 pointsize %g linetype 1 notitle",
                is_many ? 0.25 : 0.8);
    gnuplot_add(plots, picture->field, picture->title, caption, height_of(&view), script, data);
}

/* Whether the frames are close enough to follow a point: lines between places that are a good part
 * of an orbit apart would show a path that it never took. */
static bool can_be_joined(Frames frames, int point, const View *view) {
    int sharp_turns = 0;
    for (int i = 2; i < frames.count; i++) {
        const Position a = frames.items[i - 2].points[point], b = frames.items[i - 1].points[point],
                       c = frames.items[i].points[point];
        const Position in = {b.x - a.x, b.y - a.y}, out = {c.x - b.x, c.y - b.y};
        const double length = hypot(in.x, in.y);
        sharp_turns += length * view->scale > 1 &&
                       in.x * out.x + in.y * out.y < 0.7 * length * hypot(out.x, out.y);
    }
    return sharp_turns <= frames.count / 5;
}

/* A row for each frame. */
static char *frames_data(Frames frames) {
    char *data = text_copy("# time, and then x and y of each point\n");
    FOR_EACH (frame, frames) {
        AUTO_FREE char *row = text_format("%.9g", frame->time);
        for (int i = 0; i < frame->count; i++)
            text_append(&row, " %.9g %.9g", frame->points[i].x, frame->points[i].y);
        text_append(&data, "%s\n", row);
    }
    return data;
}

static void add_trails(Plots *plots, const Subject *subject, const View *view) {
    static const int colours[] = {1, 2, 3, 4, 5, 6, 8, 7};
    const Frames frames = subject->frames;
    const int count = frames.items[0].count, last = frames.count - 1;
    AUTO_FREE char *script = view_script(subject->picture, view), *data = frames_data(frames);
    AUTO_FREE char *ends = text_copy("");
    bool all_joined = true;
    text_append(&script, "plot ");
    for (int i = 0; i < count; i++) {
        const int x = 2 + 2 * i, colour = colours[(size_t)i % LENGTH(colours)];
        const bool joined = can_be_joined(frames, i, view);
        all_joined = all_joined && joined;
        text_append(&script, "data using %d:%d with %s linetype %d notitle, \\\n", x, x + 1,
                    joined ? "lines linewidth 1" : "points pointtype 7 pointsize 0.15", colour);
        /* Where paths coincide, as in a figure of eight, each one's last part still shows. */
        if (joined)
            text_append(
                &ends,
                "data every ::%d using %d:%d with lines linewidth 3.5 linetype %d notitle, \\\n",
                last - last / 5, x, x + 1, colour);
        text_append(&ends,
                    "data every ::%d using %d:%d with points pointtype 7 pointsize 0.9 linetype %d "
                    "notitle%s",
                    last, x, x + 1, colour, i + 1 < count ? ", \\\n" : "");
    }
    text_append(&script, "%s", ends);
    AUTO_FREE char *caption = text_format(
        "%sFrom time %.4g to %.4g. Each path is thick for its last fifth, and ends in a dot. %s%s",
        subject->run, frames.items[0].time, frames.items[last].time,
        all_joined ? "" : "Those that turn too fast to follow are dotted. ", subject->resumed);
    gnuplot_add(plots, subject->picture->field, subject->picture->motion_title, caption,
                height_of(view), script, data);
}

static void add_animation(Plots *plots, const Subject *subject, const View *view) {
    const Frames frames = subject->frames;
    AUTO_FREE char *svg = animation_svg(subject->picture, frames.items, frames.count, view);
    AUTO_FREE char *data = frames_data(frames);
    AUTO_FREE char *caption =
        text_format("%s%d of them, at %d moments from time %.4g to %.4g, moved in straight lines "
                    "in between. %s",
                    subject->run, frames.items[0].count, frames.count, frames.items[0].time,
                    frames.items[frames.count - 1].time, subject->resumed);
    gnuplot_add_drawn(plots, subject->picture->frames_field, subject->picture->motion_title,
                      caption, svg, data);
}

static void add_subject(Plots *plots, const Subject *subject) {
    const Frames frames = subject->frames;
    View view;
    const bool moves =
        frames.count > 0 && view_around(view_box_of(frames.items, frames.count), &view);
    if (!subject->picture->is_map) {
        add_line(plots, subject);
    } else if (moves && frames.items[0].count <= PICTURE_MOST_TRAILS) {
        add_trails(plots, subject, &view);
    } else {
        if (moves)
            add_animation(plots, subject, &view);
        add_map(plots, subject);
    }
}

void pictures_add(Plots *plots, const Run *run, const char *run_name) {
    for (const Picture *picture = pictures_of(run); picture->field; picture++) {
        const json_t *start = run_workload_field(run, picture->start_field);
        if (json_array_size(run_workload_field(run, picture->field)) == 0 ||
            gnuplot_has(*plots, picture->field))
            continue;
        Subject subject = {
            .picture = picture,
            .points = load_points(run_workload_field(run, picture->field)),
            .frames = load_frames(run_workload_field(run, picture->frames_field)),
            .run = text_format("%s%s", run_name, *run_name ? ". " : ""),
            .resumed = start
                           ? text_format("The run was resumed at step %lld, and earlier steps are "
                                         "not shown.",
                                         (long long)json_integer_value(start))
                           : text_copy("")};
        add_subject(plots, &subject);
        free(subject.points.points);
        free_frames(&subject.frames);
        free(subject.run);
        free(subject.resumed);
    }
}

bool pictures_have_frames(const Run *run) {
    for (const Picture *picture = pictures_of(run); picture->field; picture++)
        if (run_workload_field(run, picture->frames_field))
            return true;
    return false;
}

void pictures_drop_spare_frames(Runs runs, Run *run) {
    for (const Picture *picture = pictures_of(run); picture->field; picture++)
        FOR_EACH (other, runs) {
            if (!run_workload_field(run, picture->frames_field))
                break;
            if (other != run && run_workload_field(other, picture->frames_field))
                json_object_del(run->stored.unknown, picture->frames_field);
        }
}
