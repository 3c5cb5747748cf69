#!/usr/bin/env bats
# Nodes whose GPUs are driven through OpenCL: planning, sharing, sensors, programs and doctor.
load ../helpers
load ../drivers
load helpers

# pose NAME=VALUE...: see tests/programs/opencl_pose.c.
pose() {
    cc -shared -fPIC -o "$WORK/.pose.so" "$ROOT/tests/programs/opencl_pose.c"
    unset CLUSTERRUN_OPENCL_DEVICES
    export OPENCL_LAYERS=$WORK/.pose.so "${@?}"
}

# put PATH TEXT: a file of the machine's made-up /sys, /dev or /etc.
put() {
    export CLUSTERRUN_SYSROOT=$WORK/root
    mkdir -p "root/${1%/*}"
    echo "$2" >new && mv new "root/$1"
}

@test "a CPU counts as a GPU only when asked to" {
    only_drivers "$POCL"
    succeeds plan "$JOBS/pi.yaml"
    holds '.runs[0] | .settings.device == "gpu" and .settings.api == "auto" and .ranks[0].api == "opencl"'
    refuses 'has no usable GPU' plan "$JOBS/pi.yaml" device=gpu api=cuda
    unset CLUSTERRUN_OPENCL_DEVICES
    succeeds plan "$JOBS/pi.yaml"
    holds '.runs[0].settings | .device == "cpu" and .api == null'
    refuses 'no OpenCL driver shows a GPU' plan "$JOBS/pi.yaml" device=gpu api=opencl
    only_drivers
    refuses 'no OpenCL driver is installed' plan "$JOBS/pi.yaml" device=gpu api=opencl
}

@test "without OpenCL's or CLBlast's library, the message names the package" {
    only_drivers "$POCL"
    mkdir broken && touch broken/libclblast.so.1
    export LD_LIBRARY_PATH=$WORK/broken
    capture "$CLUSTERRUN" "$JOBS/matmul.yaml" size=33 batch=1
    exited 3
    complains 'apt install libclblast1'
    touch broken/libOpenCL.so.1
    refuses 'apt install ocl-icd-libopencl1' plan "$JOBS/pi.yaml" device=gpu api=opencl
    succeeds "$JOBS/pi.yaml" terms=1000
}

@test "a driver that crashes or hangs costs the GPU, and not the job" {
    only_drivers "$POCL"
    pose POSE_FAULT=crash
    succeeds "$JOBS/pi.yaml" terms=1000
    holds '.runs[0].notes + .runs[0].warnings | any(contains("an OpenCL driver crashed"))'
    POSE_FAULT=hang refuses 'did not answer within' plan "$JOBS/pi.yaml" device=gpu api=opencl
    nothing_is_left
}

@test "eigen is refused by name under device gpu, and takes the CPU under auto" {
    only_drivers "$POCL"
    refuses "eigen needs CUDA's solvers" "$JOBS/eigen.yaml" device=gpu
    succeeds "$JOBS/eigen.yaml" size=20
    holds '.runs[0] | .settings.device == "cpu" and (.notes | any(contains("eigen needs CUDA"))) and .verified'
}

@test "so is all that needs FP64 on a GPU that lacks it, and input files decide the precision" {
    only_drivers "$MESA"
    refuses 'pi needs double precision' "$JOBS/pi.yaml" device=gpu
    refuses 'precision=single' "$JOBS/matmul.yaml" device=hybrid
    for job in matmul nbody; do
        succeeds plan "$JOBS/$job.yaml" precision=single,double
        holds '[.runs[].settings.device] == ["gpu", "cpu"] and .nodes[0].gpus[0].lacks_fp64'
    done
    /usr/bin/python3 -c 'import numpy as np; np.save("a.npy", np.ones((3, 3), "f4"))'
    echo '{workload: matmul, a: a.npy, b: a.npy}' >job.yaml
    succeeds plan job.yaml
    holds '.runs[0].settings.device == "gpu"'
}

@test "of two GPUs, a run takes those that can do it, and measures their speeds" {
    needs_cores 2
    only_drivers "$MESA" "$POCL"
    succeeds "$JOBS/matmul.yaml" batch=2000 repeat=1 precision=single,double
    holds '[.runs[] | [.ranks[].gpu]] == [[0, 1], [0]] and .runs[0].settings.balance == "measured"'
}

@test "a GPU that two OpenCL drivers see is one GPU, under the one that is not Mesa's" {
    only_drivers "$MESA" "$POCL"
    pose POSE_BUS=3c
    succeeds plan "$JOBS/pi.yaml"
    holds '[.nodes[0].gpus[] | [.pci, .lacks_fp64]] == [["0000:3c:00.0", null]]'
}

@test "ranks share by turns, and hybrid adds CPU ranks" {
    only_drivers "$POCL"
    succeeds "$JOBS/pi.yaml" terms=1000003 ranks_per_gpu=2 oversubscribe=true
    holds '.runs[0] | .settings.sharing == "timeslice" and .study.hardware == 1'
    refuses 'uses OpenCL, which has no MPS' "$JOBS/pi.yaml" ranks_per_gpu=2 oversubscribe=true sharing=mps
    succeeds "$JOBS/nbody.yaml" bodies=1300 steps=2 device=hybrid ranks=2 balance=even,measured oversubscribe=true
    holds 'all(.runs[]; .verified and [.ranks[] | [.device, .api]] == [["gpu", "opencl"], ["cpu", null]])'
}

@test "linpack's memory covers the layout that a GPU chooses for CPU ranks" {
    only_drivers "$POCL"
    local job=(linpack size=600 precision=mixed device=hybrid ranks=2 oversubscribe=true) planned rows block
    succeeds "${job[@]}"
    planned=$(value '.runs[0].memory[]') rows=$(value '.runs[0].grid[:1]') block=$(value '.runs[0].block')
    succeeds plan "${job[@]}" grid_rows="$rows" block="$block"
    holds ".runs[0].memory[] <= $planned"
}

@test "memory is checked against the GPU's own, its largest buffer, and the node's if it is integrated" {
    only_drivers "$POCL"
    pose POSE_BUS=3 POSE_MEMORY=1e9 POSE_CARD=1
    succeeds plan "$JOBS/matmul.yaml" batch=1e6,1.3e6
    holds '[.runs[].settings.data] == ["resident", "streamed"]'
    local card
    card=$(value '[.runs[0].memory[]][0]')
    refuses 'of GPU memory in one buffer' plan "$JOBS/matmul.yaml" batch=1.3e6 data=resident
    refuses 'of GPU memory on' plan "$JOBS/nbody.yaml" bodies=1e7
    unset POSE_CARD
    succeeds plan "$JOBS/matmul.yaml" batch=1e6
    holds "[.runs[0].memory[]][0] - $card >= 6e8"
    put proc/meminfo 'MemAvailable: 900000 kB'
    refuses 'of memory on' plan "$JOBS/matmul.yaml" batch=1e6 data=resident
}

@test "a command counts OpenCL's GPUs only under api opencl, and each rank then sees only its own" {
    only_drivers "$MESA" "$POCL"
    export POCL_DEVICES='basic pthread'
    printf '%s\n' 'workload: command' 'oversubscribe: true' \
        "command: [sh, -c, 'clinfo -l | grep Device >sees-\$OMPI_COMM_WORLD_RANK; true']" >job.yaml
    succeeds plan job.yaml
    holds '.runs[0].settings.device == "cpu"'
    refuses 'only under api=opencl' job.yaml device=gpu
    succeeds job.yaml api=opencl device=hybrid ranks=4 --out out
    for rank in 0 1 2; do
        [[ $(cut -d : -f 2- "out/runs/001/sees-$rank") == " $(value ".nodes[0].gpus[$rank].name")" ]]
    done
    [[ -e out/runs/001/sees-3 && ! -s out/runs/001/sees-3 ]]
}

@test "a job's own var named api keeps its meaning" {
    only_drivers "$POCL"
    echo '{workload: command, vars: {api: v1}, ranks: 1, command: [echo, "{api}"], expect: v2}' >job.yaml
    succeeds job.yaml api=v2
}

@test "power and heat come from the GPU's hwmon, as AMD's watts or Intel's joules" {
    local hwmon=sys/bus/pci/devices/0000:03:00.0/hwmon/hwmon4
    only_drivers "$POCL"
    pose POSE_BUS=3
    echo '{workload: command, api: opencl, command: [sleep, "1.5"]}' >job.yaml
    put $hwmon/temp1_input 61000
    succeeds job.yaml
    holds '.runs[0] | .energy == null and (tostring | contains("no power sensor"))'
    put $hwmon/power1_average 123000000
    put $hwmon/freq1_input 2100000000
    succeeds job.yaml
    holds '.runs[0] | (.energy.watts - 123 | fabs < 1e-6) and .energy.source == "hwmon, the GPU alone"
        and .sensors[0].gpu_celsius == 61 and .sensors[0].gpu_mhz == 2100'
    # The counter rises by 50 J, once, well inside the run.
    put $hwmon/energy1_input 7000000
    echo "sleep 1.2; echo 57000000 >new; mv new $WORK/root/$hwmon/energy1_input; sleep 1.2" >rise
    echo '{workload: command, api: opencl, files: [rise], command: [sh, rise]}' >job.yaml
    succeeds job.yaml
    holds '.runs[0].energy.joules - 50 | fabs < 0.5'
}

@test "doctor runs each workload on the GPU, or else names the missing driver" {
    only_drivers "$MESA"
    capture "$CLUSTERRUN" doctor
    exited 0
    prints '(OpenCL, no FP64)'
    only_drivers
    while read -r driver words; do
        put sys/class/drm/renderD128/device/uevent "DRIVER=$driver"
        succeeds plan "$JOBS/pi.yaml"
        holds ".runs[0] | (.notes | any(contains(\"$words\"))) and .warnings == []"
    done <<'END'
amdgpu ROCm
panthor libmali
i915 intel-opencl-icd
END
    capture "$CLUSTERRUN" doctor
    exited 0
    prints 'it has an Intel GPU'
}

@test "a user outside group render is told to join it" {
    ((EUID == 0)) || skip 'only root can give files to other groups'
    getent group render >/dev/null && render=render || render=audio
    only_drivers
    put sys/class/drm/renderD128/device/uevent DRIVER=amdgpu
    put etc/OpenCL/vendors/amdocl64.icd libamdocl64.so
    put dev/kfd ''
    chgrp "$render" root/dev/kfd && chmod 660 root/dev/kfd
    cp "$CLUSTERRUN" . && chmod a+rwx . .home && chmod a+r .home/hosts
    capture setpriv --reuid 65534 --regid 65534 --clear-groups ./clusterrun doctor
    exited 1
    prints "usermod -aG $render"
}

@test "one run mixes a rank on CUDA with one on OpenCL" {
    needs_gpu
    only_drivers "$POCL"
    local job=("$CLUSTERRUN" "$JOBS/nbody.yaml" bodies=3000 steps=2 balance=even --json)
    mpi_run -np 1 env -u CUDA_VISIBLE_DEVICES "${job[@]}" : -np 1 "${job[@]}"
    exited 0
    holds '.runs[0] | .verified and [.ranks[].api] == ["cuda", "opencl"]'
}
