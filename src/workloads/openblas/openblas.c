#include "workloads/openblas/openblas.h"

#include "base/isa.h"
#include "base/memory.h"
#include "base/text.h"
#include "workloads/mpi/team.h"
#include "workloads/openblas/cblas.h"
#include "workloads/precision.h"

#include <stdlib.h>
#include <string.h>

/* Fortran passes the lengths of strings last. */
typedef void Syevd(const char *job, const char *triangle, const int *size, void *matrix,
                   const int *stride, void *values, void *reals, const int *real_count,
                   int *integers, const int *integer_count, int *info, size_t, size_t);
typedef struct {
    void (*set_threads)(int);
    char *(*kernels)(void), *(*configuration)(void);
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int);
    void (*dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int,
                  double, double *, int);
    Syevd *ssyevd, *dsyevd;
} Functions;

static const LibrarySymbol symbols[] = {
    {"openblas_set_num_threads", offsetof(Functions, set_threads)},
    {"openblas_get_corename", offsetof(Functions, kernels)},
    {"openblas_get_config", offsetof(Functions, configuration)},
    {"cblas_sgemm", offsetof(Functions, sgemm)},
    {"cblas_dgemm", offsetof(Functions, dgemm)},
    {"ssyevd_", offsetof(Functions, ssyevd)},
    {"dsyevd_", offsetof(Functions, dsyevd)},
    {0},
};

static const Library library = OPENBLAS_LIBRARY(symbols);

static Functions openblas;

#ifdef __x86_64__
/* Lists the old kernels, so that those of a future version raise no warning. */
static Isa isa_of_kernels(const char *kernels) {
    AUTO_FREE char *word = text_format(" %s ", kernels);
    if (strcasestr(" Unknown Katmai Coppermine Northwood Prescott Banias Atom Core2 Penryn "
                   "Dunnington Nehalem Athlon Opteron Opteron_SSE3 Barcelona Nano Sandybridge "
                   "Bobcat Bulldozer Piledriver Steamroller ",
                   word))
        return ISA_SSE2;
    return strcasestr(" Haswell Zen Excavator ", word) ? ISA_AVX2 : ISA_AVX512;
}

static void warn_of_old_kernels(Task *task, const char *kernels) {
    if (isa_of_kernels(kernels) < isa_best())
        task_warn(task,
                  "OpenBLAS runs its %s kernels, which are older than this CPU (%s), so CPU times "
                  "are too long and flatter a GPU; %s OPENBLAS_CORETYPE=%s",
                  kernels, isa_name(isa_best()),
                  getenv("OPENBLAS_CORETYPE") ? "OPENBLAS_CORETYPE chose them: unset it, or try"
                                              : "install a newer OpenBLAS, or try",
                  isa_best() == ISA_AVX512 ? "SkylakeX" : "Haswell");
}
#else
static void warn_of_old_kernels(Task *task, const char *kernels) {
    (void)task, (void)kernels;
}
#endif

/* ARMV8 multiplies in plain C in 0.2.20, which JetPack 4 has. Later versions, where it uses NEON,
 * start their configuration with their name. */
static void warn_of_plain_kernels(Task *task, const char *kernels) {
    if (strcasecmp(kernels, "ARMV8") == 0 &&
        !text_starts_with(openblas.configuration(), "OpenBLAS "))
        task_warn(task, "this old OpenBLAS's ARMV8 kernels are plain C, without NEON, so CPU times "
                        "are probably several times too long and flatter a GPU; install a newer "
                        "OpenBLAS, or build it with TARGET=CORTEXA57");
}

bool openblas_open(Task *task, int threads, Error *error) {
    /* Otherwise it would start a thread, with its buffer, for every core that it can see. */
    AUTO_FREE char *count = text_format("%d", threads);
    setenv("OPENBLAS_NUM_THREADS", count, true);
    if (!library_open(&library, &openblas, error))
        return false;
    openblas.set_threads(threads);
    warn_of_old_kernels(task, openblas.kernels());
    warn_of_plain_kernels(task, openblas.kernels());
    return true;
}

void openblas_record(Task *task, json_t *extra) {
    AUTO_FREE char *names = team_list_texts(task, openblas.kernels ? openblas.kernels() : NULL);
    if (names)
        json_set_text(extra, "openblas_kernels", names);
}

void openblas_gemm(bool single, int rows, int columns, int inner, const void *a, const void *b,
                   void *c) {
    if (single)
        openblas.sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, rows, columns, inner, 1, a, inner, b,
                       columns, 0, c, columns);
    else
        openblas.dgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, rows, columns, inner, 1, a, inner, b,
                       columns, 0, c, columns);
}

/* LAPACK's documented minimum, and room for its blocked routines, which small sizes would lack.
 * Asking it is no better: in single precision the answer is rounded, at times down. */
static int syevd_reals(int size) {
    return 1 + 6 * size + 2 * size * size + 64 * size + (size > 32 ? 65 * 64 : 0);
}

static int syevd_integers(int size) {
    return 3 + 5 * size;
}

size_t openblas_syevd_bytes(bool single, int size) {
    size_t bytes =
        (size_t)syevd_reals(size) * real_size(single) + (size_t)syevd_integers(size) * sizeof(int);
    return (bytes + 63) / 64 * 64; /* so that threads' workspaces can lie end to end */
}

bool openblas_syevd(bool single, int size, void *matrix, void *values, void *workspace) {
    int reals = syevd_reals(size), integers = syevd_integers(size), info;
    Syevd *syevd = single ? openblas.ssyevd : openblas.dsyevd;
    syevd("V", "U", &size, matrix, &size, values, workspace, &reals,
          real_at(workspace, reals, single), &integers, &info, 1, 1);
    return info == 0;
}
