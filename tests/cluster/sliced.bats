#!/usr/bin/env bats
# Every workload on GPUs across nodes: three slices of this machine's GPU, on gigabit links.
# SLICED_DEVICE=cpu tries these tests themselves on a machine without a GPU.
load ../helpers
load ../nbody

DEVICE=${SLICED_DEVICE:-gpu}

# slice PERCENT: from here on, each call of clusterrun has a sliced cluster of its own.
slice() {
    ((EUID == 0)) || skip 'the sliced cluster needs root'
    unshare -n -m true 2>/dev/null || skip 'this machine does not let us make namespaces'
    printf '%s\n' s1 s2 s3 >"$CLUSTERRUN_CLUSTER"
    printf '#!/usr/bin/env bash\nexec %q 3 %d 1gbit %q "$@"\n' \
        "$ROOT/scripts/sliced-cluster" "$1" "$CLUSTERRUN" >"$WORK/sliced"
    chmod +x "$WORK/sliced"
    CLUSTERRUN=$WORK/sliced
}

slice_the_gpu() {
    [[ $DEVICE == cpu ]] || needs_gpu
    if command -v nvidia-cuda-mps-control >/dev/null && [[ $DEVICE == gpu ]]; then slice 25; else slice 0; fi
}

# against_one_cpu_rank WORKLOAD 'KEY: VALUE, ...' CASE...: runs each case on the three nodes, after
# a first run on one CPU rank.
against_one_cpu_rank() {
    local layout
    echo "{workload: $1, $2, oversubscribe: true, cases: [{device: cpu, ranks: 1}" >job.yaml
    for layout in "${@:3}"; do echo ", {device: $DEVICE, nodes: 3, $layout}"; done >>job.yaml
    echo ']}' >>job.yaml
    succeeds job.yaml --out out
    holds "(.runs | length == $# - 1 and all(.verified)) and all(.runs[1:][].ranks;
        all(.device == \"$DEVICE\") and (map(.host) | unique) == [\"s1\", \"s2\", \"s3\"])"
}

# agree FIELD TOLERANCE: of the runs' answers, relative to the first.
agree() {
    holds ".runs | map(.answer$1) | .[0] as \$first | all(. / \$first - 1 | fabs <= $2)"
}

@test "a sliced node has a name, cores and a shaped link, and nothing outlives the command" {
    slice 0
    # shellcheck disable=SC2016
    capture "$ROOT/scripts/sliced-cluster" 2 0 100mbit sh -c 'echo "$SLICED_STATE" >state
        ssh -- s2 "uname -n; tc qdisc show dev eth0; ip route; grep Cpus_allowed_list /proc/self/status"
        ssh -- s1 "grep Cpus_allowed_list /proc/self/status; sleep 600 & echo \$! >left"; exit 7'
    exited 7
    prints s2
    prints 'rate 100Mbit'
    [[ $(grep -c default "$WORK/.out") == 0 && $(grep Cpus "$WORK/.out" | sort -u | wc -l) == 2 ]]
    [[ ! -e $(<state) && $(ip netns list) != *"$(basename "$(<state)")"* ]]
    within 5 test ! -e "/proc/$(<left)/exe"
    succeeds "$JOBS/pi.yaml" device=cpu ranks=3 nodes=3 terms=1000003
    holds '[.runs[0].ranks[].host] == ["s1", "s2", "s3"]'
}

@test "each of 8 nodes sends under 11 bytes a body each N-body step, and no more with four ranks" {
    local program=$CLUSTERRUN
    slice 0
    capture "$ROOT/scripts/sliced-cluster" 8 0 1gbit "$program" "$JOBS/nbody.yaml" \
        --hosts 's[1-8]' nodes=8 ranks_per_node=1,4 device=cpu oversubscribe=true precision=single \
        bodies=32768 steps=4 --json
    exited 0
    holds '[.runs[] | [.network[].sent] | max / 32768 / 4]
        | all(. >= 9 and . <= 11) and .[1] < 1.02 * .[0]'
}

@test "GPUs across nodes: pi, by both methods and with two ranks a node" {
    slice_the_gpu
    against_one_cpu_rank pi 'terms: 100000003' 'ranks: 3, method: plain' 'ranks: 6, streams: 3'
    agree .pi 1e-15
}

@test "GPUs across nodes: small products, resident and streamed" {
    slice_the_gpu
    against_one_cpu_rank matmul 'size: 5, batch: 30001' 'ranks: 3' 'ranks: 6, data: streamed'
    agree .checksum 1e-12
}

@test "GPUs across nodes: the rows of one large product, gathered into a file" {
    slice_the_gpu
    against_one_cpu_rank matmul 'size: 701, batch: 1, output: c.npy' 'ranks: 3'
    agree .checksum 1e-12
    # NumPy's header takes 128 bytes.
    paste <(od -An -v -j128 -w8 -tf8 out/runs/001/c.npy) <(od -An -v -j128 -w8 -tf8 out/runs/002/c.npy) |
        awk 'NF == 2 && ($1 - $2) ^ 2 < 1e-20 { same++ } END { exit same != 701 * 701 }'
}

@test "GPUs across nodes: eigenproblems, by either method" {
    slice_the_gpu
    against_one_cpu_rank eigen 'size: 24, batch: 50' 'ranks: 3, solver: syevd' \
        'ranks: 3, solver: jacobi, repeat: 2'
    agree .smallest 1e-12
    agree .largest 1e-12
}

@test "GPUs across nodes: N-body agrees with the CPU, and streams and repeats change no bit" {
    slice_the_gpu
    against_one_cpu_rank nbody 'bodies: 9001, steps: 3, output: end.txt' \
        'ranks: 3, streams: 1' 'ranks: 3, streams: 5, repeat: 2' 'ranks: 6'
    cmp out/runs/00[23]/end.txt
    for file in out/runs/00[24]/end.txt; do
        awk -v moved="$(farthest_moved out/runs/001/end.txt "$file")" 'BEGIN { exit !(moved < 1e-13) }'
    done
}

@test "GPUs across nodes: N-body resumes with the same bits" {
    slice_the_gpu
    resuming_gives_the_same_bits "device=$DEVICE" nodes=3 ranks=3 precision=single
}

@test "GPUs across nodes: CPU ranks join in" {
    needs_gpu
    needs_cores 6
    slice_the_gpu
    succeeds "$JOBS/nbody.yaml" device=hybrid nodes=3 balance=even bodies=9001 steps=3
    holds '.runs[0] | .verified and ([.ranks[] | select(.idle | not) | [.host, .device]] | unique | length == 6)'
}

@test "GPUs across nodes: each rank of a user's program is given its node's GPU" {
    needs_gpu
    slice_the_gpu
    # shellcheck disable=SC2016
    echo '{workload: command, command: [sh, -c, "echo $(uname -n) sees $CUDA_VISIBLE_DEVICES."]}' >job.yaml
    succeeds job.yaml "device=$DEVICE" nodes=3 --out out
    [[ $(grep -E 'sees [^.]' out/logs/001-output.log | cut -d' ' -f1 | sort | xargs) == 's1 s2 s3' ]]
}

@test "linpack across three GPUs, on either grid" {
    slice_the_gpu
    against_one_cpu_rank linpack 'size: 1500' 'grid_rows: 1' 'grid_rows: 3' 'grid_rows: 3, precision: mixed'
}

# L and U are each half of the matrix, and every other row or column of the grid needs them once.
@test "linpack across three nodes' CPUs sends little more than it must" {
    slice 0
    DEVICE=cpu OMPI_MCA_mpi_yield_when_idle=1 against_one_cpu_rank linpack 'size: 700, block: 20, bind: none' \
        'ranks: 3, grid_rows: 1' 'ranks: 6, grid_rows: 2' 'ranks: 6, grid_rows: 3, precision: mixed'
    holds 'all(.runs[1:3][]; [.network[].sent] | add / (2 * 4 * 700 * 700) | . > 0.95 and . < 1.45)'
}
