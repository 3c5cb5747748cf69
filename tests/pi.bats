#!/usr/bin/env bats
load helpers

BOTH=method=merged,plain

# Partial sums to 20 digits, worked out apart from the product.
sums_are_exact() {
    # shellcheck disable=SC2016
    holds '{"1": 4, "2": 2.6666666666666666667, "3": 3.4666666666666666667,
        "161": 3.1478037738120007639,
        "999": 3.1425936543400430510,
        "1001": 3.1425916543395430509,
        "1000003": 3.1415936535867932472,
        "1000000000": 3.1415926525897932385} as $exact
        | [.runs[] | .verified and ((.answer.pi - $exact[.settings.terms | tostring]) | fabs < 2e-15)]
        | length > 0 and all'
}

@test "the example job runs, verifies and is summarised" {
    capture "$CLUSTERRUN" "$JOBS/pi.yaml"
    exited 0
    grep -q '^  pi  *3.14159265258979' .out
    grep -q '^  check  *passed' .out
    prints 'terms/s'
    prints 'rank  host'
    prints 'device auto took the'
    holds '.status == "ok" and (.runs[0].answer.error - 1e-9 | fabs < 1e-14)' results/pi-latest/result.json
}

@test "any count of terms on the CPU, also with fewer terms than ranks" {
    succeeds "$JOBS/pi.yaml" device=cpu ranks=3 oversubscribe=true terms=1,2,3,161,999,1001,1000003 "$BOTH"
    sums_are_exact
    holds '[.runs[0].ranks[].idle] == [false, true, true]'
}

@test "threads and ranks give the same sum" {
    succeeds "$JOBS/pi.yaml" device=cpu ranks=1,2 threads=1,3 oversubscribe=true terms=1000003 "$BOTH"
    sums_are_exact
}

@test "every instruction set gives the same sum" {
    for isa in sse2 avx2 avx512; do
        CLUSTERRUN_ISA=$isa succeeds "$JOBS/pi.yaml" device=cpu ranks=1
        sums_are_exact
        CLUSTERRUN_ISA=$isa succeeds "$JOBS/pi.yaml" device=cpu ranks=1 method=plain terms=1000003
        sums_are_exact
    done
}

@test "any count of terms and streams on the GPU" {
    needs_gpu
    succeeds "$JOBS/pi.yaml" device=gpu ranks=1 streams=3 terms=1,161,1000003,1e9 "$BOTH"
    sums_are_exact
    holds '[.runs[].ranks[] | .device == "gpu" and .gpu == 0] | all'
}

long_sum_is_exact() {
    for method in merged plain; do
        pi_lasts 0.3 device="$1" ranks=1 method=$method
        holds '.runs[0] | .verified and .seconds.median >= 0.3
            and (.answer.error - 1 / .settings.terms | fabs < 3e-15)'
    done
}

@test "work that takes several pieces on the CPU" {
    long_sum_is_exact cpu
}

@test "work that takes several launches on the GPU" {
    needs_gpu
    long_sum_is_exact gpu
}

@test "four ranks share a GPU, under MPS where there is one, and leave no server behind" {
    needs_gpu
    succeeds "$JOBS/gpu/pi-shared.yaml" terms=1e9 sharing=auto,timeslice
    sums_are_exact
    # shellcheck disable=SC2016
    holds '(.nodes[0].mps == "absent") as $absent | .runs[0]
        | if $absent then .settings.sharing == "timeslice" and (.warnings | join("") | test("take turns"))
          else .settings.sharing == "mps" end'
    holds '.runs[-1].settings.sharing == "timeslice"'
    nothing_is_left
}

@test "the lab is a billion plain terms on 1 and 4 cores, and on 1 and 4 ranks of one GPU" {
    succeeds plan "$JOBS/gpu/pi-lab.yaml" --topology 'core:4 pu:1' --gpus 1
    holds '[.runs[].settings | [.device, .ranks]] == [["cpu", 1], ["cpu", 4], ["gpu", 1], ["gpu", 4]]
        and all(.runs[].settings; .terms == 1e9 and .method == "plain" and .threads == 1)'
    succeeds "$JOBS/gpu/pi-lab.yaml" device=cpu terms=1000003
    sums_are_exact
}

@test "the lab runs as shipped" {
    needs_gpu
    succeeds "$JOBS/gpu/pi-lab.yaml"
    sums_are_exact
    holds '[.runs[].study.baseline] == [1, 1, 3, 3]'
    nothing_is_left
}

@test "device gpu never falls back" {
    CUDA_VISIBLE_DEVICES='' refuses 'has no usable GPU' "$JOBS/pi.yaml" device=gpu
    [[ ! -e results ]]
}
