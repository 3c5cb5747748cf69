/* What the device nodes say about a GPU that its driver cannot use. */
#include "node/board.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What CUDA opens. No machine has them all. */
static const struct {
    const char *pattern;
    bool is_gpu;      /* its presence shows an NVIDIA GPU */
    bool only_jetson; /* elsewhere it belongs to other drivers */
} nodes[] = {
    {"/dev/nvmap", .is_gpu = false},
    {"/dev/nvhost-ctrl", .is_gpu = false},
    {"/dev/nvhost-ctrl-gpu", .is_gpu = true},
    {"/dev/nvhost-gpu", .is_gpu = true},
    {"/dev/nvhost-as-gpu", .is_gpu = true},
    {"/dev/nvgpu/igpu0/ctrl", .is_gpu = true},
    {"/dev/nvidiactl", .is_gpu = false},
    {"/dev/nvidia[0-9]*", .is_gpu = true},
    {"/dev/dri/renderD*", .only_jetson = true},
};

static bool is_jetson(void) {
    Board board = board_describe();
    bool found = board.model;
    schema_free(&board_schema, &board);
    return found;
}

static bool has_gpu_node(void) {
    bool any = false;
    for (size_t i = 0; i < LENGTH(nodes); i++) {
        glob_t found = sysroot_glob(nodes[i].pattern);
        any |= nodes[i].is_gpu && found.gl_pathc > 0;
        globfree(&found);
    }
    return any;
}

bool board_has_gpu(void) {
    return has_gpu_node() || is_jetson();
}

typedef struct {
    char *path;    /* the first node that is refused */
    bool withheld; /* by a cgroup, whatever the node's permissions say */
    char *groups;  /* whose members may open the refused nodes: "video,render" */
} Refusal;

static void add_group(char **groups, const char *name) {
    AUTO_FREE char *list = text_format(",%s,", *groups ? *groups : "");
    AUTO_FREE char *item = text_format(",%s,", name);
    if (!strstr(list, item))
        text_append(groups, "%s%s", *groups ? "," : "", name);
}

static void try_node(const char *path, Refusal *refusal) {
    AUTO_FREE char *real = sysroot_path(path);
    struct stat status;
    if (stat(real, &status) != 0 || access(real, R_OK | W_OK) == 0)
        return;
    refusal->withheld |= errno == EPERM;
    if (!refusal->path)
        refusal->path = text_copy(path);
    const struct group *group = getgrgid(status.st_gid);
    if (group && status.st_gid != 0 && (status.st_mode & S_IWGRP))
        add_group(&refusal->groups, group->gr_name);
}

static char *remedy_for(const Refusal *refusal, const char *user) {
    if (refusal->withheld)
        return text_copy("the job or container was given no GPU, so ask for one (with Slurm, "
                         "--gres=gpu:1)");
    if (!refusal->groups)
        return text_copy("have root give it to group video with mode 660, and join that group");
    return text_format(
        "run 'sudo usermod -aG %s %s' and log in again%s", refusal->groups, user,
        getenv("SLURM_JOB_ID") ? ", and set LaunchParameters=disable_send_gids in slurm.conf" : "");
}

static void try_nodes(const char *pattern, Refusal *refusal) {
    glob_t found = sysroot_glob(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        try_node(found.gl_pathv[i], refusal);
    globfree(&found);
}

/* Frees the refusal. NULL if there was none. */
static char *explain(Refusal refusal) {
    if (!refusal.path)
        return NULL;
    const struct passwd *account = getpwuid(getuid());
    const char *user = account ? account->pw_name : "$USER";
    AUTO_FREE char *remedy = remedy_for(&refusal, user);
    char *explanation = text_format("user %s may not open %s; %s", user, refusal.path, remedy);
    free(refusal.path);
    free(refusal.groups);
    return explanation;
}

/* NULL when every node opens. */
static char *explain_refusal(bool jetson) {
    Refusal refusal = {0};
    for (size_t i = 0; i < LENGTH(nodes); i++)
        if (jetson || !nodes[i].only_jetson)
            try_nodes(nodes[i].pattern, &refusal);
    return explain(refusal);
}

void board_explain_gpu(Error *why_none) {
    const Error said = *why_none;
    bool jetson = is_jetson();
    AUTO_FREE char *refusal = explain_refusal(jetson);
    /* CUDA's own message stays, since mending one fault can leave another. */
    if (refusal)
        error_set(why_none, "%s (also: %s)", refusal, said.text);
    else if (jetson && !has_gpu_node())
        error_set(why_none,
                  "this Jetson's GPU has no device node in /dev; start a container with "
                  "--runtime nvidia or, outside one, see whether 'sudo dmesg' shows the GPU's "
                  "driver failing (also: %s)",
                  said.text);
    else if (jetson && (strstr(said.text, "driver") || strstr(said.text, "toolkit")))
        error_set(why_none,
                  "%s; on a Jetson, 'sudo apt install nvidia-jetpack' gives a driver and a toolkit "
                  "that match",
                  said.text);
}

typedef struct {
    const char *kernel_drivers[3]; /* as a device's uevent names them */
    const char *title;
    const char *own_node; /* that its maker's driver opens */
    const char *remedy;
} Maker;

static const Maker makers[] = {
    {{"amdgpu"},
     "an AMD GPU",
     "/dev/kfd",
     "install ROCm's OpenCL runtime or, for Mesa's, 'sudo apt install mesa-opencl-icd' and set "
     "RUSTICL_ENABLE=radeonsi"},
    {{"i915", "xe"},
     "an Intel GPU",
     NULL,
     "install its driver with 'sudo apt install intel-opencl-icd'"},
    {{"panfrost", "panthor", "mali"},
     "a Mali GPU",
     "/dev/mali0",
     "install the board maker's libmali or, for Mesa's driver, 'sudo apt install mesa-opencl-icd' "
     "and set RUSTICL_ENABLE=panfrost"},
};

static const Maker *maker_of(const char *uevent_path) {
    AUTO_FREE char *uevent = sysroot_read(uevent_path);
    for (char *rest = uevent, *line; (line = strsep(&rest, "\n"));)
        for (const Maker *maker = makers; maker < makers + LENGTH(makers); maker++)
            for (size_t i = 0; i < LENGTH(maker->kernel_drivers); i++)
                if (text_starts_with(line, "DRIVER=") &&
                    text_equal(maker->kernel_drivers[i], line + strlen("DRIVER=")))
                    return maker;
    return NULL;
}

/* Each item of `pattern` is a folder that is named as its device's node in `node_folder` is. */
static const Maker *try_devices(const char *pattern, const char *node_folder, Refusal *refusal) {
    const Maker *first = NULL;
    glob_t found = sysroot_glob(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *uevent = text_format("%s/device/uevent", found.gl_pathv[i]);
        AUTO_FREE char *node = text_format("%s/%s", node_folder, path_name(found.gl_pathv[i]));
        const Maker *maker = maker_of(uevent);
        if (maker)
            try_node(node, refusal);
        if (maker && maker->own_node)
            try_node(maker->own_node, refusal);
        first = first ? first : maker;
    }
    globfree(&found);
    return first;
}

OtherGpu board_explain_other_gpu(Error *why_none) {
    const Error said = *why_none;
    Refusal refusal = {0};
    const Maker *maker = try_devices("/sys/class/drm/renderD*", "/dev/dri", &refusal);
    if (!maker)
        maker = try_devices("/sys/class/misc/mali*", "/dev", &refusal);
    AUTO_FREE char *refused = explain(refusal);
    if (!maker)
        return OTHER_GPU_ABSENT;
    glob_t drivers = sysroot_glob("/etc/OpenCL/vendors/*.icd");
    const bool has_driver = drivers.gl_pathc > 0;
    globfree(&drivers);
    if (refused && has_driver) {
        error_set(why_none, "it has %s, but %s", maker->title, refused);
        return OTHER_GPU_REFUSED;
    }
    error_set(why_none, "it has %s, which needs an OpenCL driver: %s%s%s (%s)", maker->title,
              maker->remedy, refused ? ". Also, " : "", refused ? refused : "", said.text);
    return OTHER_GPU_PRESENT;
}
