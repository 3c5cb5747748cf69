#include "report/view.h"

#include "base/length.h"

#include <math.h>
#include <stdio.h>

enum { LEAST_TICK_PIXELS = 45, LETTER_PIXELS = 8 };
#define MARGIN 1.12
#define LEAST_ASPECT 0.5
#define OUTER_PART 0.015

static void choose_ticks(View *view) {
    const Box box = view->box;
    const double largest = fmax(fmax(-box.low.x, box.high.x), fmax(-box.low.y, box.high.y));
    const double decade = pow(10, floor(log10(LEAST_TICK_PIXELS / view->scale)));
    static const int multiples[] = {1, 2, 5, 10, 20, 50};
    for (size_t i = 0; i < LENGTH(multiples); i++) {
        view->tick = multiples[i] * decade;
        view->digits = (int)fmax(5, ceil(log10(largest / view->tick)) + 1);
        const double outermost = -floor(largest / view->tick) * view->tick;
        const int letters =
            (int)fmax(snprintf(NULL, 0, "%.*g", view->digits, outermost),
                      snprintf(NULL, 0, "%.*g", view->digits, outermost + view->tick));
        if (view->tick * view->scale >= fmax(LEAST_TICK_PIXELS, (letters + 2) * LETTER_PIXELS))
            return;
    }
}

bool view_around(Box box, View *view) {
    const Position middle = {box.low.x / 2 + box.high.x / 2, box.low.y / 2 + box.high.y / 2};
    const double x = MARGIN * (box.high.x - box.low.x), y = MARGIN * (box.high.y - box.low.y);
    const double distance = fmax(fabs(middle.x), fabs(middle.y));
    double longer = fmax(x, y);
    if (longer <= 1e-9 * distance || longer < 1e-200) /* all in one place */
        longer = distance > 1e-200 ? distance : 2;
    const double width = x >= y ? longer : fmax(x, LEAST_ASPECT * longer);
    const double height = x >= y ? fmax(y, LEAST_ASPECT * longer) : longer;
    const double scale = VIEW_MOST_PIXELS / longer;
    if (!(longer + distance < 1e300))
        return false;
    *view = (View){.box = {{middle.x - width / 2, middle.y - height / 2},
                           {middle.x + width / 2, middle.y + height / 2}},
                   .scale = scale,
                   .width = width * scale,
                   .height = height * scale};
    choose_ticks(view);
    return true;
}

Box view_box_of(const Frame *frames, int count) {
    Box all = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (const Frame *frame = frames; frame < frames + count; frame++) {
        const Box box = points_box(frame->points, frame->count, OUTER_PART);
        all = (Box){{fmin(all.low.x, box.low.x), fmin(all.low.y, box.low.y)},
                    {fmax(all.high.x, box.high.x), fmax(all.high.y, box.high.y)}};
    }
    return all;
}
