#include "workloads/command/torch.h"

#include "base/memory.h"
#include "base/text.h"

static void set_number(json_t *environment, const char *name, int number) {
    json_object_set_new(environment, name, json_sprintf("%d", number));
}

/* Scripts use cuda:$LOCAL_RANK, so each rank sees the GPUs of all the node's ranks, in their order.
 * CUDA refuses a list that has a GPU twice, so ranks that share one share a LOCAL_RANK too. */
static int show_local_gpus(const Surroundings *around, json_t *environment) {
    AUTO_FREE char *visible = NULL;
    bool is_listed[GPU_MOST_DEVICES] = {false};
    int listed = 0, own = 0;
    for (int i = 0; i < around->local_ranks; i++) {
        int gpu = around->local_gpus[i];
        if (gpu == NONE || is_listed[gpu])
            continue;
        json_auto_t *name = gpu_narrow_variable("CUDA_VISIBLE_DEVICES", ",", gpu);
        text_append(&visible, "%s%s", listed ? "," : "", json_string_value(name));
        own = gpu == around->local_gpus[around->local_rank] ? listed : own;
        is_listed[gpu] = true;
        listed++;
    }
    json_set_text(environment, "CUDA_VISIBLE_DEVICES", visible);
    return own;
}

static int local_rank(const Task *task, json_t *environment) {
    const Surroundings *around = task->surroundings;
    if (around->local_gpus[around->local_rank] == NONE)
        return around->local_rank;
    return task->settings->api == GPU_OPENCL ? 0 : show_local_gpus(around, environment);
}

void torch_add_variables(const Task *task, json_t *environment) {
    const Surroundings *around = task->surroundings;
    set_number(environment, "RANK", task->rank);
    set_number(environment, "WORLD_SIZE", task->ranks);
    set_number(environment, "LOCAL_RANK", local_rank(task, environment));
    set_number(environment, "LOCAL_WORLD_SIZE", around->local_ranks);
    set_number(environment, "GROUP_RANK", around->peers.node);
    set_number(environment, "GROUP_WORLD_SIZE", task->settings->nodes);
    set_number(environment, "ROLE_RANK", task->rank);
    set_number(environment, "ROLE_WORLD_SIZE", task->ranks);
    json_set_text(environment, "MASTER_ADDR", around->peers.master);
    set_number(environment, "MASTER_PORT", around->peers.port);
    json_set_text(environment, "TORCHELASTIC_RUN_ID", "none");
    set_number(environment, "TORCHELASTIC_RESTART_COUNT", 0);
    set_number(environment, "TORCHELASTIC_MAX_RESTARTS", 0);
    /* Left alone, they take the address of the node's own name, which on Ubuntu is loopback. */
    json_set_text(environment, "GLOO_SOCKET_IFNAME", around->peers.interface);
    json_set_text(environment, "NCCL_SOCKET_IFNAME", around->peers.interface);
    json_set_text(environment, "TP_SOCKET_IFNAME", around->peers.interface);
}
