#include "workloads/matmul/plan.h"

#include "workloads/matmul/check.h"
#include "workloads/matmul/gpu_kernels.h"
#include "workloads/matmul/worker.h"
#include "workloads/npy/npy_plan.h"
#include "workloads/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* The libraries count a side in an int, and we count an operand's elements in an int64_t. */
#define MOST_SIDE 1e9
#define MOST_ELEMENTS 1e18

/* Host memory that loading cuBLAS takes: the most that has been reported for a Nano. */
#define CUBLAS_BYTES (255 * 0x1p20)

const Key matmul_keys[] = {
    {KEY(MatmulSettings, size), .type = KEY_COUNT, .least = 1, .most = 1e6, .fallback = "5",
     .help = "the rows, and columns, of each matrix"},
    {KEY(MatmulSettings, batch), .type = KEY_COUNT, .least = 1, .most = 1e15,
     .help = "how many products; by default 25e6 / size^2, from 1 to 1e6"},
    PRECISION_KEY(MatmulSettings),
    SEED_KEY(MatmulSettings),
    {KEY(MatmulSettings, data), .type = KEY_CHOICE, .words = "auto resident streamed",
     .fallback = "auto",
     .help =
         "keep the operands on the device, or pass them through in chunks; auto keeps what fits"},
    FP64_KEY(MatmulSettings),
    {KEY(MatmulSettings, a), .type = KEY_INPUT,
     .help = "a .npy file with the left matrix, or a stack of them"},
    {KEY(MatmulSettings, b), .type = KEY_INPUT,
     .help = "a .npy file with the right matrix, or a stack of them"},
    {KEY(MatmulSettings, output), .type = KEY_OUTPUT, .help = "a .npy file for the products"},
    {0},
};

const Field matmul_derived[] = {{FIELD(MatmulSettings, rows)},
                                {FIELD(MatmulSettings, inner)},
                                {FIELD(MatmulSettings, columns)},
                                {0}};

static bool shapes_match(const NpyFile *a, const NpyFile *b, Error *error) {
    const char *flaw = NULL;
    if (a->columns != b->rows)
        flaw = "a needs as many columns as b has rows";
    else if (a->batch != b->batch && a->batch != 1 && b->batch != 1)
        flaw = "they need the same number of matrices, unless one has a single matrix";
    else if (a->rows > MOST_SIDE || b->rows > MOST_SIDE || b->columns > MOST_SIDE)
        flaw = "no side may be longer than 1e9";
    return !flaw || fail(error, "%s has shape %s and %s has shape %s, which do not multiply: %s",
                         a->path, npy_label_shape(a).text, b->path, npy_label_shape(b).text, flaw);
}

static bool resolve_files(MatmulSettings *own, const Planning *planning, Error *error) {
    static const char because[] = "the files a and b make it";
    NpyFile files[2], *a = &files[0], *b = &files[1];
    if (!npy_plan_header(planning, own->a, a, error) ||
        !npy_plan_header(planning, own->b, b, error) || !shapes_match(a, b, error))
        return false;
    if (!KEY_PLACE(planning->given, MatmulSettings, precision))
        own->precision = npy_is_single(a) && npy_is_single(b) ? PRECISION_SINGLE : PRECISION_DOUBLE;
    own->seed = NONE;
    if (a->rows != b->rows || b->rows != b->columns) {
        own->rows = a->rows;
        own->inner = b->rows;
        own->columns = b->columns;
    }
    bool single = own->precision == PRECISION_SINGLE;
    return npy_plan_count(planning, NAME_OF(MatmulSettings, size), &own->size,
                          MAX(a->rows, MAX(b->rows, b->columns)), because, error) &&
           npy_plan_count(planning, NAME_OF(MatmulSettings, batch), &own->batch,
                          MAX(a->batch, b->batch), because, error) &&
           npy_plan_contents(planning, own->a, single, "finite", npy_is_finite, error) &&
           npy_plan_contents(planning, own->b, single, "finite", npy_is_finite, error);
}

bool matmul_resolve(Settings *settings, const Planning *planning, Error *error) {
    MatmulSettings *own = settings->own;
    const json_t *given = planning->given;
    if (!npy_check_output_name(own->output, given, NAME_OF(MatmulSettings, output), error))
        return false;
    if (!own->a != !own->b) {
        const char *has = own->a ? "a" : "b";
        return fail(error, "%s: %s names a file, but %s does not; give both, or neither",
                    json_get_text(given, has), has, *has == 'a' ? "b" : "a");
    }
    if (own->a)
        return resolve_files(own, planning, error);
    double elements = pow((double)own->size, 2);
    if (own->batch == NONE)
        own->batch = (int64_t)fmin(fmax(25e6 / elements, 1), 1e6);
    return (double)own->batch * elements <= MOST_ELEMENTS ||
           fail(error, "%s: batch times size^2 is past the limit of 1e18; lower one of them",
                KEY_PLACE(given, MatmulSettings, batch));
}

bool matmul_runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    return matmul_settings(settings)->precision == PRECISION_SINGLE ||
           (gpu_has_fp64(gpu, "matmul without precision=single", why_not) &&
            fp64_runs_on(problem_from_settings(settings).fp64, gpu, why_not));
}

MemoryNeed matmul_memory(const Settings *settings, double share, const GpuInfo *gpu) {
    Problem problem = problem_from_settings(settings);
    const Product *shape = &problem.shape;
    double batch = (double)shape->count, rows = ceil(share * batch * shape->rows);
    /* A share that is no whole number of matrices may reach into one more. */
    double matrices = share * batch, straddled = fabs(matrices - round(matrices)) > 1e-9;
    const double workspace = (double)emulation_bytes(problem_emulation_room(&problem, rows, gpu));
    int slots = 1;
    matrices = fmin(ceil(matrices - 1e-9) + straddled, batch);
    if (problem.streamed) {
        Ring ring = worker_ring(settings, (int64_t)rows, gpu);
        rows = fmin(rows, (double)ring.chunk_rows);
        matrices = ceil(rows / shape->rows);
        slots = ring.slots;
    }
    double slot = product_data_bytes(shape, rows, matrices), data = slots * slot;
    double largest =
        (double)real_size(shape->single) *
        fmax(rows * fmax(shape->inner, shape->columns), matrices * shape->inner * shape->columns);
    /* The check's strips, and those that operands and results pass through. */
    double strips = checker_bytes(shape) + product_data_bytes(shape, 2, 0) + 3.0 * NPY_CHUNK_BYTES;
    bool small = product_is_small(shape);
    if (gpu)
        return (MemoryNeed){.host = strips + (small ? 0 : CUBLAS_BYTES) +
                                    (matmul_copies_chunks(&problem, gpu) ? data : 0),
                            /* CLBlast works on padded copies of a piece's operands. */
                            .device =
                                data + workspace + (!small && gpu->api == GPU_OPENCL ? slot : 0),
                            .largest_buffer = largest + MATMUL_GPU_VECTOR,
                            .loads_blas = !small};
    double packed =
        small ? 0 : fmin(OPENBLAS_BYTES_PER_THREAD, product_data_bytes(shape, shape->rows, 1));
    return (MemoryNeed){.host = data + strips + packed * fmax(1, settings->threads)};
}
