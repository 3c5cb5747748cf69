/* What is said of GPUs and drivers that this machine does not have. */
#include "unit.h"

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>
#include <string.h>

static int driver_version, capability;

static cudaError_t fake_version(int *version) {
    *version = driver_version;
    return cudaSuccess;
}

static cudaError_t fake_count(int *count) {
    *count = 1;
    return driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver : cudaSuccess;
}

static cudaError_t fake_properties(struct cudaDeviceProp *device, int index) {
    (void)index;
    *device =
        (struct cudaDeviceProp){.name = "Chip", .major = capability / 10, .minor = capability % 10};
    return cudaSuccess;
}

#undef cudaGetDeviceProperties
#define cudaGetDeviceProperties fake_properties
#define cudaDriverGetVersion fake_version
#define cudaGetDeviceCount fake_count
#include "gpu/cuda/device.c" /* NOLINT(bugprone-suspicious-include): with the three calls replaced */

static void expect(int driver, int chip, const char *refusal) {
    GpuInfo devices[GPU_MOST_DEVICES];
    Error why_none = {""};
    driver_version = driver, capability = chip;
    assert_int_equal(cuda_list(devices, &why_none), refusal ? 0 : 1);
    if (refusal && !strstr(why_none.text, refusal))
        fail_msg("'%s' lacks '%s'", why_none.text, refusal);
}

TEST(an_unusable_gpu_is_explained) {
    expect(CUDART_VERSION, CUDA_OLDEST_ARCH, NULL);
    expect(0, CUDA_OLDEST_ARCH, "no NVIDIA driver");
    expect(10000, CUDA_OLDEST_ARCH, "driver is for CUDA 10.0, but this build needs");
    expect(CUDART_VERSION, 32, "no code for the Chip (sm_32); build it with make CUDA_ARCH=32");
}
#else
TEST(an_unusable_gpu_is_explained) {
    skip_because("built without CUDA");
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unusable_gpu_is_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
