#!/usr/bin/env bats
# shellcheck disable=SC2154 # `start` sets $launcher
# Measured shares and hybrid runs. What they gain in time is for tests/bench/balance.sh.

load helpers
load topology

two=(device=cpu ranks=2 oversubscribe=true repeat=1 warmup=0)

# hybrid CORES GPUS [KEY=VALUE...]: the plan on such a machine.
hybrid() {
    succeeds plan "$JOBS/pi.yaml" device=hybrid --topology "core:$1 pu:1" --gpus "$2" "${@:3}"
}

# agrees 'JQ ANSWER' TOLERANCE ARGUMENT...: of two runs, the second has measured shares.
agrees() {
    succeeds "${@:3}"
    holds "[.runs[].verified] == [true, true] and (.runs[1] | .shares_fixed
        and ([.ranks[].share] | add - 1 | fabs < 1e-9))"
    holds "[.runs[].answer$1] | (.[0] / .[1] - 1 | fabs) <= $2"
}

@test "auto is even on equal cores, and measured on unequal ones" {
    succeeds plan "$JOBS/pi.yaml" device=cpu --topology 'core:4 pu:1'
    holds '.runs[0].settings.balance == "even"'
    succeeds plan "$JOBS/pi.yaml" device=gpu ranks=3 --topology 'core:4 pu:1' --gpus 2
    holds '.runs[0].settings.balance == "measured"'
}

@test "auto is measured once the ranks are on two kinds of core" {
    needs_hwloc 2.4
    make_topology '0 1 fast:2,3 fast:4,5'
    succeeds plan "$JOBS/pi.yaml" device=cpu ranks=2,3 --topology machine.xml
    holds '[.runs[].settings.balance] == ["even", "measured"]'
}

@test "real machines: auto is measured once the ranks are on two kinds of core" {
    needs_data
    needs_hwloc 2.4
    local mixed=$DATA/topologies/hwloc/20em64t-hybrid.v2.xml
    succeeds plan "$JOBS/pi.yaml" device=cpu ranks=6,7 --topology "$mixed"
    holds '[.runs[].settings.balance] == ["even", "measured"]'
}

@test "hybrid puts a CPU rank on every core that the GPUs leave" {
    hybrid 4 1
    holds '.runs[0] | [.ranks[] | [.device, .gpu, .cpus, .share]] == [["gpu", 0, "0", 1],
        ["cpu", null, "1", 0], ["cpu", null, "2", 0], ["cpu", null, "3", 0]]
        and .settings.balance == "measured" and .settings.sharing == null'
    hybrid 8 2 ranks_per_gpu=2 threads=1 sharing=timeslice
    holds '[.runs[0].ranks[].gpu] == [0, 1, 0, 1, null, null, null, null]'
    hybrid 6 1 threads=all
    holds '[.runs[0].ranks[] | [.device, .cpus]] == [["gpu", "0-2"], ["cpu", "3-5"]]'
    hybrid 6 1 ranks=3 balance=even
    holds '[.runs[0].ranks[] | [.gpu, .share * 3]] == [[0, 1], [null, 1], [null, 1]]'
    hybrid 1 1
    holds '.runs[0] | .settings.ranks == 1 and any(.notes[]; contains("no rank for the CPU"))'
    refuses 'device is hybrid, but' plan "$JOBS/pi.yaml" device=hybrid --topology 'core:4 pu:1'
}

@test "hybrid leaves a lone matrix to the GPU, without timing a CPU on it" {
    succeeds plan "$JOBS/eigen.yaml" device=hybrid batch=1 --topology 'core:2 pu:1' --gpus 1
    holds '.runs[0] | .shares_fixed and [.ranks[].share] == [1, 0]'
}

@test "every workload gives the same answer with measured shares" {
    agrees .pi 1e-15 "$JOBS/pi.yaml" terms=1e7 "${two[@]}" balance=even,measured
    agrees .checksum 1e-12 "$JOBS/matmul.yaml" size=5 batch=1e4 "${two[@]}" balance=even,measured
    agrees .checksum 1e-12 "$JOBS/matmul.yaml" size=150 batch=1 "${two[@]}" balance=even,measured
    agrees .largest 1e-12 "$JOBS/eigen.yaml" size=20 batch=40 "${two[@]}" balance=even,measured
    agrees .energy_end 1e-12 "$JOBS/nbody.yaml" bodies=1500 steps=3 precision=double "${two[@]}" \
        balance=even,measured
}

@test "measuring writes no snapshots of its own, and copes with nothing to do" {
    succeeds "$JOBS/nbody.yaml" bodies=600 steps=3 snapshot_every=2 "${two[@]}" balance=measured \
        --out out
    [[ $(echo out/snapshot-*) == out/snapshot-000002.txt ]]
    succeeds "$JOBS/nbody.yaml" bodies=2 steps=0 "${two[@]}" balance=measured
}

@test "ranks without a share sit out, and the others write the whole output" {
    local job=("$JOBS/eigen.yaml" size=30 batch=2 device=cpu oversubscribe=true threads=1)
    succeeds "${job[@]}" ranks=1 output=one.npy
    succeeds "${job[@]}" ranks=4 balance=measured output=four.npy
    holds '.runs[0] | .verified and ([.ranks[] | select(.idle)] | length >= 2)
        and all(.ranks[]; .idle == (.share == 0))'
    cmp one.npy four.npy
}

# at_speeds 'TERMS_A_SECOND...' ARGUMENT...: pi, measured on ranks of these simulated speeds.
at_speeds() {
    TEST_SPEEDS=$1 CLUSTERRUN=${CLUSTERRUN%/*}/tests/clusterrun-set-speeds \
        succeeds "$JOBS/pi.yaml" device=cpu ranks="$(wc -w <<<"$1")" oversubscribe=true \
        balance=measured "${@:2}"
    holds '.runs[0] | .verified and .shares_fixed'
}

# shares_are 'SHARE, ...' TOLERANCE
shares_are() {
    holds "[[.runs[0].ranks[].share], [$1]] | transpose | all(.[0] - .[1] | fabs <= $2)"
}

@test "shares follow the ranks' speeds, whatever time they spend waiting for each other" {
    at_speeds '9e6 1e6' terms=1e7
    shares_are '0.9, 0.1' 1e-6
    at_speeds '1e6 5e6 2e6' terms=1e7
    shares_are '0.125, 0.625, 0.25' 1e-6
}

@test "a fast rank with a fixed cost is timed on a slice large enough to show its speed" {
    # Both end together when 0.001 + share / 0.9 = (1 - share) / 0.1.
    TEST_LAUNCH_SECONDS='1e-3 0' at_speeds '9e6 1e6' terms=1e7
    shares_are '0.89991, 0.10009' 2e-4
}

@test "a rank too slow for one piece gets none" {
    at_speeds '1e3 1' terms=100
    shares_are '1, 0' 0
    holds '[.runs[0].ranks[].idle] == [false, true]'
}

@test "a resumed run keeps its shares, unless the layout has changed" {
    start "$JOBS/pi.yaml" terms=1e13 "${two[@]}" balance=measured --out out
    within 60 holds '.runs[0].shares_fixed' out/result.json
    kill -TERM "$launcher" && finish
    shares=$(value '[.runs[0].ranks[].share]' out/result.json)
    capture "$CLUSTERRUN" --resume out timeout=1s --json
    holds "[.runs[0].ranks[].share] == $shares and $shares != [0.5, 0.5]"
    complains 'the shares are those measured before'
    capture "$CLUSTERRUN" --resume out timeout=1s ranks=3 --json
    holds '.runs[0] | (.ranks | length == 3) and all(.notes[]; contains("measured before") | not)'
}

@test "nbody with measured shares resumes to the bits of an unbroken run" {
    start "$JOBS/nbody.yaml" bodies=1200 steps=600 snapshot_every=20 precision=single "${two[@]}" \
        balance=measured output=end.txt --out broken
    within 60 holds '.runs[0].checkpoint != null' broken/result.json
    kill -TERM "$launcher" || true
    finish
    # However far it got: one copy goes on from a snapshot, and one starts again with its shares.
    mkdir whole && cp broken/job.yaml whole
    jq '.runs[0] += {status: "interrupted", checkpoint: null}' broken/result.json >whole/result.json
    jq '.runs[0].checkpoint = "snapshot-000020.txt"' whole/result.json >broken/result.json
    succeeds --resume broken output=resumed.txt
    holds '.runs[0].resumed_from_step == 20'
    succeeds --resume whole output=whole.txt
    cmp resumed.txt whole.txt
}

@test "memory limits how far a share may grow" {
    "$ROOT/tests/make-board" nano root
    export CLUSTERRUN_SYSROOT=$WORK/root
    succeeds plan "$JOBS/eigen.yaml" size=100 batch=100 "${two[@]}" balance=measured
    holds 'all(.runs[0].ranks[]; has("most_share") | not)'
    succeeds plan "$JOBS/eigen.yaml" size=100 batch=30000 "${two[@]}" balance=measured
    holds 'all(.runs[0].ranks[]; .most_share > 0.6 and .most_share < 0.7)'
}

@test "ranks that the user's mpirun started are measured too" {
    mpi_run -np 3 "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu terms=2,1e7 balance=measured \
        oversubscribe=true --json
    exited 0
    holds 'all(.runs[]; .verified and .shares_fixed) and any(.runs[0].ranks[]; .idle)'
}

@test "on a GPU, hybrid runs give the GPU's own answers" {
    needs_gpu
    needs_cores 2
    agrees .pi 1e-15 "$JOBS/pi.yaml" terms=1e9 device=gpu,hybrid
    agrees .checksum 1e-12 "$JOBS/matmul.yaml" size=5 batch=1e6 data=streamed device=gpu,hybrid
    agrees .largest 1e-12 "$JOBS/eigen.yaml" size=200 batch=64 device=gpu,hybrid
    agrees .energy_end 1e-12 "$JOBS/nbody.yaml" bodies=8192 steps=3 precision=double device=gpu,hybrid
    succeeds "$JOBS/nbody.yaml" bodies=8192 steps=3 device=hybrid ranks=2 balance=even
    holds '.runs[0] | .verified and all(.ranks[]; .idle | not)'
}
