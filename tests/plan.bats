#!/usr/bin/env bats
# Placement, through `plan`. tests/unit/place_test.c has the invariants.
load helpers
load topology

# on TOPOLOGY [ARGUMENT...]
on() {
    succeeds plan "$JOBS/pi.yaml" --topology "$@"
}

on_real() {
    needs_data
    needs_hwloc "$1"
    on "$DATA/topologies/$2" "${@:3}"
}

seats_are() {
    holds "[.runs[0].ranks[] | .cpus + if .gpu then \"/\\(.gpu)\" else \"\" end] | join(\" \") == \"$1\""
}

@test "a Nano: one rank on the GPU, or four that share it" {
    on 'pack:1 core:4 pu:1' --gpus 1
    seats_are '0/0'
    on 'pack:1 core:4 pu:1' --gpus 1 ranks_per_gpu=4
    seats_are '0/0 1/0 2/0 3/0'
    [[ ! -e results ]]
}

@test "a Xavier's clusters do not limit a rank, and a TX2's offline cores are passed over" {
    on 'pack:4 core:2 pu:1' threads=4
    seats_are '0-3 4-7'
    on 'pack:1 core:4 pu:1(indexes=0,3,4,5)' threads=2
    seats_are '0,3 4-5'
}

@test "asking for too much says how many there are, and names oversubscribe" {
    refuses 'which has 4; ask for fewer, or set oversubscribe=true' \
        plan "$JOBS/pi.yaml" --topology 'core:4 pu:2' ranks=3 threads=2
    refuses 'there is only 1' plan "$JOBS/pi.yaml" nodes=2
    on 'core:3 pu:1' ranks=3 threads=2 oversubscribe=true
    seats_are '0-1 0,2 1-2'
}

@test "a run that cannot be placed is skipped, unless none can" {
    on 'core:2 pu:1' ranks=2,3
    holds '[.runs[].status] == ["queued", "skipped"] and (.runs[1].reason | test("oversubscribe"))'
    refuses 'no run can be placed' plan "$JOBS/pi.yaml" --topology 'core:2 pu:1' ranks=3,4
}

@test "runs are labelled by a choice that only a skipped run makes" {
    printf '%s\n' 'workload: pi' 'device: cpu' 'terms: 1e3' \
        'cases: [{method: plain, ranks: 1}, {method: merged, ranks: 1, nodes: 2}]' >job.yaml
    succeeds job.yaml
    grep -q '^\[1/2\] .*method=plain' .err
    grep -q '^\[2/2\] .*method=merged.*: will be skipped' .err
    capture "$CLUSTERRUN" report results/job-latest
    grep -qE '^ +2 +merged .*skipped' .out
}

@test "all and doubling fit the nodes" {
    layouts() { holds "[.runs[].settings | \"\\(.nodes)x\\(.ranks)x\\(.threads)\"] | join(\" \") == \"$1\""; }
    three=('core:6 pu:1' --hosts 'a,b,c')
    on "${three[@]}" ranks=doubling
    layouts '1x1x1 1x2x1 1x4x1 2x8x1 3x16x1 3x18x1'
    on "${three[@]}" nodes=doubling
    layouts '1x6x1 2x12x1 3x18x1'
    on "${three[@]}" threads=doubling
    layouts '3x3x1 3x3x2 3x3x4 3x3x6'
    on "${three[@]}" threads=2,all nodes=1
    layouts '1x1x2 1x1x6'
    on "${three[@]}" threads=all ranks=6 nodes=all
    layouts '3x6x3'
}

@test "every GPU is used before one is shared" {
    on 'core:4 pu:1' --hosts 'a,b,c' --gpus 1 ranks=2,4
    holds '[.runs[] | [.ranks[].host] | join("")] == ["ab", "aabc"]'
    holds '[.runs[].settings.sharing] == [null, "mps"]'
}

@test "this machine's plan keeps to the CPUs that taskset allows" {
    needs_cores 2
    succeeds plan "$JOBS/pi.yaml" device=cpu
    cpu=$(value '.runs[0].ranks[-1].cpus | scan("^[0-9]+")')
    capture taskset -c "$cpu" "$CLUSTERRUN" plan "$JOBS/pi.yaml" device=cpu --json
    seats_are "$cpu"
}

@test "OpenMP's own binding variables do not hide cores" {
    succeeds plan "$JOBS/pi.yaml" device=cpu
    cores=$(value '.nodes[0].cores')
    OMP_PROC_BIND=true OMP_PLACES=cores succeeds plan "$JOBS/pi.yaml" device=cpu
    holds ".nodes[0].cores == $cores"
}

@test "the plan shows placement, memory and the launch line, in which the user's settings win" {
    capture "$CLUSTERRUN" plan "$JOBS/pi.yaml"
    prints 'rank  host'
    prints 'memory on'
    prints '--mca pml ob1'
    mkdir "$HOME/.openmpi"
    echo 'btl = self,tcp' >"$HOME/.openmpi/mca-params.conf"
    OMPI_MCA_pml=ob1 succeeds plan "$JOBS/pi.yaml"
    holds '.runs[0].launch | index("pml") == null and index("btl") == null and index("-np") != null'
}

@test "the rough time on a described GPU is said to be generic" {
    capture "$CLUSTERRUN" plan linpack size=1000 --topology 'core:4 pu:1' --gpus 1
    prints 'time: roughly'
    prints 'the rough time is for a generic GPU'
    succeeds plan linpack size=1000 --topology 'core:4 pu:1' --gpus 1 device=cpu
    holds '.runs[0] | .rough_seconds > 0 and all(.notes[]; contains("generic") | not)'
}

@test "bad descriptions are refused" {
    refuses 'neither a file nor a synthetic topology' plan "$JOBS/pi.yaml" --topology absent.xml
    refuses 'is not XML' plan "$JOBS/pi.yaml" --topology "$JOBS/pi.yaml"
    refuses 'limit of 4096 CPUs' plan "$JOBS/pi.yaml" --topology 'pack:1000 core:1000 pu:1000'
    refuses '--gpus must be' plan "$JOBS/pi.yaml" --gpus -1
}

@test "ranks get whole cores near their GPU" {
    make_topology '0,1,2,3 4,5,6,7 8,9,10,11 gpu gpu' '16,17,18,19 20,21,22,23 24,25,26,27 gpu gpu'
    on machine.xml
    seats_are '0-3/0 4-7/1 16-19/2 20-23/3'
    # Both GPUs on the second socket, and a core's two threads numbered far apart.
    make_topology '0,8 1,9 2,10 3,11 vga' '4,12 5,13 6,14 7,15 gpu gpu'
    on machine.xml threads=2 ranks=3
    seats_are '4-5,12-13/0 6-7,14-15/1 0-1,8-9/0'
}

@test "so do those on another maker's GPU, which auto takes only where there is no NVIDIA one" {
    make_topology '0 1 vga' '2 3 radeon'
    on machine.xml
    holds '.runs[0].ranks | map([.cpus, .gpu, .api]) == [["2", 0, "opencl"]]'
    make_topology '0 1 radeon' '2 3 gpu'
    on machine.xml api=auto,opencl
    holds '[.runs[].ranks | map([.cpus, .api])] == [[["2", "cuda"]], [["2", "opencl"], ["0", "opencl"]]]'
}

@test "more GPUs than cores" {
    make_topology '0 1 gpu gpu gpu nvswitch' '24 25 gpu gpu gpu nvswitch'
    on machine.xml ranks=4
    seats_are '0/0 1/1 24/3 25/4'
    refuses oversubscribe plan "$JOBS/pi.yaml" --topology machine.xml
}

@test "no rank is split across NUMA nodes needlessly, and offline CPUs stay unused" {
    make_topology '0 1 2 3 4 5' '6 7 8 9 10 11'
    on machine.xml threads=4
    seats_are '0-3 6-9 4-5,10-11'
    make_topology '0 1 3 4,12 6 15'
    on machine.xml
    seats_are '0 1 3 4,12 6 15'
}

@test "the fastest cores come first" {
    needs_hwloc 2.4
    make_topology '0 1 fast:2,3 fast:4,5'
    on machine.xml ranks=3
    seats_are '2-3 4-5 0'
    make_topology '0 1 fast:2 fast:3 4 5 fast:6 fast:7'
    on machine.xml ranks=1 threads=4
    seats_are '2-3,6-7'
}

@test "real machines: ranks get whole cores near their GPU" {
    on_real 1.11 mpibind/coral-ea-hwloc1.xml
    seats_are '0-7/0 8-15/1 80-87/2 88-95/3'
    on_real 2.0 mpibind/coral-lassen.xml threads=10
    seats_are '8-47/0 48-87/1 96-135/2 136-175/3'
    on_real 2.0 mpibind/cts1-pascal.xml threads=9 ranks=3
    seats_are '0-8,36-44/0 9-17,45-53/1 18-26,54-62/0'
}

@test "real machines: more GPUs than cores" {
    on_real 2.0 hwloc/nvidiaDGX2.xml ranks=4
    seats_are '0/0 1/1 24/8 25/9'
    refuses oversubscribe plan "$JOBS/pi.yaml" --topology "$DATA/topologies/hwloc/nvidiaDGX2.xml"
}

@test "real machines: no rank is split across NUMA nodes needlessly, and offline CPUs stay unused" {
    on_real 2.0 mpibind/cts1-quartz-smt1.xml threads=12
    seats_are '0-11 18-29 12-17,30-35'
    on_real 2.0 hwloc/16em64t-4s2c2t-offlines.xml
    seats_are '0 4,12 1 6 3 15'
}

@test "real machines: the fastest cores come first" {
    on_real 2.4 hwloc/20em64t-hybrid.v2.xml ranks=7
    seats_are '0-1 2-3 4-5 6-7 8-9 10-11 12'
    on_real 2.4 hwloc/nvidia-dgx-gb10.v2.xml ranks=1 threads=10
    seats_are '5-9,15-19'
}
