#!/usr/bin/env bats
# shellcheck disable=SC2016
load helpers
load made-results

SMALL=(device=cpu oversubscribe=true warmup=0 repeat=3)

@test "a scaling study gives its figures, findings and files" {
    needs_cores 2
    succeeds "$JOBS/pi-scaling.yaml" terms=1e8 ranks=2,1 repeat=3 --out out
    holds '.runs as [$two, $one] | $one.speedup == 1 and $one.efficiency == 1
        and ($two.speedup * $two.seconds.median / $one.seconds.median - 1 | fabs < 1e-12)
        and $two.efficiency == $two.speedup / 2 and $two.study.baseline == 2'
    holds '[.runs[].study | .compute + .transfer + .mpi + .idle - 1 | fabs < 1e-9] | all'
    holds '.findings[0] | startswith("Fastest: ")'
    complains 'speed-up  efficiency  serial'
    complains imbalance
    [[ $(jq -c . out/result.json) == "$(value .)" ]]
    [[ $(wc -l <out/results.csv) == 3 ]]
    grep -q 'Fastest: ' out/report.html
}

@test "times that follow Amdahl's law give back its serial fraction" {
    made r.json '[1, 2, 4, 8 | run({ranks: .}; 0.1 + 0.9 / . | steady)]'
    succeeds report r.json
    near '[.runs[].speedup]' '[1, 1.818, 3.077, 4.706]'
    near '[.runs[].efficiency]' '[1, 0.909, 0.769, 0.588]'
    near '[.runs[].study.serial_fraction]' '[null, 0.1, 0.1, 0.1]'
    near '[.runs[].study.spread]' '[0.02, 0.02, 0.02, 0.02]'
    holds '[.runs[].warnings[]] == []'
    holds '.findings[0] | startswith("Fastest: run 4 (ranks=8), at 4.71x the speed of run 1 (95% interval 4.6")'
}

@test "each problem has its own baseline, which is named when it is not one rank" {
    made r.json '[run({ranks: 1}; 8 | steady) + {status: "wrong"}, run({ranks: 2}; 4 | steady),
        run({ranks: 2, threads: 4}; 2 | steady), run({ranks: 4, terms: 5}; 1 | steady),
        run({ranks: 1, terms: 5}; 3 | steady), run({ranks: 2, terms: 7}; 1 | steady)]'
    succeeds report r.json
    near '[.runs[].speedup]' '[null, 1, 2, 3, 1, null]'
    near '[.runs[].efficiency]' '[null, 1, 0.5, 0.75, 1, null]'
    complains 'is run 2 (2 CPU ranks), not one rank'
}

@test "ranks that share a core or a GPU are labelled, and are no more hardware" {
    made r.json '[run({ranks: 1}; 8 | steady), run({ranks: 16}; 1 | steady)]'
    succeeds report r.json
    near '[.runs[1] | .speedup, .efficiency, .study.ideal]' '[8, 1, 8]'
    complains '8 cores, shared'
    made r.json '[run({device: "gpu"}; 3 | steady),
        run({device: "gpu", ranks: 4, sharing: "mps"}; 2 | steady),
        run({device: "gpu", ranks: 4, sharing: "timeslice"}; 4 | steady)]'
    succeeds report r.json
    near '[.runs[] | .speedup, .study.ideal, .study.serial_fraction]' '[1, 1, null, 1.5, 1, null, 0.75, 1, null]'
    complains '1 GPU, shared'
    complains 'add no hardware'
    made r.json '[run({device: "gpu"}; 3 | steady), run({device: "hybrid", ranks: 2}; 2 | steady) | .ranks[0].gpu = 0]'
    succeeds report r.json
    grep -q '1 GPU and CPU cores  .* 1.50x run 1' .err
}

@test "the findings name the part of the time that the measurements blame" {
    blames() {
        made r.json "[run({ranks: 1}; 2 | steady), run({ranks: 2}; 2 | steady)]" \
            ".runs[1].ranks[0].seconds = $2 | .runs[1].ranks[1].seconds = $3"
        succeeds report r.json
        complains "efficiency of 50%; the largest loss, 50% of its time, is in $1"
        complains 'no clear winner'
    }
    blames MPI '{compute: 1, mpi: 1}' '{compute: 1, mpi: 1}'
    blames transfers '{compute: 1, transfer: 1}' '{compute: 1, transfer: 1}'
    blames 'the computing' '{compute: 2}' '{compute: 2}'
    blames 'waiting for the slowest' '{compute: 0, mpi: 2}' '{compute: 2}'
    near '[.runs[1].study | .compute, .mpi, .imbalance]' '[0.5, 0.5, 1]'
}

@test "devices and precisions are set against the first of their group" {
    made r.json '[run({ranks: 8, precision: "double"}; 8 | steady), run({ranks: 8, precision: "single"}; 4 | steady),
        run({device: "gpu", streams: 2, precision: "double"}; 16 | steady),
        run({device: "gpu", streams: 2, precision: "single"}; 0.5 | steady),
        run({ranks: 8, precision: "single", terms: 5}; 1 | steady)]'
    succeeds report r.json
    near '[.runs[].study.ratio]' '[1, 2, 0.5, 16, null]'
    holds '[.runs[].speedup] | unique == [null]'
    complains '16.0x run 1'
    succeeds "$JOBS/matmul-scaling.yaml" "${SMALL[@]}" batch=100 ranks=1,2 precision=single,double
    holds '[.runs[] | [.settings.ranks, .settings.precision]] as $all | [.runs[]
        | $all[.study.ratio_to - 1] == [.settings.ranks, "single"] and .speedup > 0] | all'
}

@test "short, noisy and unrepeated runs are warned of" {
    made r.json '[run({ranks: 1}; [1, 1, 1, 1, 9]), run({ranks: 2}; [1, 1.2, 1.4]),
        run({ranks: 3}; 0.001 | steady), run({ranks: 4}; [1])]'
    succeeds report r.json
    holds '[.runs[].warnings | length] == [0, 1, 1, 1]'
    grep -q 'too noisy.*(run 2)' .err
    grep -q 'too short.*(run 3)' .err
    grep -q 'fewer than 3 repeats.*(run 4)' .err
}

@test "weak scaling keeps the work for each rank" {
    sizes() {
        succeeds plan "$JOBS/$1-weak.yaml" --topology 'core:4 pu:1' "$2=1000"
        holds "[.runs[].settings.$2] == $3"
    }
    sizes pi terms '[1000, 2000, 4000]'
    sizes matmul batch '[1000, 2000, 4000]'
    sizes nbody bodies '[1000, 1414, 2000]'
    succeeds "$JOBS/nbody-weak.yaml" "${SMALL[@]}" bodies=100 ranks=1,4
    holds '.runs as [$one, $four] | $four.verified and $four.work == 4 * $one.work
        and ($four.speedup * $four.seconds.median / $one.seconds.median - 4 | fabs < 1e-9)
        and $four.study.serial_fraction == null and $four.for_one_rank == {bodies: 100}'
}

@test "weak scaling refuses a size that a file fixes, and skips one past the limit" {
    refuses 'fixes its size' "$JOBS/nbody-figure8.yaml" scaling=weak
    succeeds plan "$JOBS/pi-weak.yaml" --topology 'core:2 pu:1' terms=1e15
    holds '[.runs[].status] == ["queued", "skipped"] and (.runs[1].reason | contains("2e15, past its limit"))'
}

@test "a program's own times make a study, with a series and a column for each var" {
    printf '%s\n' 'workload: command' 'command: [echo, "took {t}"]' 'vars: {t: [3, 4]}' \
        "metrics: {seconds: 'took (.)'}" 'scaling: weak' >job.yaml
    succeeds job.yaml "${SMALL[@]}" ranks=1,2 --out out
    holds '[.runs[] | .speedup, .study.baseline] == [1, 1, 2, 1, 1, 3, 2, 3]'
    complains 'Fastest: run 4 (ranks=2) of those with t=4'
    grep -q '^result,run,.*,vars_t,' out/results.csv
}

@test "a failed run is recorded, and resuming does it alone and measures against it" {
    printf '%s\n' 'workload: pi' 'terms: 1e6' 'scaling: weak' \
        'cases: [{ranks: 1, timeout: 1ms}, {ranks: 2}, {ranks: 3}]' >job.yaml
    capture "$CLUSTERRUN" job.yaml "${SMALL[@]}" --out out --json
    exited 3
    holds '[.runs[].status] == ["failed", "ok", "ok"] and [.runs[].study.baseline] == [null, 2, 2]'
    grep -q 'run 1, failed' out/report.html
    kept=$(value '[.runs[1:][].seconds]')
    refuses 'scaling is not what it was' --resume out scaling=strong
    succeeds --resume out timeout=5m
    holds '[.runs[].study.baseline] == [1, 1, 1] and (.findings | map(contains("not one rank")) | any | not)'
    [[ $(value '[.runs[1:][].seconds]') == "$kept" ]]
    [[ $(grep -c ',ok,' out/results.csv) == 3 ]]
}

@test "resuming keeps a newer release's fields and words" {
    succeeds "$JOBS/pi.yaml" "${SMALL[@]}" terms=1e6 ranks=1,2 --out out
    value "$NEWER | .runs[1].status = \"queued\"" >out/result.json
    succeeds --resume out
    holds '[.runs[].status] == ["ok", "ok"]' out/result.json
    holds '.runs[0] | [.later, .settings.later, .settings.bind, .seconds.later, .ranks[0].later]
        == [[2], 3, "sockets", "x", true]' out/result.json
    holds '.later == {a: [1]} and .nodes[0].later == 1' out/result.json
}

@test "an interrupted study has a report of what it finished" {
    start "$JOBS/pi-scaling.yaml" "${SMALL[@]}" terms=1e6,1e15 ranks=1 --out out
    within 60 holds '.runs[0].status == "ok"' out/result.json
    # shellcheck disable=SC2154
    kill -TERM "$launcher"
    finish
    exited 143
    grep -q 'status interrupted' out/report.html
    [[ $(grep -c ',ok,' out/results.csv) == 1 ]]
}

@test "the shipped studies fit a board, and those for a GPU need one" {
    for job in "$JOBS"/*-scaling.yaml "$JOBS"/*-weak.yaml; do
        succeeds plan "$job" --topology 'core:6 pu:1'
        holds '[.runs[].settings.ranks] == [1, 2, 4, 6]'
    done
    succeeds plan "$JOBS/gpu/ranks-per-gpu.yaml" --topology 'core:2 pu:1' --gpus 1
    holds '[.runs[] | .settings.ranks, .status] == [1, "queued", 2, "queued", 4, "queued"]'
    succeeds plan "$JOBS/gpu/cpu-vs-gpu.yaml" --topology 'core:4 pu:1' --gpus 1
    holds '[.runs[].settings | .device + .precision] == ["cpudouble", "cpusingle", "gpudouble", "gpusingle"]'
}

@test "the matmul studies fit a Nano, and last longer than a power sensor's 0.5 s at an AGX Orin's 205 GB/s" {
    "$ROOT/tests/make-board" nano root
    echo 'MemAvailable: 2000000 kB' >root/proc/meminfo
    for job in "$JOBS"/matmul-{scaling,weak}.yaml; do
        CLUSTERRUN_SYSROOT=$WORK/root succeeds plan "$job" ranks=4 oversubscribe=true
        holds '.runs[0].settings | .data == "resident" and .repeat * .batch * 3 * .size * .size * 8 / 205e9 > 0.5'
    done
}

@test "on a GPU, the studies of sharing and of devices give their ratios" {
    needs_gpu
    succeeds "$JOBS/gpu/ranks-per-gpu.yaml" bodies=2048 repeat=1 ranks_per_gpu=1,2
    holds '[.runs[].study | .shared, .ideal] == [false, 1, true, 1]'
    succeeds "$JOBS/gpu/cpu-vs-gpu.yaml" bodies=2048 repeat=1
    holds '[.runs[].study.ratio_to] == [1, 1, 1, 1]'
}
