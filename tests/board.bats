#!/usr/bin/env bats
# The boards are folders that tests/make-board lays out.
load helpers

on_board() {
    export CLUSTERRUN_SYSROOT="$WORK/a [$1] board"
    "$ROOT/tests/make-board" "$1" "$CLUSTERRUN_SYSROOT"
}

# board_is 'JSON LIST': of the fields in the order below.
board_is() {
    succeeds plan "$JOBS/pi.yaml" device=cpu ranks=1
    holds ".nodes[0].board | [.model, .chip, .l4t, .jetpack, .power_mode, .faster_mode,
        .faster_mode_id, .offline_cpus] == $1"
}

# Root may open anything, so it becomes nobody, with a copy of the program that nobody can reach.
plan_as_a_user() {
    local become=()
    if ((EUID == 0)); then become=(setpriv --reuid 65534 --regid 65534 --clear-groups); fi
    cp -f "$CLUSTERRUN" "$JOBS/pi.yaml" .
    chmod a+rwx . .home && chmod a+r pi.yaml .home/hosts
    "${become[@]}" ./clusterrun --version || skip 'its libraries are for root alone'
    CUDA_VISIBLE_DEVICES='' capture "${become[@]}" ./clusterrun plan pi.yaml "$@"
}

available_memory_is() {
    echo "MemAvailable: $(($1 * 1024)) kB" >"$CLUSTERRUN_SYSROOT/proc/meminfo"
}

@test "each of the six boards is recognised" {
    on_board nano
    board_is '["NVIDIA Jetson Nano Developer Kit", "Tegra X1", "32.7.4", "4", "5W", "MAXN", 0, "2-3"]'
    on_board tx2
    board_is '["quill", "Tegra X2", "32.7.6", "4", "MAXP_CORE_ARM", "MAXN", 0, "1-2"]'
    on_board xavier-nx
    board_is '["NVIDIA Jetson Xavier NX Developer Kit", "Xavier", "35.4.1", "5", "MODE_15W_2CORE",
        "MODE_20W_6CORE", 8, "2-5"]'
    on_board orin-nano
    board_is '["NVIDIA Orin Nano Developer Kit", "Orin", "36.4.3", "6", "MAXN_SUPER", null, null, null]'
    on_board agx-orin
    board_is '["Jetson AGX Orin", "Orin", "35.6.0", "5", "MODE_30W", "MAXN", 0, "8-11"]'
    on_board thor
    board_is '["NVIDIA Jetson AGX Thor Developer Kit", "Thor", "38.2.1", "7", "120W", "MAXN", 0, null]'
}

@test "doctor minds a mode below the default, and cores that no mode took, but not a board as shipped" {
    cores_and_power_are() {
        capture "$CLUSTERRUN" doctor --json
        holds ".nodes[0].checks | .cores + \" \" + .power == \"$1\""
    }
    on_board agx-orin
    cores_and_power_are 'note note'
    complains 'sudo nvpmodel -m 0'
    echo 0-6 >"$CLUSTERRUN_SYSROOT/sys/devices/system/cpu/online"
    cores_and_power_are 'fault note'
    on_board nano
    cores_and_power_are 'fault fault'
}

@test "a run names the board, and saves it in the result" {
    on_board nano
    capture "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu ranks=1 terms=1000
    exited 0
    prints 'NVIDIA Jetson Nano Developer Kit, JetPack 4, L4T 32.7.4, offline CPUs 2-3, power mode 5W'
    prints '(MAXN has higher clocks: sudo nvpmodel -m 0)'
    holds '.nodes[0].board.power_mode == "5W"' results/pi-latest/result.json
}

@test "what is left is used when a board's files are missing" {
    on_board xavier-nx
    echo pmode:0008 >"$CLUSTERRUN_SYSROOT/var/lib/nvpmodel/status"
    mv "$CLUSTERRUN_SYSROOT/etc/nv_tegra_release" .
    board_is '["NVIDIA Jetson Xavier NX Developer Kit", "Xavier", "35.4.1", "5", "MODE_20W_6CORE",
        null, null, "2-5"]'
    # As in a container.
    mv nv_tegra_release "$CLUSTERRUN_SYSROOT/etc"
    rm -r "${CLUSTERRUN_SYSROOT:?}"/{proc/device-tree,var,sys}
    board_is '["Jetson", null, "35.4.1", "5", null, null, null, null]'
}

@test "another Arm board is no Jetson, and its lack of a GPU is no cause for a warning" {
    on_board nano
    rm -r "${CLUSTERRUN_SYSROOT:?}"/{etc,dev}
    printf 'raspberrypi,4-model-b\0brcm,bcm2711\0' >"$CLUSTERRUN_SYSROOT/proc/device-tree/compatible"
    CUDA_VISIBLE_DEVICES='' succeeds plan "$JOBS/pi.yaml"
    holds '.nodes[0].board == null and (.runs[0].warnings | join("") | test("GPU") | not)'
}

@test "a user outside the GPU's groups is told which to join, also under device auto" {
    ((EUID == 0)) || skip 'only root can give files to other groups'
    getent group render >/dev/null && render=render || render=audio
    on_board orin-nano
    find "$CLUSTERRUN_SYSROOT/dev" -type f -exec chgrp video {} + -exec chmod 660 {} +
    chgrp "$render" "$CLUSTERRUN_SYSROOT/dev/dri/renderD128"
    remedy="may not open /dev/nvmap; run 'sudo usermod -aG video,$render $(id -un 65534)' and log in again"
    plan_as_a_user device=gpu
    exited 2
    complains "$remedy"
    plan_as_a_user device=auto
    exited 0
    prints 'warning: device auto took the CPU'
    prints "$remedy"
}

@test "a device node that no group may open is named" {
    on_board thor
    chmod 400 "$CLUSTERRUN_SYSROOT/dev/nvidia0"
    plan_as_a_user device=gpu
    exited 2
    complains 'may not open /dev/nvidia0; have root give it to group video'
}

@test "a container that was given no GPU is told how to get it" {
    on_board agx-orin
    rm -r "${CLUSTERRUN_SYSROOT:?}/dev"
    CUDA_VISIBLE_DEVICES='' succeeds plan "$JOBS/pi.yaml"
    holds '.runs[0].warnings | join("") | test("--runtime nvidia")'
}

@test "a board with no driver or toolkit is pointed to JetPack" {
    if has_gpu; then skip 'this machine has both'; fi
    on_board tx2
    refuses 'sudo apt install nvidia-jetpack' "$JOBS/pi.yaml" device=gpu
}

@test "where an NVIDIA GPU and another maker's are both unusable, both reasons are given" {
    on_board orin-nano
    export CUDA_VISIBLE_DEVICES='' OCL_ICD_VENDORS=/nonexistent
    refuses 'has no usable GPU' plan "$JOBS/pi.yaml" device=gpu
    never_complains OpenCL
    mkdir -p "$CLUSTERRUN_SYSROOT/sys/class/drm/renderD129/device"
    echo DRIVER=amdgpu >"$CLUSTERRUN_SYSROOT/sys/class/drm/renderD129/device/uevent"
    refuses '(also: it has an AMD GPU' plan "$JOBS/pi.yaml" device=gpu
}

@test "a job that does not fit is refused, and the size that is offered runs" {
    on_board nano
    refuses 'which has 3.12 GiB available' "$JOBS/eigen.yaml" device=cpu ranks=1 size=20000
    available_memory_is 45
    refuses 'would fit' "$JOBS/eigen.yaml" device=cpu ranks=1 threads=1 batch=1 size=2000
    [[ ! -e results ]]
    size=$(grep -oE 'size=[0-9]+ would fit' "$WORK/.err" | tr -dc 0-9)
    succeeds "$JOBS/eigen.yaml" device=cpu ranks=1 threads=1 batch=1 size="$size"
    refuses 'would fit' "$JOBS/eigen.yaml" device=cpu ranks=1 threads=1 batch=1 size=$((size * 5 / 4))
}

@test "a cgroup's limit counts as well" {
    on_board agx-orin
    succeeds plan "$JOBS/eigen.yaml" device=cpu ranks=1 batch=1 size=10000
    mkdir -p "$CLUSTERRUN_SYSROOT"/{proc/self,sys/fs/cgroup/job/step}
    echo 0::/job/step >"$CLUSTERRUN_SYSROOT/proc/self/cgroup"
    echo $((1 << 30)) >"$CLUSTERRUN_SYSROOT/sys/fs/cgroup/job/memory.max"
    refuses 'GiB available; size=' "$JOBS/eigen.yaml" device=cpu ranks=1 batch=1 size=10000
}

@test "the CUDA contexts of all ranks, and the GPU's data, come out of the one memory" {
    on_board nano
    available_memory_is 1400
    succeeds plan "$JOBS/pi.yaml" --gpus 1 device=gpu ranks_per_gpu=2 oversubscribe=true
    refuses 'use fewer ranks' plan "$JOBS/pi.yaml" --gpus 1 device=gpu ranks_per_gpu=8 oversubscribe=true
    # One matrix of this size would fit, but not its workspace on the GPU.
    refuses 'would fit' plan "$JOBS/eigen.yaml" --gpus 1 device=gpu batch=1 size=8000
}

@test "JetPack 4's pool of freed GPU pages is available, and CmaFree is not for the GPU" {
    local job=(plan "$JOBS/matmul.yaml" --gpus 1 device=gpu batch=1 size=10400 precision=double)
    on_board nano
    available_memory_is 2750
    refuses 'would fit' "${job[@]}"
    echo 'NvMapMemFree: 491520 kB' >>"$CLUSTERRUN_SYSROOT/proc/meminfo"
    succeeds "${job[@]}"
    holds '.nodes[0].memory_available == (2750 + 480) * 1048576'
    echo 'CmaFree: 1048576 kB' >>"$CLUSTERRUN_SYSROOT/proc/meminfo"
    refuses 'memory that the GPU can use' "${job[@]}"
    succeeds plan "$JOBS/matmul.yaml" device=cpu ranks=1 batch=1 size=10400 precision=double
}

@test "a board's refusal tells how to empty the driver's pool, and memory_check=false runs the job" {
    local job=("$JOBS/eigen.yaml" device=cpu ranks=1 batch=1 size=100)
    on_board thor
    available_memory_is 20
    refuses 'sudo sysctl -w vm.drop_caches=3' "${job[@]}"
    complains 'memory_check=false runs it anyway'
    succeeds "${job[@]}" memory_check=false --out unchecked
    holds '.runs[0] | .verified and (.warnings | any(test("the run needs .* which has 20 MiB")))'
    available_memory_is 2000
    succeeds "${job[@]}" --out checked
    capture "$CLUSTERRUN" compare checked unchecked --json
    holds '[.runs[] | [.old.run, .new.run]] == [[1, 1]]'
    rm -r "${CLUSTERRUN_SYSROOT:?}"/{etc,proc/device-tree}
    available_memory_is 20
    refuses 'memory_check=false' "${job[@]}"
    [[ $(grep -c drop_caches "$WORK/.err") == 0 ]]
}

@test "a job's own var named memory_check keeps its meaning" {
    printf 'workload: command\nranks: 1\nvars: {memory_check: x}\ncommand: [echo, "{memory_check}"]\n' >job.yaml
    succeeds plan job.yaml device=cpu memory_check=valgrind
    holds '.runs[0].settings | .vars.memory_check == "valgrind" and .memory_check'
}

@test "under CUDA 11, cuBLAS and cuSOLVER are allowed more" {
    needs() {
        succeeds plan "$JOBS/$2.yaml" --gpus 1 device=gpu "${@:3}" && value "[.runs[0].memory[]][0] / 1048576 | floor | $1"
    }
    [[ $("$CLUSTERRUN" plan "$JOBS/pi.yaml" --json | jq -r '.nodes[0].versions.cuda') != 11.* ]] ||
        skip 'this build is for CUDA 11 on every board'
    on_board orin-nano
    later=$(needs '. + 435' matmul size=1000 batch=1 && needs '. + 435' eigen size=100 batch=1 && needs . pi)
    on_board xavier-nx
    [[ $(needs . matmul size=1000 batch=1 && needs . eigen size=100 batch=1 && needs . pi) == "$later" ]]
    (($(needs . matmul size=1000 batch=1) >= 230 + 690))
}

@test "OpenBLAS's plain C kernels for Arm get a warning, and its later ones do not" {
    take_openblas_from lib
    cc -shared -fPIC -o lib/libopenblas.so.0 "$ROOT/tests/programs/arm_openblas.c"
    local job=("$JOBS/matmul.yaml" device=cpu ranks=1 size=40 batch=1 precision=double)
    CONFIGURATION='NO_AFFINITY ARMV8' succeeds "${job[@]}"
    holds '.runs[0].warnings | any(test("plain C.*TARGET=CORTEXA57"))'
    CONFIGURATION='OpenBLAS 0.3.8 NO_AFFINITY ARMV8' succeeds "${job[@]}"
    holds '.runs[0] | .openblas_kernels == "ARMV8" and (.warnings | any(test("OpenBLAS")) | not)'
}
