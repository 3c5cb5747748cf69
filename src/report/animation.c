#include "report/animation.h"

#include "base/text.h"
#include "report/gnuplot.h"

#include <math.h>
#include <stdlib.h>

enum { PIXELS_BELOW = 88, SECONDS = 8 };
/* Points are placed in whole parts of a pixel, which are short to write. */
enum { PARTS = 2 };
/* The first and the last frame each stand still for this part of the time. */
#define PAUSE 0.06

static void add_axes(char **svg, const Picture *picture, const View *view) {
    const Box box = view->box;
    for (int i = 0; i * view->tick * view->scale < VIEW_MOST_PIXELS; i++) {
        const double x = (ceil(box.low.x / view->tick) + i) * view->tick;
        const double y = (ceil(box.low.y / view->tick) + i) * view->tick;
        const double across = (x - box.low.x) * view->scale, down = (box.high.y - y) * view->scale;
        if (x <= box.high.x)
            text_append(svg,
                        "<path d='M%.1f 0V%.1f' stroke='#e4e4e4'/>"
                        "<text x='%.1f' y='%.1f'>%.*g</text>\n",
                        across, view->height, across, view->height + 20, view->digits, x);
        if (y <= box.high.y)
            text_append(svg,
                        "<path d='M0 %.1fH%.1f' stroke='#e4e4e4'/>"
                        "<text x='-8' y='%.1f' text-anchor='end'>%.*g</text>\n",
                        down, view->width, down + 4, view->digits, y);
    }
    text_append(svg,
                "<path d='M0 0V%.1fH%.1f' fill='none' stroke='#555'/>"
                "<text x='%.1f' y='%.1f'>%s</text>"
                "<text y='-10'>%s</text>\n",
                view->height, view->width, view->width / 2, view->height + 42, picture->x_label,
                picture->y_label);
}

/* Ends an <animate> whose values are the frames', with the first and the last given twice. */
static void add_timing(char **svg, const Frame *frames, int count) {
    const double span = frames[count - 1].time - frames[0].time;
    text_append(svg, "' dur='%ds' repeatCount='indefinite' keyTimes='0", SECONDS);
    for (int i = 0; i < count; i++)
        text_append(svg, ";%.4f",
                    PAUSE + (1 - 2 * PAUSE) * (frames[i].time - frames[0].time) / span);
    text_append(svg, ";1'/>");
}

static double in_parts(double pixels) {
    return round(fmax(-1e6, fmin(pixels * PARTS, 1e6)));
}

/* Each point is a line of no length with round ends, so that one path holds them all. */
static void add_dots(char **svg, const Frame *frame, const View *view) {
    char *dots = text_copy("");
    for (const Position *point = frame->points; point < frame->points + frame->count; point++)
        text_append(&dots, "M%.0f %.0fh0", in_parts((point->x - view->box.low.x) * view->scale),
                    in_parts((view->box.high.y - point->y) * view->scale));
    text_append(svg, "%s", dots);
    free(dots);
}

static void add_points(char **svg, const Frame *frames, int count, const View *view) {
    text_append(svg,
                "<clipPath id='animated'><rect width='%.1f' height='%.1f'/></clipPath>\n"
                "<g clip-path='url(#animated)'><path transform='scale(%g)' stroke='#0072b2' "
                "stroke-width='%d' stroke-linecap='round' d='",
                view->width, view->height, 1.0 / PARTS, (frames->count > 100 ? 3 : 5) * PARTS);
    add_dots(svg, &frames[count - 1], view);
    text_append(svg, "'>\n<animate attributeName='d' values='");
    for (int i = -1; i <= count; i++) {
        text_append(svg, i < 0 ? "" : ";\n");
        add_dots(svg, &frames[i < 0 ? 0 : i < count ? i : count - 1], view);
    }
    add_timing(svg, frames, count);
    text_append(svg, "</path></g>\n");
}

/* A bar that fills as the time passes. */
static void add_clock(char **svg, const Frame *frames, int count, const View *view) {
    text_append(svg,
                "<g transform='translate(0 %.1f)'><rect width='%.1f' height='4' fill='#e4e4e4'/>"
                "<rect width='%.1f' height='4' fill='#e69f00'><animate attributeName='width' "
                "values='0;0;%.1f;%.1f' keyTimes='0;%g;%g;1' dur='%ds' repeatCount='indefinite'/>"
                "</rect>\n<text y='21' text-anchor='start'>time %.4g</text>"
                "<text x='%.1f' y='21' text-anchor='end'>%.4g</text></g>\n",
                view->height + 58, view->width, view->width, view->width, view->width, PAUSE,
                1 - PAUSE, SECONDS, frames[0].time, view->width, frames[count - 1].time);
}

char *animation_svg(const Picture *picture, const Frame *frames, int count, const View *view) {
    char *svg = text_format(
        "<svg viewBox='0 0 %d %.0f' xmlns='http://www.w3.org/2000/svg' font-family='sans-serif' "
        "font-size='13' text-anchor='middle' fill='#222'>\n"
        "<rect width='100%%' height='100%%' fill='white'/><g transform='translate(%.0f %d)'>\n",
        PLOT_WIDTH, VIEW_TOP + view->height + PIXELS_BELOW,
        VIEW_LEFT + (VIEW_MOST_PIXELS - view->width) / 2, VIEW_TOP);
    add_axes(&svg, picture, view);
    add_points(&svg, frames, count, view);
    add_clock(&svg, frames, count, view);
    text_append(&svg, "</g></svg>\n");
    return svg;
}
