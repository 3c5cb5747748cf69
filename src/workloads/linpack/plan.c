#include "workloads/linpack/plan.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/common_keys.h"
#include "workloads/linpack/backend.h"
#include "workloads/linpack/refinement.h"
#include "workloads/linpack/strips.h"
#include "workloads/npy/npy_plan.h"
#include "workloads/openblas/openblas.h"
#include "workloads/precision.h"

#include <math.h>
#include <stdlib.h>

/* What the libraries take beyond their first use's; measured with CUDA 13. */
enum { CUDA_HOST_BYTES = 200 << 20, CUDA_HANDLE_BYTES = 200 << 20 };

const Key linpack_keys[] = {
    {KEY(LinpackSettings, size), .type = KEY_COUNT, .least = 1, .most = LINPACK_MOST_SIZE,
     .words = "auto", .fallback = "auto",
     .help = "the number of equations; auto is the largest that safely fits in memory"},
    {KEY(LinpackSettings, precision), .type = KEY_CHOICE, .words = "double mixed",
     .fallback = "double",
     .help = "mixed factors in single precision, and refines the solution to double"},
    {KEY(LinpackSettings, block), .type = KEY_COUNT, .least = 1, .most = LINPACK_MOST_BLOCK,
     .words = "auto", .fallback = "auto",
     .help = "the side of the square blocks that are dealt out to the ranks"},
    {KEY(LinpackSettings, grid_rows), .type = KEY_COUNT, .least = 1, .most = 1024, .words = "auto",
     .fallback = "auto", .help = "the rows of the grid of ranks"},
    FP64_KEY(LinpackSettings),
    SEED_KEY(LinpackSettings),
    {KEY(LinpackSettings, a), .type = KEY_INPUT, .help = "a .npy file with the square matrix A"},
    {KEY(LinpackSettings, b), .type = KEY_INPUT, .help = "a .npy file with the right-hand side b"},
    {KEY(LinpackSettings, output), .type = KEY_OUTPUT, .help = "a .npy file for the solution x"},
    {0},
};

static bool check_b(const char *path, const NpyFile *a, Error *error) {
    AUTO_NPY NpyFile *b = npy_open_vector(path, error);
    if (b && (b->stacked || b->rows != a->rows || b->columns != 1))
        return fail(
            error,
            "%s: shape %s does not go with the %s of %s; b must be one vector, of shape (%lld,)",
            path, npy_label_shape(b).text, npy_label_shape(a).text, a->path, (long long)a->rows);
    return b && npy_is_finite(b, false, error);
}

static bool resolve_files(LinpackSettings *own, const Planning *planning, Error *error) {
    NpyFile a;
    if (!own->a || !own->b)
        return fail(error, "%s: a system needs both a and b, and %s is missing",
                    json_get_text(planning->given, own->a ? "a" : "b"), own->a ? "b" : "a");
    if (!npy_plan_header(planning, own->a, &a, error))
        return false;
    if (a.stacked || a.rows != a.columns)
        return fail(error, "%s: shape %s is not one square matrix; linpack takes (size, size)",
                    a.path, npy_label_shape(&a).text);
    if (a.rows > LINPACK_MOST_SIZE)
        return fail(error, "%s: shape %s is past the largest size, %d", a.path,
                    npy_label_shape(&a).text, LINPACK_MOST_SIZE);
    own->seed = NONE;
    own->size = own->size == COUNT_AUTO ? a.rows : own->size;
    AUTO_FREE char *because =
        text_format("%s has shape %s, which makes it", a.path, npy_label_shape(&a).text);
    const char *output = NAME_OF(LinpackSettings, output);
    return npy_plan_count(planning, NAME_OF(LinpackSettings, size), &own->size, a.rows, because,
                          error) &&
           npy_plan_keep_input(planning, output, own->output, own->a, error) &&
           npy_plan_keep_input(planning, output, own->output, own->b, error) &&
           check_b(own->b, &a, error) &&
           npy_plan_contents(planning, own->a, false, "finite", npy_is_finite, error);
}

bool linpack_resolve(Settings *settings, const Planning *planning, Error *error) {
    LinpackSettings *own = linpack_settings(settings);
    if (settings->scaling == SCALING_WEAK && own->size == COUNT_AUTO)
        return fail(error, "%s: weak scaling needs the size for one rank, such as size=4000",
                    KEY_PLACE(planning->given, Settings, scaling));
    if (linpack_is_mixed(settings))
        json_append_once(planning->notes, "the precision is mixed, so compare the rate only with "
                                          "other mixed ones");
    return npy_check_output_name(own->output, planning->given, NAME_OF(LinpackSettings, output),
                                 error) &&
           ((!own->a && !own->b) || resolve_files(own, planning, error));
}

bool linpack_accepts_ranks(const Settings *settings, Error *why_not) {
    const int64_t rows = linpack_settings(settings)->grid_rows;
    return rows == COUNT_AUTO || settings->ranks % rows == 0 ||
           fail(why_not, "%d rank%s cannot form a grid of %lld rows; leave out grid_rows",
                settings->ranks, text_plural(settings->ranks), (long long)rows);
}

static MemoryNeed memory_with(const Settings *settings, Layout layout, const GpuInfo *gpu) {
    const bool mixed = linpack_is_mixed(settings), is_cuda = gpu && gpu->api == GPU_CUDA;
    const double real = (double)real_size(mixed), block = layout.block;
    const double rows = layout_count(&layout, layout.rows),
                 columns = layout_stride(layout_count(&layout, layout.columns));
    const double panel = real * block * (rows + block + 64),
                 strip = real * block * fmin(layout.strip + block, columns + block);
    const double panels = STEPS_UNDER_WAY * panel,
                 strips = (layout.rows.ranks > 1 ? MOST_STRIPS + 1 : 1) * strip;
    const double data =
        rows * columns * (mixed ? 12 : 8) + real * columns * (block + 32) + panels + strips;
    /* MPI keeps what arrives before it is asked for. */
    const double early = settings->nodes > 1 ? panels + strips : 0;
    const double vectors =
        sizeof(double) * (double)layout.size * (mixed ? 2 * REFINEMENT_CYCLE + 16 : 12);
    const double host = early + vectors + 4.0 * NPY_CHUNK_BYTES;
    const double packing =
        fmax(1, settings->threads) * fmin(OPENBLAS_BYTES_PER_THREAD, panel + strip);
    if (!gpu)
        return (MemoryNeed){.host = data + host + packing};
    const bool host_factors = !is_cuda || layout.rows.ranks > 1;
    const double mirrors = host_factors          ? panels + panel + strips + packing
                           : settings->ranks > 1 ? panels
                                                 : 0;
    double emulation = 0;
    for (Lane lane = 0; lane < LANE_COPY && fp64_may_emulate(linpack_fp64(settings), gpu); lane++)
        emulation += (double)emulation_bytes(linpack_emulation_room(&layout, lane));
    /* The halves for tensor cores, or CLBlast's padded copies. */
    const double workspace =
        is_cuda ? CUDA_HANDLE_BYTES +
                      (mixed && linpack_has_tensor_cores(gpu) ? 3 * panel + 1.5 * strip : 0)
                : panel + strip + real * rows * fmin(layout.strip, columns);
    return (MemoryNeed){.host = host + mirrors + (is_cuda ? CUDA_HOST_BYTES : 0),
                        .device = data + workspace + emulation,
                        .largest_buffer = sizeof(double) * rows * columns};
}

MemoryNeed linpack_memory(const Settings *settings, double share, const GpuInfo *gpu) {
    (void)share;
    const Layouts layouts = layout_possibilities(settings, gpu);
    MemoryNeed most = {.loads_blas = gpu != NULL};
    FOR_EACH (layout, layouts) {
        const MemoryNeed need = memory_with(settings, *layout, gpu);
        most.host = fmax(most.host, need.host);
        most.device = fmax(most.device, need.device);
        most.largest_buffer = fmax(most.largest_buffer, need.largest_buffer);
    }
    free(layouts.items);
    return most;
}
