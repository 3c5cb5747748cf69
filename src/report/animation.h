/* Moving points as an SVG image. It needs no script, so it also plays where Markdown shows it. */
#pragma once

#include "report/view.h"

/* Of two frames or more, with as many points in each. A viewer that cannot animate shows the last.
 * The caller frees the text. */
char *animation_svg(const Picture *picture, const Frame *frames, int count, const View *view);
