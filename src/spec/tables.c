#include "spec/tables.h"

enum { MOST_RANKS = 65536, MOST_THREADS = 4096, YEAR = 365 * 24 * 3600 };

const Key common_keys[] = {
    {KEY(Settings, workload), .type = KEY_CHOICE, .help = "what to compute; the only required key"},
    {KEY(Settings, name), .type = KEY_TEXT, .never_swept = true,
     .help = "a label; by default the file's name"},
    {KEY(Settings, device), .type = KEY_CHOICE, .words = DEVICE_WORDS, .fallback = "auto",
     .help = "auto is the GPU if every node has a usable one; gpu never falls back; hybrid adds "
             "CPU ranks on the other cores"},
    {KEY(Settings, api), .type = KEY_CHOICE, .words = GPU_API_WORDS, .fallback = "auto",
     .formerly = "auto", .gpu_only = true,
     .help = "how GPUs are driven; under auto, a node with CUDA GPUs uses only those"},
    {KEY(Settings, nodes), .type = KEY_COUNT, .least = 1, .most = 4096,
     .words = "auto all doubling", .fallback = "auto",
     .help = "auto is the fewest that hold the ranks; doubling sweeps 1, 2, 4, ... all"},
    {KEY(Settings, ranks), .type = KEY_COUNT, .least = 1, .most = MOST_RANKS,
     .words = "all doubling", .fallback = "all", .exclusive_group = "rank count",
     .help = "MPI ranks in total; all is one for each GPU or, on the CPU, cores / threads"},
    {KEY(Settings, ranks_per_node), .type = KEY_COUNT, .least = 1, .most = MOST_THREADS,
     .exclusive_group = "rank count", .help = "instead of ranks"},
    {KEY(Settings, ranks_per_gpu), .type = KEY_COUNT, .least = 1, .most = 1024, .gpu_only = true,
     .exclusive_group = "rank count", .help = "instead of ranks; more than 1 shares each GPU"},
    {KEY(Settings, threads), .type = KEY_COUNT, .least = 1, .most = MOST_THREADS,
     .words = "all doubling", .fallback = "1",
     .help = "cores and threads for each rank; swept with ranks unset, there is one rank a node"},
    {KEY(Settings, streams), .type = KEY_COUNT, .least = 1, .most = GPU_MOST_STREAMS,
     .fallback = "2", .gpu_only = true, .help = "streams, or OpenCL queues, for each rank"},
    {KEY(Settings, sharing), .type = KEY_CHOICE, .words = SHARING_WORDS, .fallback = "auto",
     .gpu_only = true, .help = "how ranks share a GPU; auto is MPS where it is installed"},
    {KEY(Settings, bind), .type = KEY_CHOICE, .words = "cores none", .fallback = "cores",
     .help = "whether each rank is held to its cores"},
    {KEY(Settings, oversubscribe), .type = KEY_FLAG, .fallback = "false",
     .help = "allow more threads than cores"},
    {KEY(Settings, balance), .type = KEY_CHOICE, .words = "auto even measured", .fallback = "auto",
     .help = "measured sizes the shares by each rank's speed; auto does so where hardware differs"},
    {KEY(Settings, repeat), .type = KEY_COUNT, .least = 1, .most = 10000, .fallback = "1",
     .help = "timed repeats"},
    {KEY(Settings, warmup), .type = KEY_COUNT, .least = 0, .most = 10000, .fallback = "0",
     .help = "untimed repeats before them; kernels are always loaded before timing"},
    {KEY(Settings, scaling), .type = KEY_CHOICE, .words = "strong weak", .fallback = "strong",
     .help = "weak: the stated size is for one rank, and the work for each rank stays the same"},
    {KEY(Settings, timeout), .type = KEY_DURATION, .least = 1e-3, .most = YEAR, .words = "none",
     .fallback = "none", .help = "ends a run that takes longer, start-up and check included"},
    {KEY(Settings, memory_check), .type = KEY_FLAG, .fallback = "true", .formerly = "true",
     .help = "with false, a job that seems too large gets a warning and runs"},
    {KEY(Settings, busy), .type = KEY_CHOICE, .words = "share wait refuse", .fallback = "share",
     .formerly = "share", .never_swept = true,
     .help = "what to do when other clusterrun jobs leave too few cores or GPUs free"},
    {0},
};

const Key job_keys[] = {
    {.name = "cases",
     .type = KEY_LIST,
     .help = "maps, each laid over the other keys: for runs that are not a full cross product"},
    {.name = "folder",
     .type = KEY_TEXT,
     .never_swept = true,
     .help = "where the job file's paths start; by default the folder that it is in"},
    {.name = "cluster",
     .type = KEY_TEXT,
     .never_swept = true,
     .help = "the cluster file or Open MPI hostfile to run on"},
    {.name = "slurm",
     .type = KEY_SECTION,
     .fields = slurm_keys,
     .help = "Slurm settings, laid over the cluster file's"},
    {0},
};

const Key *common_key_find(const char *name) {
    const Key *key = key_find(common_keys, name);
    return key ? key : key_find(job_keys, name);
}

const Key cluster_keys[] = {
    {.name = "nodes",
     .type = KEY_LIST,
     .help = "host names, addresses or ranges: \"jetson-[1-4]\"; HOST:N uses N cores"},
    {.name = "user", .type = KEY_TEXT, .help = "the account on the nodes; by default ssh's choice"},
    {.name = "network",
     .type = KEY_TEXT,
     .help = "the subnet for MPI, such as 192.168.1.0/24; by default found by probing"},
    {.name = "ssh_options", .type = KEY_LIST, .help = "further words for ssh"},
    {.name = "mpirun_options", .type = KEY_LIST, .help = "further words for mpirun"},
    {.name = "slurm",
     .type = KEY_SECTION,
     .fields = slurm_keys,
     .help = "with this section, jobs go through Slurm"},
    {0},
};

const Key slurm_keys[] = {
    {KEY(SlurmSettings, partition), .type = KEY_TEXT, .never_swept = true,
     .help = "by default Slurm's"},
    {KEY(SlurmSettings, time), .type = KEY_DURATION, .least = 1, .most = YEAR, .needs_unit = true,
     .help = "the limit for the whole job; by default the partition's"},
    {KEY(SlurmSettings, account), .type = KEY_TEXT, .never_swept = true,
     .help = "the account to charge"},
    {KEY(SlurmSettings, gres), .type = KEY_TEXT, .never_swept = true,
     .help = "for each node, such as gpu:1 or shard:2"},
    {KEY(SlurmSettings, exclusive), .type = KEY_FLAG, .fallback = "true",
     .help = "keep other jobs off the nodes"},
    {KEY(SlurmSettings, options), .type = KEY_LIST, .help = "further words for sbatch"},
    {0},
};
