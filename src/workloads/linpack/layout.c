/* Chooses the grid and the block size by a rough model of the time. */
#include "workloads/linpack/layout.h"

#include "base/isa.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

/* Between nodes, and within one. */
#define LINK_LATENCY 12e-6
#define PIVOT_BYTES 5000 /* a pivot's row, which each hop must receive whole */
#define COPY_LATENCY 2e-6
#define COPY_BYTES_A_SECOND 2e9
/* cuSOLVER's time for each column of a panel, however short. */
#define GPU_COLUMN_SECONDS 4e-6
/* The launches and short messages of a step. */
#define STEP_SECONDS 1e-3

enum { SMALLEST_BLOCK = 32, LARGEST_BLOCK = 1024 };

typedef struct {
    double update, plain; /* operations a second: one rank's large products, and its other work */
    double panel;         /* likewise, on the host */
    double half_depth;    /* the block at which those products reach half their rate */
    double link;          /* bytes a second */
} Rates;

static double core_rate(const char *isa) {
    return text_equal(isa, "avx512") ? 55e9 : text_equal(isa, "avx2") ? 35e9 : 7e9;
}

/* A product reads and writes its result, which a fast GPU has to make up for with a larger block.
 * Emulation does so for each of its INT8 products. */
static Rates gpu_rates(const Settings *settings, const GpuInfo *gpu) {
    const bool mixed = linpack_is_mixed(settings), is_cuda = gpu->api == GPU_CUDA;
    const int multiprocessors = gpu->multiprocessors > 0 ? gpu->multiprocessors : 8;
    const int slowdown = gpu->fp64_slowdown > 0 ? gpu->fp64_slowdown : 16;
    const double single =
        (is_cuda ? 200 : 50) * (gpu->integrated ? 0.9e9 : 1.7e9) * multiprocessors;
    const bool has_fp64_tensor_cores = is_cuda && slowdown <= 2 && gpu->capability >= 80;
    const bool emulates = gpu_has_slow_fp64(gpu) && fp64_may_emulate(linpack_fp64(settings), gpu);
    const double plain = mixed || has_fp64_tensor_cores ? single : single / slowdown;
    const double update = emulates                                 ? single / 2
                          : mixed && linpack_has_tensor_cores(gpu) ? 2 * single
                                                                   : plain;
    const double element_bytes = emulates ? 72 : mixed ? 4 : 8;
    return (Rates){update, plain,
                   .half_depth = 16 + element_bytes * update / (gpu->integrated ? 80e9 : 3e12)};
}

static Rates rates_of(const Settings *settings, const GpuInfo *gpu, const char *isa, double link) {
    const double core = core_rate(isa) * (linpack_is_mixed(settings) ? 2 : 1),
                 cores = core * fmax(settings->threads, 1);
    Rates rates = gpu ? gpu_rates(settings, gpu) : (Rates){cores, cores, .half_depth = 16};
    rates.panel = core / 3;
    rates.link = link;
    return rates;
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

    const double overhead = size / layout->block * (gpu || nodes > 1 ? STEP_SECONDS : 0) +
                            half_bytes * part_awaited(rows, columns) / COPY_BYTES_A_SECOND;
    const double latency =
        (rows - 1) * COPY_LATENCY + (node_rows - 1) * (LINK_LATENCY + PIVOT_BYTES / rates.link);
    const double panels = gpu && gpu->api == GPU_CUDA && rows == 1
                              ? size * GPU_COLUMN_SECONDS + 2 * panel_operations / rates.plain
                              : size * latency + panel_operations / rows / rates.panel;
    const double chain =
        panels + overhead + half_bytes * part_awaited(node_rows, nodes / node_rows) / rates.link;
    /* The last blocks leave some ranks idle, and every row of the grid solves for U. */
    const double operations = linpack_operations(size) + panel_operations * (rows + columns - 2);
    const double computing =
        operations * (1 + rates.half_depth / layout->block) / ranks / rates.update +
        2 * panel_operations / columns / rates.plain + (gpu ? 0 : panels / columns) + overhead;
    return fmax(computing, chain) + 0.25 * fmin(computing, chain);
}

static int choose_strip(const Layout *layout, const GpuInfo *gpu, Rates rates) {
    const double rows = fmax(layout_count(layout, layout->rows), 1);
    /* A display's watchdog ends long kernels, and rows of U should travel while others are used. */
    const double brief = gpu ? 0.8 * rates.plain / (2 * rows * layout->block) : INFINITY;
    const double most = fmin(brief, layout->rows.ranks > 1 ? 2048 : gpu ? 16384 : 4096);
    return layout->block * (int)fmax(most / layout->block, 1);
}

/* Every grid and block that the settings allow. */
static void add_candidates(Layouts *layouts, const Settings *settings, const GpuInfo *gpu,
                           Rates rates) {
    const LinpackSettings *own = linpack_settings(settings);
    const int ranks = settings->ranks > 0 ? settings->ranks : 1;
    const bool has_rows = own->grid_rows > 0 && ranks % own->grid_rows == 0;
    for (int rows = 1; rows <= ranks; rows++) {
        if (has_rows ? rows != own->grid_rows : ranks % rows != 0)
            continue;
        for (int block = SMALLEST_BLOCK; block <= LARGEST_BLOCK; block *= 2) {
            Layout layout = {
                .size = (int)own->size, .rows = {rows, 0}, .columns = {ranks / rows, 0}};
            layout.block = (int)fmin(own->block > 0 ? (int)own->block : block, layout.size);
            layout.strip = choose_strip(&layout, gpu, rates);
            LIST_ADD(*layouts, layout);
        }
    }
}

static Layout choose(const Settings *settings, const GpuInfo *gpu, Rates rates) {
    Layouts candidates = {0};
    add_candidates(&candidates, settings, gpu, rates);
    Layout best = {0};
    double least = INFINITY;
    FOR_EACH (layout, candidates) {
        const double seconds = model_seconds(settings, layout, gpu, rates);
        if (seconds < least)
            best = *layout, least = seconds;
    }
    free(candidates.items);
    return best;
}

Layout layout_choose(const Settings *settings, const GpuInfo *gpu, double link) {
    return choose(settings, gpu, rates_of(settings, gpu, isa_name(isa_best()), link));
}

Layouts layout_possibilities(const Settings *settings, const GpuInfo *gpu) {
    static const double links[] = {GIGABIT / 10, GIGABIT, 10 * GIGABIT, 100 * GIGABIT};
#ifdef __x86_64__
    static const Isa isas[] = {ISA_SSE2, ISA_AVX2, ISA_AVX512};
#else
    static const Isa isas[] = {ISA_NEON};
#endif
    Layouts layouts = {0};
    /* Rank 0 is then on a GPU of which this rank knows nothing. */
    if (!gpu && settings->device == DEVICE_HYBRID) {
        add_candidates(&layouts, settings, NULL, rates_of(settings, NULL, NULL, GIGABIT));
        return layouts;
    }
    for (size_t i = 0; i < LENGTH(isas); i++)
        for (size_t j = 0; j < LENGTH(links); j++)
            LIST_ADD(layouts,
                     choose(settings, gpu, rates_of(settings, gpu, isa_name(isas[i]), links[j])));
    return layouts;
}

double layout_rough_seconds(const Settings *settings, const GpuInfo *gpu, const char *isa) {
    const Rates rates = rates_of(settings, gpu, isa, GIGABIT);
    const Layout layout = choose(settings, gpu, rates);
    return model_seconds(settings, &layout, gpu, rates);
}
