#!/usr/bin/env bats
# `clusterrun bench`. The benchmarks of `make bench` are in tests/bench/.
# shellcheck disable=SC2016,SC2154

load helpers

bench_pi() {
    succeeds bench time=1s workload=pi device=cpu "$@"
}

# edited FROM TO 'JQ FILTER': a result that another cluster might have given.
edited() {
    mkdir -p "$2"
    jq "$3" "$1/result.json" >"$2/result.json"
}

@test "bench runs every part, and leaves a card that report and list know" {
    "$ROOT/tests/make-board" orin-nano root
    CLUSTERRUN_SYSROOT=$WORK/root succeeds bench time=2s device=cpu name='my | lab' --out out
    holds '[.runs[] | select(.status == "ok" and .verified) | .settings.workload]
        == ["memory", "pi", "matmul", "eigen", "nbody", "linpack", "linpack"]'
    holds '.bench.skipped == {network: "it needs two nodes or more"}'
    local rate
    rate=$(value '.runs[] | select(.settings.precision == "mixed") | .rate.value / 1e9')
    awk -F '|' -v rate="$rate" '/^\| linpack mixed \| CPU \| GFLOP/ { found = ($5 / rate - 1) ^ 2 < 1e-4 }
        END { exit !found }' out/card.md
    for text in '### my \| lab' 'Orin Nano' 'power mode MAXN_SUPER' 'hottest: 58 °C' \
        'throttling: none' 'skipped network: it needs two nodes'; do
        grep -qF -- "$text" out/card.md || die "the card lacks: $text"
    done
    grep -q 'linpack double' out/report.html
    capture "$CLUSTERRUN" report out
    cmp "$WORK/.out" out/report.txt
    prints 'memory triad'
    (($(wc -l <"$WORK/.out") <= 24))
    succeeds list
    holds '.results[0] | .workload == "bench" and .passed == 7'
    succeeds plan out/job.yaml
    holds '.runs | length == 7'
}

@test "a missing library skips its parts, and a broken one fails them; the others run" {
    take_openblas_from lib
    touch lib/libopenblas.so.0
    succeeds bench time=1s workload=eigen,nbody device=cpu
    holds '[.runs[].settings.workload] == ["nbody"]'
    complains 'skipped eigen 256x256 on the CPUs of 1 node: '
    complains 'cannot load OpenBLAS'
    echo 'int nothing;' | cc -shared -x c -o lib/libopenblas.so.0 -
    capture "$CLUSTERRUN" bench time=1s workload=eigen,nbody device=cpu --out out
    exited 3
    holds '[.runs[].status] == ["failed", "ok"]' out/result.json
    prints 'failed eigen 256x256 on the CPUs of 1 node: '
}

@test "a stopped bench keeps its finished parts and its card, and goes on as a bench" {
    start bench time=3s workload=pi,nbody device=cpu --hosts localhost --out out
    within 60 grep -qF '[1/2]' "$WORK/.err"
    kill -TERM "$launcher"
    finish
    exited 143
    holds '.status == "interrupted" and .runs[0].status == "ok"' out/result.json
    grep -qE '^\| nbody single .* (interrupted|not run) ' out/card.md
    prints 'To go on: clusterrun --resume out --hosts localhost'
    edited out moved '.nodes[0].host = "another"'
    cp out/job.yaml moved
    refuses 'give the same --cluster or --hosts' --resume moved
    local rate
    rate=$(value '.runs[0].rate.value' out/result.json)
    succeeds --resume out --hosts localhost
    holds ".runs[0].rate.value == $rate and .runs[1].status == \"ok\""
    grep -q 'every answer passed' out/card.md
}

@test "two benches are compared by rate, whatever their sizes, and wall power only with its like" {
    bench_pi --out made
    edited made old '.runs[0] |= (.seconds = {median: 1, min: 1, max: 1, samples: [1, 1, 1]}
        | .work = 4e9 | .rate.value = 4e9 | .energy = {watts: 8, joules: 8, source: "Jetson rail VDD_IN"})'
    edited old new '.runs[0] |= (.settings.terms = 1e3 | .work = 2e9 | .rate.value = 2e9)'
    capture "$CLUSTERRUN" compare old new
    exited 1
    grep -qE 'pi, CPU, 1 node +Gterms/s +4.00 +2.00 +0.500 +0.500 +0.250 +slower' "$WORK/.out"
    prints 'some sizes differ'
    edited old wall '.runs[0].energy.source = "wall power, from power_command"'
    succeeds compare new wall
    holds '.runs[0] | .verdict == "faster" and [.metrics[].name] == ["rate"]'
    complains 'the energy in NEW is wall power'
}

@test "the card names a slow node among its like, throttling, and emulated double precision" {
    bench_pi --out made
    edited made three '.nodes = [.nodes[0] | .host = ("a", "b", "c")] | .nodes[2].cpu = "another"
        | .runs[0] |= (.settings.nodes = 3 | .seconds = {median: 1, min: 1, max: 1, samples: [1]}
            | .ranks = [.ranks[0] | .share = 1 / 3 | .host = ("a", "b", "c")]
            | .ranks[].seconds.compute = 0.5 | .ranks[1, 2].seconds.compute = 1
            | .sensors[0] += {host: "b", cpu_celsius: 97, throttled: true, throttled_by: "heat"}
            | .emulated_share = 0.98)'
    capture "$CLUSTERRUN" report three
    prints 'slow node: b has 50% of the speed of a, in pi on the CPU'
    [[ $(grep -c 'slow node' "$WORK/.out") == 1 ]]
    prints 'hottest: 97 °C, the CPU of b; throttling: b (heat)'
    prints 'emulated (98% through INT8)'
    edited three single '.runs[0] |= (.settings.nodes = 1 | .ranks |= .[2:])'
    capture "$CLUSTERRUN" report single
    prints '1 node: c'
    edited three even '.runs[0] |= (.ranks[1].seconds.compute = 0.55 | .emulated_share = 0)'
    capture "$CLUSTERRUN" report even
    prints 'slow nodes: none'
    prints ': native'
}

@test "size sets Linpack's, and what bench cannot do is refused before anything runs" {
    succeeds bench workload=linpack device=cpu size=300
    holds '[.runs[].settings | .size, .precision] == [300, "double", 300, "mixed"]'
    rm -r results
    refuses 'Linpack cannot run: the run needs' bench size=1e6 device=cpu
    [[ $(<"$WORK/.err") != *memory_check* ]]
    refuses "write 'clusterrun bench'" submit bench
    refuses "size is Linpack's" bench size=auto workload=pi
    refuses "bench has no workload 'hpl'" bench workload=pi,hpl
    refuses "not 'ranks=2'" bench ranks=2
    refuses 'time' bench time=5
    refuses 'no part can run: it needs two nodes' bench workload=network device=cpu
    [[ ! -e results ]]
}
