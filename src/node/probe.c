#include "node/probe.h"

#include "base/file.h"
#include "base/isa.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "node/board.h"
#include "node/interfaces.h"
#include "node/load.h"
#include "node/memory.h"
#include "node/mpi_settings.h"
#include "node/topology.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From "Open MPI v4.1.4, package: ..." or "mpirun (Open MPI) 4.1.4". */
static char *version_in(const char *text) {
    const char *name = strstr(text, "Open");
    text = name ? name : text;
    const char *number = text + strcspn(text, "0123456789");
    return text_format("%.*s", (int)strspn(number, "0123456789."), number);
}

static char *mpi_version(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(text, &length);
    return version_in(text);
}

void probe_mpirun_version(Node *node) {
    if (!node->mpirun)
        return;
    Error error;
    json_auto_t *argv =
        json_pack("[oss]", json_text(node->mpirun), "--allow-run-as-root", "--version");
    AUTO_FREE char *text = process_output(argv, NULL, NULL, 10, &error);
    AUTO_FREE char *version = text ? version_in(text) : NULL;
    text_set(&node->versions.mpirun, version);
    text_set(&node->why_no_mpirun, text ? NULL : error.text);
}

/* The one beside the build's mpicc belongs to our library; another on the PATH may not. */
static char *find_mpirun(void) {
    return access(CLUSTERRUN_MPIRUN, X_OK) == 0 ? text_copy(CLUSTERRUN_MPIRUN)
                                                : path_search("mpirun");
}

MpiSettings probe_mpi_settings(void) {
    AUTO_FREE char *mpirun = find_mpirun();
    return mpi_settings_read(mpirun);
}

bool probe_this_machine(Node *node, GpuSearch search, Error *error) {
    schema_init(&node_schema, node);
    text_set(&node->host, machine_name());
    text_set(&node->architecture, machine_architecture());
    text_set(&node->isa, isa_name(isa_best()));
    node->board = board_describe();
    if (search != SEARCH_NO_GPUS)
        gpus_find(node, search);
    if (!topology_of_this_machine(node, error)) {
        node_free(node);
        return false;
    }
    node->memory_available = node_memory_available();
    node->memory_not_for_gpu = node_memory_not_for_gpu(&node->board);
    node->busy_with = load_other_work();
    node->interfaces = interfaces_list();
    node->login_by_loopback = interfaces_login_by_loopback();
    node->mpirun = find_mpirun();
    node->mpi_settings = mpi_settings_read(node->mpirun);
    const char *cuda = gpu_driver(GPU_CUDA)->version();
    node->versions = (Versions){.clusterrun = text_copy(CLUSTERRUN_VERSION),
                                .mpi = mpi_version(),
                                .cuda = cuda ? text_copy(cuda) : NULL,
                                .hwloc = text_copy(topology_hwloc_version()),
                                .kernel = text_copy(machine_kernel())};
    return true;
}

void probe_assume_gpus(Node *node, int count) {
    node_clear_gpus(node);
    for (int i = 0; i < count; i++)
        node_add_described_gpu(node)->info.integrated = true;
    text_set(&node->why_no_gpu, NULL);
    node->gpu_unusable = UNKNOWN;
}
