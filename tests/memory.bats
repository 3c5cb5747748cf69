#!/usr/bin/env bats
# The memory workload on one machine. drivers.bash has its test for every GPU driver.
load helpers
load topology

SMALL=(memory device=cpu oversubscribe=true)

# with_caches SIZE: hwloc then finds one such cache for all cores.
with_caches() {
    needs_hwloc 2.0 # for HWLOC_SYNTHETIC
    HWLOC_SYNTHETIC="pack:1 l2:1(size=$1) core:$(nproc --all) pu:1"
    export HWLOC_SYNTHETIC HWLOC_COMPONENTS=synthetic HWLOC_THISSYSTEM=1
}

@test "the example job gives both rates for each repeat, and the node's" {
    succeeds "$JOBS/memory.yaml" device=cpu --out out
    holds '.runs[0] | .verified and .settings.bytes == "auto" and .rate.unit == "B/s" and .work > 10 * 5 / 3 * 4e8'
    holds '.runs[0] | .answer == (.metrics | map_values(.median)) and (.answer | keys) == ["copy", "triad"]'
    holds 'all(.runs[0].metrics[]; .better == "higher" and .unit == "B/s" and (.samples | length) == 3)'
    holds '.runs[0] | .by_node == [{host: .ranks[0].host} + .answer]'
    grep -q '^  triad  *[0-9.]* [MG]B/s$' out/report.txt
}

# An array is whole blocks of 8192 bytes: 40 of them in a third of 1e6.
@test "any ranks and threads pass, and the work is STREAM's count of bytes" {
    succeeds "${SMALL[@]}" bytes=1e6 ranks=1,3 threads=1,3 repeat=2 warmup=0
    holds '[.runs[] | .verified and .speedup == null and .work == .settings.ranks * 10 * 5 * 40 * 8192] == [true, true, true, true]'
    succeeds "${SMALL[@]}" bytes=1e5 ranks=1 threads=5 warmup=2
    holds '.runs[0].verified'
}

@test "the fastest passes fit in the time that all took" {
    succeeds "${SMALL[@]}" bytes=3e7 ranks=2 repeat=1
    holds '.runs[0] | .work * (2 / .answer.copy + 3 / .answer.triad) / 5 <= .seconds.median * 1.01'
}

@test "auto grows with the caches, and a size within them gets a warning" {
    with_caches 41943040
    succeeds "${SMALL[@]}" ranks=2 warmup=0 repeat=1
    holds '.runs[0] | .work == 10 * 5 * 4 * 41943040 and all(.warnings[]; contains("caches") | not)'
    succeeds "${SMALL[@]}" ranks=2 bytes=1e6
    holds 'any(.runs[0].warnings[]; contains("not well past its caches") and contains("bytes=251658240"))'
}

@test "compare judges each rate" {
    succeeds "${SMALL[@]}" bytes=1e6 ranks=1 repeat=5 --out old
    cp -r old new
    jq '.runs[0].metrics.triad |= (.samples = [100, 101, 102, 103, 104] | .min = 100 | .median = 102 | .max = 104)' \
        old/result.json >new/result.json
    capture "$CLUSTERRUN" compare old new --json
    holds '.status != "ok" and ([.runs[0].metrics[] | .name, .ratio < 0.01] == ["copy", false, "triad", true])'
}

@test "arrays that do not fit are refused" {
    refuses 'would fit' "${SMALL[@]}" bytes=1e15
    refuses 'bytes must be' "${SMALL[@]}" bytes=10
    mkdir -p root/proc
    echo 'MemAvailable: 60000 kB' >root/proc/meminfo
    export CLUSTERRUN_SYSROOT=$WORK/root
    refuses 'would fit' "${SMALL[@]}" ranks=1
    succeeds "${SMALL[@]}" ranks=1 "$(grep -oE 'bytes=[0-9]+' "$WORK/.err")"
}

@test "auto passes on the GPU, in several launches where it is large" {
    needs_gpu
    succeeds "$JOBS/memory.yaml" device=gpu
    holds '.runs[0] | .verified and .ranks[0].device == "gpu" and .answer.copy > 0 and .work > 10 * 5 / 3 * 4e8'
}
