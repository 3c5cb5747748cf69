#include "unit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "gpu/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PIPE_VARIABLE "CUDA_MPS_PIPE_DIRECTORY"

static char *folder;

static void put(const char *name, const char *text) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    Error error;
    assert_true(file_write(path, text, strlen(text), &error) && chmod(path, 0755) == 0);
}

/* A control program that, as on Tegra, knows no folder but the one that it is given. */
static int make_server(void **state) {
    (void)state;
    folder = text_format("%s/mps-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        return -1;
    put("nvidia-cuda-mps-control",
        "#!/bin/sh\nread -r line\ntest -e \"$" PIPE_VARIABLE "/control\"\n");
    put("control", "");
    return setenv("PATH", folder, 1) || setenv(PIPE_VARIABLE, folder, 1);
}

static int remove_server(void **state) {
    (void)state;
    folder_remove(folder);
    free(folder);
    return 0;
}

static void expect_pipes(bool at_once, const char *pipes) {
    GpuServer mps = {0};
    Error error;
    json_auto_t *environment = json_object();
    assert_true(gpu_arrange_sharing(&mps, at_once, "/scratch", environment, &error));
    assert_true(text_equal(json_get_text(environment, PIPE_VARIABLE), pipes));
    assert_int_equal(mps.control, 0);
    gpu_stop_sharing(&mps);
}

TEST(ranks_are_told_where_the_machines_server_is) {
    assert_int_equal(gpu_driver(GPU_CUDA)->sharing->state(), MPS_RUNNING);
    expect_pipes(true, folder);
}

TEST(ranks_that_take_turns_are_pointed_away_from_it) {
    expect_pipes(false, "/scratch/timeslice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_told_where_the_machines_server_is),
        cmocka_unit_test(ranks_that_take_turns_are_pointed_away_from_it),
    };
    return cmocka_run_group_tests_name("mps", tests, make_server, remove_server);
}
