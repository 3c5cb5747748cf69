/* Finding and describing devices. */
#include "gpu/opencl/driver.h"

#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, NVIDIA = 0x10de, INTEL = 0x8086 };

/* Intel counts execution units, and about so many do the work of others' multiprocessors. */
enum { INTEL_UNITS_A_MULTIPROCESSOR = 8 };

#define ASK(id, what, answer)                                                                      \
    (cl.GetDeviceInfo(id, what, sizeof(answer), &(answer), NULL) == CL_SUCCESS)

static uint32_t small_number(ClDevice id, unsigned what) {
    uint32_t number;
    return ASK(id, what, number) ? number : 0;
}

static uint64_t large_number(ClDevice id, unsigned what) {
    uint64_t number;
    return ASK(id, what, number) ? number : 0;
}

static char *text_of(ClDevice id, unsigned what) {
    size_t size = 0;
    cl.GetDeviceInfo(id, what, 0, NULL, &size);
    char *text = memory_zeroed(size + 1, 1);
    cl.GetDeviceInfo(id, what, size, text, NULL);
    return text;
}

/* Only the newest drivers have the common extension for this. */
static void find_pci_address(ClDevice id, const char *extensions, GpuInfo *info) {
    struct {
        uint32_t domain, bus, device, function;
    } pci = {0};
    struct {
        uint32_t type;
        uint8_t unused[17], bus, device, function;
    } amd;
    if (strstr(extensions, "cl_khr_pci_bus_info")) {
        (void)ASK(id, CL_DEVICE_PCI_BUS_INFO_KHR, pci);
    } else if (strstr(extensions, "cl_amd_device_attribute_query") &&
               ASK(id, CL_DEVICE_TOPOLOGY_AMD, amd)) {
        pci.bus = amd.bus, pci.device = amd.device, pci.function = amd.function;
    } else if (strstr(extensions, "cl_nv_device_attribute_query")) {
        pci.domain = small_number(id, CL_DEVICE_PCI_DOMAIN_ID_NV);
        pci.bus = small_number(id, CL_DEVICE_PCI_BUS_ID_NV);
        pci.device = small_number(id, CL_DEVICE_PCI_SLOT_ID_NV) >> 3;
    }
    if (pci.domain || pci.bus || pci.device)
        snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.device,
                 pci.function);
}

static GpuInfo describe(ClDevice id) {
    AUTO_FREE char *extensions = text_of(id, CL_DEVICE_EXTENSIONS);
    AUTO_FREE char *name = text_of(id, CL_DEVICE_NAME);
    /* AMD's own name for a device is its architecture's, such as gfx1101. */
    AUTO_FREE char *board = strstr(extensions, "cl_amd_device_attribute_query")
                                ? text_of(id, CL_DEVICE_BOARD_NAME_AMD)
                                : NULL;
    const uint32_t vendor = small_number(id, CL_DEVICE_VENDOR_ID);
    const bool is_gpu = large_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    const int units = (int)small_number(id, CL_DEVICE_MAX_COMPUTE_UNITS) /
                      (is_gpu && vendor == INTEL ? INTEL_UNITS_A_MULTIPROCESSOR : 1);
    GpuInfo info = {
        .api = GPU_OPENCL,
        .multiprocessors = units > 1 ? units : 1,
        .lacks_fp64 = !strstr(extensions, "cl_khr_fp64"),
        .memory = large_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .largest_buffer = large_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .integrated = small_number(id, CL_DEVICE_HOST_UNIFIED_MEMORY),
        /* Linux's own drivers all reset a GPU that seems stuck. */
        .watchdog = vendor != NVIDIA || small_number(id, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV),
    };
    snprintf(info.name, sizeof info.name, "%s", text_trim(board && *board ? board : name));
    find_pci_address(id, extensions, &info);
    /* Other vendors' differ between their drivers, so their devices go by the PCI address. */
    unsigned char uuid[16];
    if (vendor == NVIDIA && strstr(extensions, "cl_khr_device_uuid") &&
        ASK(id, CL_DEVICE_UUID_KHR, uuid))
        gpu_set_uuid(&info, uuid);
    return info;
}

static bool is_usable(ClDevice id, const GpuInfo *info, Error *why_not) {
    AUTO_FREE char *language = text_of(id, CL_DEVICE_OPENCL_C_VERSION);
    if (!(large_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) &&
        !text_equal(getenv("CLUSTERRUN_OPENCL_DEVICES"), "all"))
        return false;
    if (!small_number(id, CL_DEVICE_AVAILABLE) || !small_number(id, CL_DEVICE_COMPILER_AVAILABLE))
        return fail(why_not, "OpenCL's driver for the %s cannot compile for it, or run on it",
                    info->name);
    return strverscmp(language, "OpenCL C 1.2") >= 0 ||
           fail(why_not,
                "the driver for the %s has %s, but 1.2 is needed; install its maker's, or turn on "
                "Mesa's newer one with RUSTICL_ENABLE",
                info->name, text_trim(language));
}

/* Every OpenCL object starts with its driver's table of functions. */
static const char *library_of(ClPlatform platform) {
    enum { GET_PLATFORM_INFO = 1 };
    Dl_info place;
    return dladdr((*(void ***)platform)[GET_PLATFORM_INFO], &place) ? place.dli_fname : "";
}

static bool is_mesa(ClPlatform platform) {
    char vendor[128] = "";
    cl.GetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL);
    return text_starts_with(vendor, "Mesa");
}

typedef struct {
    OpenclDevice *devices;
    int count;
    json_t *ordinals; /* library -> its devices so far */
} Search;

static bool is_known(const Search *search, const OpenclDevice *device) {
    for (const OpenclDevice *known = search->devices; known < search->devices + search->count;
         known++)
        if (known->platform != device->platform && *device->info.pci &&
            text_equal(known->info.pci, device->info.pci))
            return true;
    return false;
}

static void add_devices(Search *search, ClPlatform platform, Error *why_none) {
    ClDevice ids[GPU_MOST_DEVICES];
    unsigned count = 0;
    if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU, LENGTH(ids), ids,
                        &count) != CL_SUCCESS)
        return;
    for (unsigned i = 0; i < count && i < LENGTH(ids) && search->count < GPU_MOST_DEVICES; i++) {
        OpenclDevice device = {.info = describe(ids[i]),
                               .platform = platform,
                               .id = ids[i],
                               .library = library_of(platform)};
        device.info.index = search->count;
        device.ordinal = (int)json_get_count(search->ordinals, device.library);
        json_object_set_new(search->ordinals, device.library, json_integer(device.ordinal + 1));
        if (is_usable(ids[i], &device.info, why_none) && !is_known(search, &device))
            search->devices[search->count++] = device;
    }
}

int opencl_find(OpenclDevice devices[GPU_MOST_DEVICES], Error *why_none) {
    ClPlatform platforms[MOST_PLATFORMS];
    unsigned count = 0;
    if (!opencl_load(why_none))
        return 0;
    if (cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    error_set(why_none, OPENCL_NO_DRIVER "%s", count ? "shows a GPU" : "is installed");
    json_auto_t *ordinals = json_object();
    Search search = {devices, 0, ordinals};
    /* Of two drivers for one device, its maker's is the more likely to have FP64. */
    for (int mesa = 0; mesa < 2; mesa++)
        for (unsigned i = 0; i < count && i < MOST_PLATFORMS; i++)
            if (is_mesa(platforms[i]) == mesa)
                add_devices(&search, platforms[i], why_none);
    return search.count;
}

bool opencl_find_one(int index, OpenclDevice *device, Error *error) {
    OpenclDevice devices[GPU_MOST_DEVICES];
    const int count = opencl_find(devices, error);
    if (index < count)
        *device = devices[index];
    else if (count > 0)
        error_set(error, "OpenCL shows only %d", count);
    return index < count || fail_within(error, "cannot open GPU %d", index);
}
