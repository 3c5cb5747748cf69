/* The part of the plane that a map shows, on axes of one scale. */
#pragma once

#include "workloads/picture.h"

/* Its longer side, and the margins of the widest view within PLOT_WIDTH. */
enum { VIEW_MOST_PIXELS = 380, VIEW_LEFT = 80, VIEW_TOP = 30 };

typedef struct {
    Box box;
    double scale;         /* pixels for a length of 1 */
    double width, height; /* in pixels */
    double tick;          /* the length between two labels, which leaves room for them */
    int digits;           /* for "%.*g": enough to tell two labels apart */
} View;

/* With a margin, and never so flat or narrow that its labels would meet. False where the box is too
 * large for doubles. */
bool view_around(Box box, View *view);

/* Where the frames' points are. Of many, a few far ones are left out, so that they cannot shrink
 * the rest to a speck. */
Box view_box_of(const Frame *frames, int count);
