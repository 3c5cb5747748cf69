#include "node/node.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

enum { MOST_CORES = 1 << 20 }; /* small enough to multiply */

char *cpus_to_text(hwloc_const_bitmap_t cpus) {
    char *list = NULL;
    hwloc_bitmap_list_asprintf(&list, cpus);
    return list;
}

/* hwloc makes room for the largest number, which for -1 or 4294967295 is 512 MiB. It takes a
 * leading 0 for octal, and then finds a -1 in 09-1. */
static bool has_small_numbers(const char *list) {
    enum { MOST_DIGITS = 6 };
    for (int digits = 0; *list; list++) {
        if (!strchr(digits ? "0123456789, \n-" : "0123456789, \n", *list))
            return false;
        digits = *list >= '0' && *list <= '9' ? digits + 1 : 0;
        if (digits > MOST_DIGITS || (digits == 2 && list[-1] == '0'))
            return false;
    }
    return true;
}

hwloc_bitmap_t cpus_from_text(const char *list) {
    hwloc_bitmap_t cpus = list ? hwloc_bitmap_alloc() : hwloc_bitmap_alloc_full();
    if (list && has_small_numbers(list))
        hwloc_bitmap_list_sscanf(cpus, list);
    return cpus;
}

static bool load_cpus(void *cpus, const json_t *json, Error *error) {
    (void)error;
    *(hwloc_bitmap_t *)cpus = cpus_from_text(json_string_value(json));
    return true;
}

static json_t *save_cpus(const void *cpus) {
    AUTO_FREE char *list = cpus_to_text(*(const hwloc_bitmap_t *)cpus);
    return json_text(list);
}

static void release_cpus(void *cpus) {
    hwloc_bitmap_free(*(hwloc_bitmap_t *)cpus);
}

static const Schema cpus_schema = {sizeof(hwloc_bitmap_t), .load = load_cpus, .save = save_cpus,
                                   .release = release_cpus};

static const Field core_fields[] = {{NESTED(Core, cpus, cpus_schema), .required = true},
                                    {FIELD(Core, numa)},
                                    {FIELD(Core, speed)},
                                    {0}};
static const Schema core_schema = {sizeof(Core), .fields = core_fields};

/* `info` is a NodeGpu's first member, so its own lie at the same offsets. */
static const Field gpu_fields[] = {
    {FIELD(GpuInfo, name)},
    {FIELD(GpuInfo, uuid)},
    {FIELD(GpuInfo, pci)},
    {FIELD(GpuInfo, capability), .unset_is_zero = true},
    {FIELD(GpuInfo, multiprocessors), .unset_is_zero = true},
    {FIELD(GpuInfo, threads_per_multiprocessor), .unset_is_zero = true},
    {FIELD(GpuInfo, fp64_slowdown), .unset_is_zero = true},
    {FIELD(GpuInfo, memory), .unset_is_zero = true},
    {FIELD(GpuInfo, integrated)},
    {FIELD(GpuInfo, watchdog)},
    {FIELD(GpuInfo, api), .words = GPU_API_WORDS, .if_unset = LEFT_OUT},
    {FIELD(GpuInfo, lacks_fp64), .if_unset = LEFT_OUT},
    {FIELD(GpuInfo, largest_buffer), .unset_is_zero = true, .if_unset = LEFT_OUT},
    {FIELD(NodeGpu, opencl_index), .if_unset = LEFT_OUT},
    {FIELD(NodeGpu, opencl_largest_buffer), .unset_is_zero = true, .if_unset = LEFT_OUT},
    {NESTED(NodeGpu, near_cpus, cpus_schema), .if_unset = LEFT_OUT},
    {FIELD(NodeGpu, stored)},
    {0},
};
static const Schema gpu_schema = {sizeof(NodeGpu), .fields = gpu_fields};

static const Field board_fields[] = {
    {FIELD(Board, model)},        {FIELD(Board, chip)},
    {FIELD(Board, l4t)},          {FIELD(Board, jetpack)},
    {FIELD(Board, offline_cpus)}, {FIELD(Board, power_mode)},
    {FIELD(Board, faster_mode)},  {FIELD(Board, faster_mode_id)},
    {MAYBE(Board, mode_is_low)},  {FIELD(Board, cpus_off_by_mode)},
    {FIELD(Board, stored)},       {0},
};
const Schema board_schema = {sizeof(Board), .fields = board_fields};

static const Field interface_fields[] = {
    {FIELD(Interface, name), .required = true},
    {FIELD(Interface, address), .required = true},
    {FIELD(Interface, prefix), .required = true, .most = 32},
    {FIELD(Interface, megabits)},
    {FIELD(Interface, carries_login)},
    {0},
};
const Schema interface_schema = {sizeof(Interface), .fields = interface_fields};

static const Field mpi_setting_fields[] = {
    {FIELD(MpiSetting, name), .required = true},
    {FIELD(MpiSetting, value), .required = true},
    {FIELD(MpiSetting, place), .required = true},
    {FIELD(MpiSetting, origin), .words = "environment user system"},
    {0},
};
const Schema mpi_setting_schema = {sizeof(MpiSetting), .fields = mpi_setting_fields};

static const Field versions_fields[] = {
    {FIELD(Versions, clusterrun)}, {FIELD(Versions, mpi)},
    {FIELD(Versions, cuda)},       {FIELD(Versions, hwloc)},
    {FIELD(Versions, kernel)},     {FIELD(Versions, mpirun), .if_unset = LEFT_OUT},
    {FIELD(Versions, stored)},     {0},
};
static const Schema versions_schema = {sizeof(Versions), .fields = versions_fields};

static const Field node_fields[] = {
    {FIELD(Node, host), .required = true},
    {NESTED(Node, board, board_schema)},
    {FIELD(Node, architecture)},
    {FIELD(Node, isa)},
    {LIST_OF(Node, gpus, gpu_schema)},
    {FIELD(Node, mps), .words = "running installed absent"},
    {FIELD(Node, why_no_gpu), .if_unset = LEFT_OUT},
    {MAYBE(Node, gpu_unusable), .if_unset = LEFT_OUT},
    {FIELD(Node, cpu)},
    {FIELD(Node, cpus)},
    {FIELD(Node, cores), .most = MOST_CORES},
    {FIELD(Node, memory_available)},
    {FIELD(Node, memory_not_for_gpu), .if_unset = LEFT_OUT},
    {TEXTS(Node, busy_with), .if_unset = LEFT_OUT},
    {FIELD(Node, mpirun)},
    {FIELD(Node, why_no_mpirun), .if_unset = LEFT_OUT},
    {NESTED(Node, versions, versions_schema)},
    {FIELD(Node, slots), .most = MOST_CORES, .if_unset = LEFT_OUT},
    {LIST_OF(Node, topology, core_schema), .if_unset = LEFT_OUT},
    {FIELD(Node, why_no_cuda), .if_unset = LEFT_OUT},
    {FIELD(Node, why_no_opencl), .if_unset = LEFT_OUT},
    {LIST_OF(Node, interfaces, interface_schema), .if_unset = LEFT_OUT},
    {FIELD(Node, login_by_loopback), .if_unset = LEFT_OUT},
    {LIST_OF(Node, mpi_settings, mpi_setting_schema), .if_unset = LEFT_OUT},
    {FIELD(Node, stored)},
    {0},
};
const Schema node_schema = {sizeof(Node), .fields = node_fields};

/* Loaded, not initialised, so that the fields that it never gets are left out when it is saved. */
static void load_blank(const Schema *schema, void *value, json_t *json) {
    Error unused;
    schema_load(schema, value, json, &unused);
    json_decref(json);
}

Node node_create(const char *host) {
    Node node;
    load_blank(&node_schema, &node,
               json_pack("{ss sn}", NAME_OF(Node, host), "", NAME_OF(Node, cpu)));
    text_set(&node.host, host);
    return node;
}

void node_clear_gpus(Node *node) {
    LIST_FREE(gpu_schema, node->gpus);
    node->gpus.items = memory_zeroed(0, sizeof(NodeGpu));
}

NodeGpu *node_add_described_gpu(Node *node) {
    NodeGpu gpu;
    load_blank(&gpu_schema, &gpu,
               json_pack("{sn sn}", NAME_OF(GpuInfo, name), NAME_OF(GpuInfo, pci)));
    gpu.opencl_index = node->gpus.count;
    LIST_ADD(node->gpus, gpu);
    return &node->gpus.items[node->gpus.count - 1];
}

const NodeGpu *node_gpu(const Node *node, GpuApi api, int index) {
    FOR_EACH (gpu, node->gpus)
        if (api == GPU_OPENCL ? gpu->opencl_index == index
                              : gpu->info.api != GPU_OPENCL && gpu - node->gpus.items == index)
            return gpu;
    return NULL;
}

Node node_copy(const Node *node) {
    Node copy;
    schema_copy(&node_schema, &copy, node);
    return copy;
}

void node_free(Node *node) {
    schema_free(&node_schema, node);
}

Node node_summary(const Node *node) {
    Node brief = *node;
    brief.topology.items = NULL;
    brief.why_no_cuda = brief.why_no_opencl = NULL;
    brief.interfaces.items = NULL;
    brief.login_by_loopback = false;
    brief.mpi_settings.items = NULL;
    return node_copy(&brief);
}

int node_slots(const Node *node) {
    return node->slots > 0 && node->slots < node->cores ? node->slots : node->cores;
}

int node_free_cores(const Node *node) {
    int count = node->cores;
    FOR_EACH (core, node->topology)
        count -= core->holders > 0;
    return count < node_slots(node) ? count : node_slots(node);
}

int node_free_gpus(const Node *node) {
    int count = 0;
    FOR_EACH (gpu, node->gpus)
        count += gpu->holders == 0;
    return count;
}
