#include "node/topology.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLUGINS_VARIABLE "HWLOC_PLUGINS_PATH"
#define NO_PLUGINS "/dev/null"

enum { NVIDIA = 0x10de, PCI_DISPLAY_CLASS = 0x03, MOST_DESCRIBED_CPUS = 4096 };

/* The differences between hwloc's versions are these four functions. */

static void keep_pci_devices(hwloc_topology_t topology) {
#if HWLOC_API_VERSION >= 0x20000
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
#else
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IO_DEVICES);
#endif
}

static bool is_cache(hwloc_obj_t object) {
#if HWLOC_API_VERSION >= 0x20000
    return hwloc_obj_type_is_dcache(object->type);
#else
    return object->type == HWLOC_OBJ_CACHE;
#endif
}

/* -1 where hwloc cannot rank the kinds of core. */
static int kind_efficiency(hwloc_topology_t topology, hwloc_const_bitmap_t cpus) {
    int efficiency = -1;
#if HWLOC_API_VERSION >= 0x20400
    int kind = hwloc_cpukinds_get_by_cpuset(topology, cpus, 0);
    if (kind >= 0)
        hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, &efficiency, NULL, NULL, 0);
#else
    (void)topology, (void)cpus;
#endif
    return efficiency;
}

const char *topology_hwloc_version(void) {
#ifdef HWLOC_VERSION
    return HWLOC_VERSION;
#else
    return HWLOC_API_VERSION >= 0x20000 ? "2.0" : "1.11";
#endif
}

static int top_kilohertz(int cpu) {
    AUTO_FREE char *path =
        text_format("/sys/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq", cpu);
    const double kilohertz = file_read_number(path);
    return isnan(kilohertz) ? 0 : (int)kilohertz;
}

static int numa_of(hwloc_topology_t topology, hwloc_const_bitmap_t cpus) {
    hwloc_obj_t numa = NULL;
    while ((numa = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa)))
        if (hwloc_bitmap_intersects(numa->cpuset, cpus))
            return (int)numa->logical_index;
    return 0;
}

static bool describe_cores(hwloc_topology_t topology, hwloc_const_bitmap_t allowed, Node *node,
                           Error *error) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), all = hwloc_bitmap_alloc();
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));) {
        hwloc_bitmap_and(cpus, core->cpuset, hwloc_topology_get_allowed_cpuset(topology));
        hwloc_bitmap_and(cpus, cpus, allowed);
        if (hwloc_bitmap_iszero(cpus))
            continue;
        hwloc_bitmap_or(all, all, cpus);
        int speed = kind_efficiency(topology, cpus);
        if (speed < 0 && hwloc_topology_is_thissystem(topology))
            speed = top_kilohertz(hwloc_bitmap_first(cpus));
        LIST_ADD(node->topology, (Core){.cpus = hwloc_bitmap_dup(cpus),
                                        .numa = numa_of(topology, cpus),
                                        .speed = speed});
    }
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    text_set(&node->cpu, package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL);
    node->cpus = cpus_to_text(all);
    node->cores = node->topology.count;
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(all);
    return node->cores > 0 || fail(error, "hwloc finds no core that we may use");
}

static hwloc_bitmap_t cpus_near(hwloc_topology_t topology, hwloc_obj_t device) {
    return hwloc_bitmap_dup(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
}

void topology_skip_extras(json_t *environment) {
    if (!getenv(PLUGINS_VARIABLE))
        json_set_text(environment, PLUGINS_VARIABLE, NO_PLUGINS);
    if (!getenv("HWLOC_COMPONENTS"))
        json_set_text(environment, "HWLOC_COMPONENTS", "-x86,-linuxio");
}

static void init_without_plugins(hwloc_topology_t *topology) {
    bool is_users = getenv(PLUGINS_VARIABLE);
    setenv(PLUGINS_VARIABLE, NO_PLUGINS, false);
    hwloc_topology_init(topology);
    if (!is_users)
        unsetenv(PLUGINS_VARIABLE);
}

static bool has_several_numa_nodes(void) {
    Error unused;
    AUTO_FREE char *online = file_read("/sys/devices/system/node/online", 4096, NULL, &unused);
    return online && strpbrk(online, ",-");
}

bool topology_of_this_machine(Node *node, Error *error) {
    hwloc_topology_t topology;
    init_without_plugins(&topology);
    /* Scanning the PCI bus is slow, and says nothing on a machine with one NUMA node. */
    bool any_on_pci = false;
    FOR_EACH (gpu, node->gpus)
        any_on_pci = any_on_pci || *gpu->info.pci;
    if (any_on_pci && has_several_numa_nodes())
        keep_pci_devices(topology);
    AUTO_FREE char *binding = topology_binding();
    hwloc_bitmap_t allowed = cpus_from_text(binding);
    bool ok = hwloc_topology_load(topology) == 0
                  ? describe_cores(topology, allowed, node, error)
                  : fail(error, "hwloc cannot read this machine: %s", strerror(errno));
    FOR_EACH (gpu, node->gpus) {
        const char *pci = gpu->info.pci;
        hwloc_obj_t device = ok && *pci ? hwloc_get_pcidev_by_busidstring(topology, pci) : NULL;
        if (device)
            gpu->near_cpus = cpus_near(topology, device);
    }
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
    return ok;
}

static double outermost_cache_bytes(hwloc_obj_t object) {
    if (is_cache(object))
        return (double)object->attr->cache.size;
    double bytes = 0;
    for (unsigned i = 0; i < object->arity; i++)
        bytes += outermost_cache_bytes(object->children[i]);
    return bytes;
}

double topology_cache_bytes(void) {
    hwloc_topology_t topology;
    init_without_plugins(&topology);
    const double bytes = hwloc_topology_load(topology) == 0
                             ? outermost_cache_bytes(hwloc_get_root_obj(topology))
                             : 0;
    hwloc_topology_destroy(topology);
    return bytes;
}

static NodeGpu *describe_gpu(hwloc_topology_t topology, hwloc_obj_t device, Node *node) {
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    NodeGpu *gpu = node_add_described_gpu(node);
    const char *name = hwloc_obj_get_info_by_name(device, "PCIDevice");
    snprintf(gpu->info.name, sizeof gpu->info.name, "%s", name ? name : "");
    snprintf(gpu->info.pci, sizeof gpu->info.pci, "%04x:%02x:%02x.%x", pci->domain, pci->bus,
             pci->dev, pci->func);
    gpu->near_cpus = cpus_near(topology, device);
    return gpu;
}

/* Other makers' GPUs count where lstopo found an OpenCL driver for them. */
static void describe_gpus(hwloc_topology_t topology, Node *node) {
    node_clear_gpus(node);
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));)
        if (device->attr->pcidev.vendor_id == NVIDIA &&
            device->attr->pcidev.class_id >> 8 == PCI_DISPLAY_CLASS)
            describe_gpu(topology, device, node);
    for (hwloc_obj_t driver = NULL; (driver = hwloc_get_next_osdev(topology, driver));) {
        hwloc_obj_t device = driver->parent;
        if (driver->name && text_starts_with(driver->name, "opencl") &&
            device->type == HWLOC_OBJ_PCI_DEVICE && device->attr->pcidev.vendor_id != NVIDIA)
            describe_gpu(topology, device, node)->info.api = GPU_OPENCL;
    }
}

/* The product of the counts in "pack:2 core:8 pu:2", which hwloc would go and build. */
static double synthetic_cpus(const char *description) {
    double cpus = 1;
    for (const char *c = description; *c; c++) {
        const char *closing = *c == '(' ? strchr(c, ')') : NULL;
        if (closing)
            c = closing;
        else if (*c >= '0' && *c <= '9' && (c == description || c[-1] == ':' || c[-1] == ' '))
            cpus *= strtod(c, NULL);
    }
    return cpus;
}

bool topology_from_description(const char *description, Node *node, Error *error) {
    bool is_file = access(description, F_OK) == 0;
    if (!is_file && synthetic_cpus(description) > MOST_DESCRIBED_CPUS)
        return fail(error, "'%s' is past the limit of %d CPUs", description, MOST_DESCRIBED_CPUS);
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    keep_pci_devices(topology);
    bool ok = (is_file ? hwloc_topology_set_xml(topology, description)
                       : hwloc_topology_set_synthetic(topology, description)) == 0 &&
              hwloc_topology_load(topology) == 0;
    if (ok) {
        describe_gpus(topology, node);
        ok = describe_cores(topology, hwloc_topology_get_allowed_cpuset(topology), node, error);
    } else if (is_file) {
        error_set(error, "%s is not XML that hwloc %s can read; make it with 'lstopo FILE.xml'",
                  description, topology_hwloc_version());
    } else {
        error_set(error,
                  "'%s' is neither a file nor a synthetic topology such as 'pack:2 core:4 pu:1'",
                  description);
    }
    hwloc_topology_destroy(topology);
    return ok;
}
