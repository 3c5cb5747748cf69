#include "node/gpus.h"

#include "base/library.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "gpu/opencl/driver.h"
#include "node/board.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPENCL_SECONDS = 8 };

/* Adds to the node's list. */
static bool list_gpus(GpuApi api, Node *node, Error *why_none) {
    GpuInfo devices[GPU_MOST_DEVICES];
    const int count = gpu_driver(api)->list(devices, why_none);
    for (int i = 0; i < count; i++)
        LIST_ADD(node->gpus,
                 ((NodeGpu){.info = devices[i], .opencl_index = api == GPU_OPENCL ? i : NONE}));
    return count > 0;
}

int gpus_opencl_main(void) {
    /* Drivers print as they please. */
    const int out = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    Node node = node_create("");
    Error why_none;
    if (!list_gpus(GPU_OPENCL, &node, &why_none))
        text_set(&node.why_no_opencl, why_none.text);
    json_auto_t *saved = schema_save(&node_schema, &node);
    AUTO_FREE char *text = json_dumps(saved, JSON_COMPACT);
    _exit(dprintf(out, "%s", text) < 0);
}

/* Asking loads every installed driver, and one that is broken can crash or hang. So that is left to
 * another process. `seen` is for the caller to free. */
static bool ask_opencl(Node *seen, Error *why_none) {
    if (!gpu_driver(GPU_OPENCL)->version())
        return list_gpus(GPU_OPENCL, seen, why_none);
    json_auto_t *argv = json_pack("[ss]", "/proc/self/exe", GPUS_OPENCL_ROLE);
    AUTO_FREE char *text = process_output(argv, NULL, NULL, OPENCL_SECONDS, why_none);
    json_auto_t *saved = text ? json_loads(text, 0, NULL) : NULL;
    if (!saved || !schema_load(&node_schema, seen, saved, why_none))
        return fail(why_none,
                    "an OpenCL driver crashed, or did not answer within %d s; 'clinfo' there shows "
                    "which, and /etc/OpenCL/vendors lists them",
                    OPENCL_SECONDS);
    return seen->gpus.count > 0 || fail(why_none, "%s", seen->why_no_opencl);
}

static bool is_same_device(const GpuInfo *a, const GpuInfo *b) {
    return *a->uuid && *b->uuid ? text_equal(a->uuid, b->uuid)
                                : *a->pci && text_equal(a->pci, b->pci);
}

static void add_opencl_gpu(Node *node, const NodeGpu *found) {
    FOR_EACH (gpu, node->gpus) {
        if (gpu->opencl_index != NONE || !is_same_device(&gpu->info, &found->info))
            continue;
        gpu->opencl_index = found->opencl_index;
        gpu->opencl_largest_buffer = found->info.largest_buffer;
        return;
    }
    LIST_ADD(node->gpus, ((NodeGpu){.info = found->info, .opencl_index = found->opencl_index}));
}

/* Most machines have nothing for OpenCL, which is then no part of why they have no GPU. */
static bool is_opencl_fault(const char *why_no_opencl) {
    return why_no_opencl && !text_starts_with(why_no_opencl, OPENCL_NO_DRIVER) &&
           !text_starts_with(why_no_opencl, LIBRARY_IS_MISSING);
}

static void explain_no_gpu(Node *node, OtherGpu other) {
    const bool has_nvidia = board_has_gpu();
    if (!is_opencl_fault(node->why_no_opencl)) {
        text_set(&node->why_no_gpu, node->why_no_cuda);
    } else if (has_nvidia) {
        AUTO_FREE char *both = text_format("%s (also: %s)", node->why_no_cuda, node->why_no_opencl);
        text_set(&node->why_no_gpu, both);
    } else {
        text_set(&node->why_no_gpu, node->why_no_opencl);
    }
    node->gpu_unusable = has_nvidia || other == OTHER_GPU_REFUSED ? YES : NO;
}

void gpus_find(Node *node, GpuSearch search) {
    Error why;
    node_clear_gpus(node);
    if (list_gpus(GPU_CUDA, node, &why)) {
        node->mps = gpu_driver(GPU_CUDA)->sharing->state();
    } else {
        board_explain_gpu(&why);
        text_set(&node->why_no_cuda, why.text);
    }
    OtherGpu other = OTHER_GPU_ABSENT;
    if (search == SEARCH_ALL || (search == SEARCH_FIRST && node->gpus.count == 0)) {
        Node seen = {0};
        if (!ask_opencl(&seen, &why)) {
            other = board_explain_other_gpu(&why);
            text_set(&node->why_no_opencl, why.text);
        }
        FOR_EACH (gpu, seen.gpus)
            add_opencl_gpu(node, gpu);
        node_free(&seen);
    }
    if (node->gpus.count == 0)
        explain_no_gpu(node, other);
}
