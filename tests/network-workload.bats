#!/usr/bin/env bats
# The network workload on one machine.
load helpers

SMALL=(network oversubscribe=true repeat=1 warmup=0)

@test "the example job times two ranks at every size, and draws the curves" {
    succeeds "$JOBS/network.yaml" oversubscribe=true --out out
    holds '.runs[0] | .verified and .settings.ranks == 2 and .settings.device == "cpu" and .settings.balance == null'
    holds '.runs[0] | .rate.unit == "B/s" and .answer.latency > 0 and .answer.bandwidth > 1 / .answer.latency'
    holds '.runs[0].series | [.latency[][0]] == [range(23) | pow(2; .)]
        and (.latency[22][1] * .bandwidth[22][1] / 4194304 - 1 | fabs < 1e-9)'
    grep -q '^  latency  *[0-9.]* [num]s$' out/report.txt
    grep -q '^  bandwidth  *[0-9.]* [MG]B/s$' out/report.txt
    grep -q 'set logscale x' out/plots/{latency,bandwidth}.gp
}

@test "every pattern takes sizes that are no powers of two, and any count of ranks" {
    succeeds "${SMALL[@]}" pattern=pingpong,allreduce,alltoall ranks=3 smallest=3 largest=16
    holds '[.runs[] | .verified and [.series.latency[][0]] == [3, 6, 12, 16]] == [true, true, true]'
    holds '[.runs[].work] == [2 * 300 * (37 + 19), 3 * 300 * 37, 6 * 300 * 37]'
    holds '.runs[2] | .answer.bandwidth * .series.latency[3][1] / (2 * 16) - 1 | fabs < 1e-9'
}

@test "compare judges latency and bandwidth, and a sweep shows both" {
    succeeds network oversubscribe=true repeat=5 pattern=pingpong,alltoall largest=8 --out old
    holds 'all(.runs[]; .answer == (.metrics | map_values(.median)) and all(.metrics[]; .samples | length == 5))'
    grep -q 'latency [0-9.]* [num]s, bandwidth [0-9.e-]* [MG]B/s' old/report.txt
    cp -r old new
    # steady FOLDER LATENCY BANDWIDTH
    steady() {
        jq --argjson latency "$2" --argjson bandwidth "$3" '
            def near($x): . + {samples: [range(5) | $x * (1 + . / 100)], min: $x, median: (1.02 * $x), max: (1.04 * $x)};
            .runs[].metrics |= (.latency |= near($latency) | .bandwidth |= near($bandwidth))' "$WORK/.out" >"$1/result.json"
    }
    steady old 1e-4 1e8
    steady new 2e-4 2e8
    capture "$CLUSTERRUN" compare old new --json
    holds '.status == "worse" and [.runs[].metrics[].verdict] == ["worse", "better", "worse", "better"]'
}

@test "a sweep over its ranks claims no speed-up" {
    succeeds "${SMALL[@]}" pattern=alltoall ranks=2,3 largest=8
    holds '[.runs[] | .verified and .speedup == null] == [true, true]'
}

@test "what it cannot do is refused" {
    refuses 'two ranks or more' network ranks=1
    refuses 'runs only on the CPU' network device=gpu
    refuses 'smallest is above largest' network smallest=2^23
    succeeds plan "$JOBS/network.yaml" --topology 'core:4 pu:1' ranks=doubling
    holds '[.runs[].status == "skipped"] == [true, false, false]'
}

@test "a job's own vars may have its keys' names" {
    printf '%s\n' 'workload: command' 'command: [echo, "{pattern}", "{largest}"]' 'device: cpu' \
        'vars: {pattern: a, largest: b}' >job.yaml
    succeeds plan job.yaml pattern=stripes largest=0.5
    holds '.runs[0].settings.vars == {pattern: "stripes", largest: "0.5"}'
}
