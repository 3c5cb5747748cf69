/* Which of each node's GPUs a run can use, and through which driver. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

static GpuApi api_on(const Node *node, GpuApi wanted) {
    if (wanted == GPU_CUDA || wanted == GPU_OPENCL)
        return wanted;
    return node->gpus.count == 0 || node_gpu(node, GPU_CUDA, 0) ? GPU_CUDA : GPU_OPENCL;
}

static Node narrow(const Node *node, const Settings *settings) {
    const Workload *workload = settings_workload(settings);
    const GpuApi api = api_on(node, settings->api);
    const char *why = api == GPU_OPENCL           ? node->why_no_opencl
                      : settings->api == GPU_CUDA ? node->why_no_cuda
                                                  : node->why_no_gpu;
    Error why_not;
    Node view = *node;
    view.gpus.items = NULL;
    view.gpus.count = view.gpus.capacity = 0;
    const NodeGpu *gpu;
    for (int index = 0; (gpu = node_gpu(node, api, index)); index++) {
        NodeGpu usable = *gpu;
        usable.info.api = api;
        usable.info.index = index;
        if (api == GPU_OPENCL && gpu->opencl_largest_buffer)
            usable.info.largest_buffer = gpu->opencl_largest_buffer;
        if (!workload->runs_on || workload->runs_on(settings, &usable.info, &why_not))
            LIST_ADD(view.gpus, usable);
        else
            why = why_not.text;
    }
    view.why_no_gpu = why ? text_copy(why) : NULL;
    return view;
}

Node *draft_narrow_gpus(const Node *nodes, int count, const Settings *settings) {
    Node *views = memory_zeroed((size_t)count, sizeof *views);
    for (int i = 0; i < count; i++)
        views[i] = narrow(&nodes[i], settings);
    return views;
}

void draft_free_narrowed(Node *views, int count) {
    for (int i = 0; views && i < count; i++) {
        free(views[i].gpus.items);
        text_set(&views[i].why_no_gpu, NULL);
    }
    free(views);
}
