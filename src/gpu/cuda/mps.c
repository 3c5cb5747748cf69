/* NVIDIA's Multi-Process Service, under which ranks use one GPU at the same time. */
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "gpu/cuda/driver.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define CONTROL "nvidia-cuda-mps-control"
#define PIPE_VARIABLE "CUDA_MPS_PIPE_DIRECTORY"

static char *ask(const json_t *environment, const char *command, double seconds, Error *error) {
    json_auto_t *argv = json_pack("[s]", CONTROL);
    return process_output(argv, environment, command, seconds, error);
}

static bool answers(const char *pipes, const json_t *environment) {
    Error unused;
    AUTO_FREE char *socket = text_format("%s/control", pipes);
    AUTO_FREE char *servers =
        access(socket, F_OK) == 0 ? ask(environment, "get_server_list\n", 3, &unused) : NULL;
    return servers != NULL;
}

/* Of the machine's own server. On Tegra this default is not built in, so it is always passed on. */
static const char *machine_pipes(void) {
    const char *pipes = getenv(PIPE_VARIABLE);
    return pipes && *pipes ? pipes : "/tmp/nvidia-mps";
}

static MpsState mps_state(void) {
    AUTO_FREE char *program = path_search(CONTROL);
    json_auto_t *environment = json_object();
    json_set_text(environment, PIPE_VARIABLE, machine_pipes());
    return !program                                ? MPS_ABSENT
           : answers(machine_pipes(), environment) ? MPS_RUNNING
                                                   : MPS_INSTALLED;
}

static bool start(GpuServer *mps, const char *pipes, Error *error) {
    json_auto_t *argv = json_pack("[ss]", CONTROL, "-f");
    mps->environment = json_pack("{ss ss}", PIPE_VARIABLE, pipes, "CUDA_MPS_LOG_DIRECTORY", pipes);
    pid_t pid = process_spawn(
        &(Spawn){.argv = argv, .environment = mps->environment, .signal_when_we_die = SIGTERM},
        error);
    if (pid < 0)
        return false;
    mps->control = pid;
    for (double end = clock_now() + 10; clock_now() < end;) {
        if (answers(pipes, mps->environment))
            return true;
        if (process_wait(pid, 0.005) >= 0) {
            mps->control = 0;
            break;
        }
    }
    return fail(error, CONTROL " does not start");
}

static bool mps_arrange(GpuServer *mps, bool at_once, const char *scratch, json_t *rank_environment,
                        Error *error) {
    if (at_once && mps_state() == MPS_RUNNING) {
        json_set_text(rank_environment, PIPE_VARIABLE, machine_pipes());
        return true;
    }
    /* Pointed at a folder with no server, CUDA bypasses the machine's. */
    AUTO_FREE char *pipes = text_format("%s/%s", scratch, at_once ? "mps" : "timeslice");
    json_set_text(rank_environment, PIPE_VARIABLE, pipes);
    if (!at_once)
        return true;
    /* The server inherits our CUDA_VISIBLE_DEVICES, and its clients count from 0 within that. */
    json_object_set_new(rank_environment, "CUDA_VISIBLE_DEVICES", json_null());
    return folder_make(pipes, error) && start(mps, pipes, error);
}

/* Asks the private server, if any, to quit, and waits briefly for it. */
static void mps_stop(GpuServer *mps) {
    if (mps->control > 0) {
        Error unused;
        free(ask(mps->environment, "quit\n", 1.5, &unused));
        process_wait(mps->control, 0.5);
    }
    json_decref(mps->environment);
    *mps = (GpuServer){0};
}

const GpuSharing cuda_mps = {.state = mps_state, .arrange = mps_arrange, .stop = mps_stop};
