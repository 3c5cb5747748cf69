/* How the matrix is dealt out. The ranks form a grid, numbered down its columns, and square blocks
 * go to its rows and its columns in turn. */
#pragma once

#include "base/list.h"
#include "workloads/linpack/settings.h"

/* One direction of the grid, and this rank's place along it. */
typedef struct {
    int ranks, own;
} Axis;

typedef struct {
    int size, block;
    int strip; /* the most columns that are updated together: a multiple of `block` */
    Axis rows, columns;
} Layout;

#define GIGABIT 125e6 /* bytes a second */

/* What should be fastest for ranks like this one, which is on `gpu` or (NULL) the CPU, with links
 * of that rate. It is rank 0's, which holds the most. */
Layout layout_choose(const Settings *settings, const GpuInfo *gpu, double link);

/* How long that should take, from nominal rates and with gigabit links. `isa` is the node's, and
 * may be NULL. */
double layout_rough_seconds(const Settings *settings, const GpuInfo *gpu, const char *isa);

typedef LIST(Layout) Layouts;

/* What rank 0 may choose, as far as planning can tell from one rank: it knows neither the links'
 * rate nor rank 0's cores, and takes all GPUs to be alike. The caller frees the items. */
Layouts layout_possibilities(const Settings *settings, const GpuInfo *gpu);

/* Each step factors one block of columns, the panel. */
static inline int layout_steps(const Layout *layout) {
    return (layout->size + layout->block - 1) / layout->block;
}

static inline int layout_panel_width(const Layout *layout, int step) {
    const int left = layout->size - step * layout->block;
    return left < layout->block ? left : layout->block;
}

static inline bool layout_owns_panel(const Layout *layout, int step) {
    return step < layout_steps(layout) && step % layout->columns.ranks == layout->columns.own;
}

/* How many of this rank's rows, or columns, lie in the blocks before that one. */
static inline int layout_before(const Layout *layout, Axis axis, int block) {
    const int64_t wanted = (int64_t)block * layout->block,
                  round = (int64_t)axis.ranks * layout->block;
    const int64_t end = wanted < layout->size ? wanted : layout->size;
    const int64_t rest = end % round - (int64_t)axis.own * layout->block;
    return (int)(end / round * layout->block + (rest < 0               ? 0
                                                : rest < layout->block ? rest
                                                                       : layout->block));
}

static inline int layout_count(const Layout *layout, Axis axis) {
    return layout_before(layout, axis, layout_steps(layout));
}

/* The place in the whole matrix of one of this rank's rows or columns. */
static inline int layout_global(const Layout *layout, Axis axis, int local) {
    return (local / layout->block * axis.ranks + axis.own) * layout->block + local % layout->block;
}

/* Rows start on a cache line, and not a large power of two apart, which caches hold badly. */
static inline int layout_stride(int columns) {
    const int stride = (columns + 31) / 32 * 32;
    return stride % 256 ? stride : stride + 32;
}
