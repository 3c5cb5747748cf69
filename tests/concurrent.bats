#!/usr/bin/env bats
# A sweep's runs side by side, on this machine.
# shellcheck disable=SC2016,SC2154
load helpers

# job 'SCRIPT' 'LINE'...: job.yaml runs it on two cores at most, with $0 as this folder and $1 as n.
job() {
    needs_cores 2
    printf '%s\n' "$1" >script
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'concurrent: true' 'timeout: 60s' \
        "command: [sh, -ec, '. \$0/script', '$WORK', '{n}']" 'cluster: hosts' "${@:2}" >job.yaml
    echo 'localhost slots=2' >hosts
}

@test "runs overlap, and each has its own folder, log, status and timeout" {
    job 'echo "run $1"; echo $1 >mine; touch $0/up$1
        case $1 in
        1) until test -e $0/up4; do sleep 0.05; done ;;
        2) exit 7 ;;
        3) sleep 600 ;;
        esac' 'cases: [{vars: {n: 1}}, {vars: {n: 2}}, {vars: {n: 3}, timeout: 1s}, {vars: {n: 4}}]' 'vars: {n: 0}'
    capture "$CLUSTERRUN" job.yaml --out out --json
    exited 3
    holds '[.runs[].status] == ["ok", "failed", "failed", "ok"]'
    holds '(.runs[1].reason | contains("7")) and (.runs[2].reason | contains("timeout"))'
    holds '.runs[0].ranks[0].cpus != .runs[3].ranks[0].cpus'
    holds '.runs[0] | .shared_nodes and .energy == null and (.notes | any(contains("shared nodes")))'
    for n in 1 2 3 4; do
        [[ $(<out/runs/00$n/mine) == "$n" && $(<out/logs/00$n-output.log) == "run $n" ]]
    done
    within 10 nothing_is_left
}

@test "built-in workloads give the same answers, and compare pairs them with a warning" {
    succeeds pi device=cpu ranks=1 terms=1e5,2e5,3e5 --out alone
    holds '[.runs[].shared_nodes] == [null, null, null]'
    succeeds pi device=cpu ranks=1 terms=1e5,2e5,3e5 concurrent=true --out beside
    holds "[.runs[].answer] == $(value '[.runs[].answer]' alone/result.json) and all(.runs[]; .verified)"
    capture "$CLUSTERRUN" compare alone beside --json
    holds '(.runs | length == 3 and all(.old and .new)) and (.warnings | any(contains("shared nodes")))'
}

@test "the launcher raises its soft limit on open files, since each run takes some" {
    job 'grep "open files" /proc/$(cat $0/pid)/limits >$0/limit$1' 'vars: {n: [1, 2]}'
    capture sh -c 'ulimit -Sn 64 && echo $$ >pid && exec "$0" job.yaml' "$CLUSTERRUN"
    exited 0
    read -r _ _ _ soft hard _ <limit2
    [[ $soft == "$hard" && $soft != 64 ]]
}

@test "small runs do not keep a large one waiting" {
    job 'echo $1 >>$0/order; case $1 in 1) sleep 0.6 ;; esac' 'vars: {n: 0}' \
        'cases: [{vars: {n: 1}}, {vars: {n: 2}, threads: 2}, {vars: {n: [3, 4]}}]'
    succeeds job.yaml
    [[ $(head -n 2 order | xargs) == '1 2' ]]
}

@test "after Ctrl-C or a kill, files are kept and --resume does the rest, side by side or not" {
    job 'echo $1 >>$0/starts; test $1 = 1 || test -e $0/go || { touch early $0/up$1; sleep 600; }' \
        'vars: {n: [1, 2, 3, 4]}'
    start job.yaml --out out
    within 60 test -e up2 -a -e up3
    kill -INT "$launcher"
    finish
    exited 130
    holds '[.runs[].status] == ["ok", "interrupted", "interrupted", "queued"]' out/result.json
    within 10 nothing_is_left
    rm up2 up3
    start job.yaml --resume out
    within 60 test -e up2 -a -e up3
    kill -KILL "$launcher"
    within 30 nothing_is_left
    touch go
    succeeds job.yaml --resume out concurrent=false
    holds '[.runs[].shared_nodes] == [true, null, null, null]'
    [[ $(sort starts | xargs) == '1 2 2 2 3 3 3 4' ]]
    ls out/attempts/00{2,3}/{1,2}/early
}

@test "it keeps off another job's core, takes it once it is free, and can be detached" {
    job 'touch $0/up$1; until test -e $0/up2; do sleep 0.05; done' 'vars: {n: [1, 2]}'
    "$CLUSTERRUN" device=cpu name=other --hosts localhost -n "$(($("$CLUSTERRUN" plan pi device=cpu --json | jq '.nodes[0].cores') - 1))" \
        -- sh -c 'touch held; until test -e release; do sleep 0.05; done' &>other.log </dev/null 3>&- &
    within 60 test -e held
    refuses "job other has CPUs" job.yaml busy=refuse threads=2
    succeeds job.yaml busy=wait --detach --out out
    within 60 test -e up1
    sleep 1.5 # a second run would have started by now
    [[ ! -e up2 ]]
    touch release
    within 60 sh -c 'jq -e ".status == \"ok\"" out/result.json'
    within 10 nothing_is_left
}

@test "a run that fits beside another job starts, although a later one has to wait" {
    job 'touch $0/up$OMP_NUM_THREADS' 'vars: {n: 1}'
    "$CLUSTERRUN" device=cpu name=other --hosts localhost -n "$(($("$CLUSTERRUN" plan pi device=cpu --json | jq '.nodes[0].cores') - 1))" \
        -- sh -c 'touch held; until test -e up1; do sleep 0.05; done' &>other.log </dev/null 3>&- &
    within 60 test -e held
    succeeds job.yaml busy=wait threads=1,2
    [[ -e up2 ]]
}

@test "every run of a program from the command line gets all of the input" {
    head -c 3000000 /dev/zero | "$CLUSTERRUN" -n 1 device=cpu concurrent=true repeat=1,2 -- wc -c >counts 3>&-
    [[ $(xargs <counts) == '3000000 3000000 3000000' ]]
}

@test "plan shows the first runs side by side, one to a GPU" {
    local machine=(--topology 'core:8 pu:1' --hosts 'a,b' concurrent=true 'terms={from: 1000, to: 1019}')
    succeeds plan pi ranks=2 device=cpu "${machine[@]}"
    complains 'the first 8 runs start side by side'
    holds '[.runs[:8][].ranks[] | [.host, .cpus]] | unique | length == 16'
    succeeds plan pi ranks=1 device=gpu --gpus 2 "${machine[@]}"
    complains 'the first 4 runs'
    holds '[.runs[:4][].ranks[] | [.host, .gpu]] | unique | length == 4'
    succeeds plan pi nodes=1 ranks_per_gpu=2 device=gpu --gpus 1 "${machine[@]}"
    complains 'the first 2 runs'
    succeeds plan pi device=cpu "${machine[@]}"
    complains 'leaves no room for the second'
}

@test "runs whose memory does not fit together are not side by side" {
    needs_cores 2
    succeeds plan matmul device=cpu ranks=1 size=1000 seed=1,2 concurrent=true
    complains 'the first 2 runs'
    # Three matrices of doubles, in 60% of what is free.
    local size
    size=$(value '.nodes[0].memory_available * 0.6 / 24 | sqrt | floor')
    succeeds plan matmul device=cpu ranks=1 size="$size" seed=1,2 concurrent=true
    holds '(.runs[0].memory | add) * 2 > .nodes[0].memory_available'
    complains 'leaves no room for the second'
}
