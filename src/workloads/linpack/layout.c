/* Chooses the grid and the block size by a rough model of the time. */
#include "workloads/linpack/layout.h"

#include "base/isa.h"
#include "base/text.h"

#include <math.h>

/* Gigabit Ethernet between nodes, and copies within one. */
#define LINK_BYTES_A_SECOND 117e6
#define COPY_BYTES_A_SECOND 3e9
#define LINK_LATENCY 100e-6
#define COPY_LATENCY 3e-6
/* cuSOLVER's time for each column of a panel, however short. */
#define GPU_COLUMN_SECONDS 5e-6

/* In operations a second, for one rank's products and for its panels on the host. */
typedef struct {
    double update, panel;
} Rates;

static double core_rate(const char *isa) {
    return text_equal(isa, "avx512") ? 55e9 : text_equal(isa, "avx2") ? 35e9 : 7e9;
}

static double gpu_rate(const GpuInfo *gpu, bool mixed) {
    const double single = 200 * (gpu->integrated ? 0.9e9 : 1.7e9) *
                          (gpu->multiprocessors > 0 ? gpu->multiprocessors : 8);
    const int slowdown = gpu->fp64_slowdown > 0 ? gpu->fp64_slowdown : 16;
    if (gpu->api != GPU_CUDA)
        return single / 4 / (mixed ? 1 : slowdown);
    if (mixed)
        return gpu->capability >= 70 ? 2 * single : single;
    return slowdown <= 2 && gpu->capability >= 80 ? single : single / slowdown;
}

static Rates rates_of(const Settings *settings, const GpuInfo *gpu, const char *isa) {
    const bool mixed = linpack_is_mixed(settings);
    const double core = core_rate(isa) * (mixed ? 2 : 1);
    return (Rates){gpu ? gpu_rate(gpu, mixed) : core * fmax(settings->threads, 1), core / 2};
}

/* Of the half of the matrix that is L, and the half that is U, the part that a member of a grid
 * waits for. L's trip adds up along the steps, since each panel needs the last. */
static double part_awaited(double rows, double columns) {
    return (columns > 1 ? 1 / rows : 0) + (rows - 1) / rows / columns;
}

static double model_seconds(const Settings *settings, const Layout *layout, const GpuInfo *gpu,
                            Rates rates) {
    const double size = layout->size, rows = layout->rows.ranks, columns = layout->columns.ranks;
    const double nodes = fmax(settings->nodes, 1), ranks = rows * columns;
    const double node_rows = ceil(rows / ceil(ranks / nodes));
    const double half = size * size / 2, half_bytes = half * (linpack_is_mixed(settings) ? 4 : 8);
    const double panel_operations = half * layout->block;

    const double latency = rows == 1 ? 0 : node_rows > 1 ? LINK_LATENCY : COPY_LATENCY;
    const double panels = gpu && gpu->api == GPU_CUDA && rows == 1
                              ? size * GPU_COLUMN_SECONDS + 2 * panel_operations / rates.update
                              : size * latency + panel_operations / rows / rates.panel;
    const double chain =
        panels + half_bytes * part_awaited(node_rows, nodes / node_rows) / LINK_BYTES_A_SECOND;
    /* Every row of the grid solves for U, and the last blocks leave some ranks idle. */
    const double operations =
        linpack_operations(size) + panel_operations * (2 * rows + columns - 2);
    const double computing = operations / ranks / rates.update + (gpu ? 0 : panels / columns) +
                             half_bytes * part_awaited(rows, columns) / COPY_BYTES_A_SECOND;
    return fmax(computing, chain) + 0.25 * fmin(computing, chain);
}

/* Larger blocks make faster products but slower panels, and share the work less evenly. */
static int choose_block(const Layout *layout, const GpuInfo *gpu, Rates rates) {
    const int sides = (int)fmax(layout->rows.ranks, layout->columns.ranks);
    const bool factors_on_gpu = gpu && gpu->api == GPU_CUDA && layout->rows.ranks == 1;
    int block = !factors_on_gpu || rates.update < 5e12 ? 256
                : layout->size < 24000 * sides         ? 512
                                                       : 1024;
    while (block > 32 && layout->size < 8 * block * sides)
        block /= 2;
    return block;
}

static int choose_strip(const Layout *layout, const GpuInfo *gpu, Rates rates) {
    const double rows = fmax(layout_count(layout, layout->rows), 1);
    /* A display's watchdog ends long kernels, and rows of U should travel while others are used. */
    const double brief = gpu ? 0.2 * rates.update / (2 * rows * layout->block) : INFINITY;
    const double most = fmin(brief, layout->rows.ranks > 1 ? 2048 : gpu ? 16384 : 4096);
    return layout->block * (int)fmax(most / layout->block, 1);
}

static Layout choose(const Settings *settings, const GpuInfo *gpu, Rates rates) {
    const LinpackSettings *own = linpack_settings(settings);
    const int ranks = settings->ranks > 0 ? settings->ranks : 1;
    Layout best = {0};
    double least = INFINITY;
    for (int rows = 1; rows <= ranks; rows++) {
        if (ranks % rows ||
            (own->grid_rows > 0 && ranks % own->grid_rows == 0 && rows != own->grid_rows))
            continue;
        Layout layout = {.size = (int)own->size, .rows = {rows, 0}, .columns = {ranks / rows, 0}};
        layout.block = own->block > 0 ? (int)own->block : choose_block(&layout, gpu, rates);
        layout.block = layout.block < layout.size ? layout.block : layout.size;
        layout.strip = choose_strip(&layout, gpu, rates);
        const double seconds = model_seconds(settings, &layout, gpu, rates);
        if (seconds < least)
            best = layout, least = seconds;
    }
    return best;
}

Layout layout_choose(const Settings *settings, const GpuInfo *gpu) {
    return choose(settings, gpu, rates_of(settings, gpu, isa_name(isa_best())));
}

double layout_rough_seconds(const Settings *settings, const GpuInfo *gpu, const char *isa) {
    const Rates rates = rates_of(settings, gpu, isa);
    const Layout layout = choose(settings, gpu, rates);
    return model_seconds(settings, &layout, gpu, rates);
}
