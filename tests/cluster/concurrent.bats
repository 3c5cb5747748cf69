#!/usr/bin/env bats
# A sweep's runs side by side, over ssh and in a Slurm job.
# shellcheck disable=SC2016,SC2034,SC2154
load slurm

setup() {
    cluster_setup 3
    SHARED=$VC_DIR/shared
}

# job 'SCRIPT' 'LINE'...: job.yaml runs it, with $1 as the shared folder and $2 as n.
job() {
    printf '%s\n' "$1" | put script
    printf '%s\n' 'workload: command' 'device: cpu' 'concurrent: true' 'timeout: 60s' 'files: [script]' \
        "command: [sh, -e, script, '$SHARED', '{n}']" "${@:2}" | put job.yaml
}

# Ends all of a node's processes at once, as a reset would, but so that the head hears of it.
crash() {
    vc root "$1" sh -c 'pids=$(pgrep -U tester); kill -STOP $pids; kill -KILL $pids; true'
}

@test "no core is ever given to two runs, whatever their shapes, and each node has one login" {
    local seed=${SEED:-7} cases='' n
    local shapes=('ranks: 1' 'ranks: 1' 'ranks: 1, threads: 2' 'ranks: 2' 'ranks: 2, nodes: 2' 'ranks: 3, nodes: 3' 'ranks: 5')
    RANDOM=$seed
    for n in {10..33}; do
        cases+="{${shapes[RANDOM % 7]}, vars: {n: 0.$((RANDOM % 4))$n}}, "
    done
    job 'cpus=$(sed -n "s/^Cpus_allowed_list:\s*//p" /proc/self/status | tr , "\n" |
            while IFS=- read -r from to; do seq -f /tmp/cpu%g $from ${to:-$from}; done)
        mkdir $cpus
        echo + $2 >>$1/events; sleep $2; echo - $2 >>$1/events
        rmdir $cpus' 'vars: {n: 0}' "cases: [${cases%, }]"
    printf '%s\n' '#!/bin/sh' 'case "$*" in *_agent*) echo >>~/logins ;; esac; exec /usr/bin/ssh "$@"' | put spy/ssh
    on_head sh -c 'chmod +x spy/ssh; PATH=$PWD/spy:$PATH clusterrun job.yaml --hosts n1:2,n2:2,n3:2 --json'
    holds '.runs | any(.status == "ok") and all(.status == "ok" or .status == "skipped")'
    awk '$1 == "+" { open[$2]++ } $1 == "-" && !--open[$2] { delete open[$2] }
        { count = 0; for (run in open) count++; if (count > 1) overlapped = 1 } END { exit !overlapped }' "$SHARED/events"
    [[ $(on head 'wc -l <logins') == 3 ]]
    within 10 no_process_is_left
}

@test "large files go out and come home for runs that are side by side" {
    job 'cat data data >copy; echo $2 >>copy' 'ranks: 1' 'vars: {n: [1, 2, 3, 4]}'
    on head 'head -c 6000000 /dev/urandom >data; sed -i "s/\[script\]/[script, data]/" job.yaml'
    succeeds job.yaml --hosts n1 --out out
    on head 'for n in 1 2 3 4; do (cat data data; echo $n) | cmp - out/runs/00$n/copy; done'
    # Once, with the program, and not for each run.
    (($(on n1 'cat /sys/class/net/eth0/statistics/rx_bytes') < 11000000 + $(stat -Lc %s "$PROGRAM")))
}

@test "a node that is cut off costs only its own run, which is tried again elsewhere" {
    job 'echo $2 >>$1/starts; uname -n >from-$(uname -n)
        if test $(uname -n) = n2; then touch $1/up; sleep 600; fi' 'ranks: 1' 'restart: true' 'vars: {n: [1, 2, 3, 4, 5]}'
    start job.yaml --hosts n1:1,n2:1,n3:1 --out out --json
    within 60 test -e "$SHARED/up"
    vc cut n2
    finish
    exited 0
    complains 'will be tried again, since n2 is lost'
    holds '(.warnings | any(startswith("n2: "))) and (.runs[1] | .ranks[0].host != "n2" and .files_left.n2 != null)'
    [[ $(sort "$SHARED/starts" | xargs) == '1 2 2 3 4 5' ]]
    within 30 no_process_is_left
    vc heal
    on head 'clusterrun fetch out && test -s out/attempts/002/1/from-n2'
}

@test "a run that kills its node is tried only twice, and what no longer fits is left for --resume" {
    job 'test $2 != 1 || test -e $1/mended || { uname -n >$1/killer; sleep 600; }' 'ranks: 1' 'vars: {n: 0}' \
        'cases: [{vars: {n: 1}}, {vars: {n: 2}, nodes: 3, ranks: 3}, {vars: {n: [3, 4]}}]'
    start job.yaml --hosts n1:1,n2:1,n3:1 --out out --json
    for _ in 1 2; do
        within 60 test -s "$SHARED/killer"
        local host
        host=$(<"$SHARED/killer")
        rm "$SHARED/killer"
        crash "$host"
    done
    finish
    exited 3
    holds '[.runs[].status] == ["failed", "queued", "ok", "ok"] and (.error | contains("nodes that are left"))'
    holds '.runs[0].warnings | any(contains("not tried again"))'
    touch "$SHARED/mended"
    succeeds job.yaml --hosts n1:1,n2:1,n3:1 --resume out
    holds 'all(.runs[]; .files_left == null)'
}

@test "submit asks for room for the runs, which have one step on each node" {
    vc slurm >/dev/null
    job 'touch $1/up$2; until test -e $1/up1 -a -e $1/up2 -a -e $1/up3; do sleep 0.05; done' \
        'ranks: 1' 'threads: all' 'vars: {n: [1, 2, 3, 4, 5]}'
    script_for job.yaml n=1,2
    asks_for --nodes=2 --no-kill
    script_for job.yaml concurrent=false
    asks_for --nodes=1
    never_asks_for --no-kill
    succeeds submit job.yaml --wait
    holds '.status == "ok" and ([.runs[].ranks[].host] | unique == ["n1", "n2", "n3"])'
    within 30 no_process_is_left
}

@test "in a Slurm job, a node that shuts down costs only its run, and cancel interrupts the rest" {
    vc slurm >/dev/null
    job 'touch $1/up$2 $1/$(hostname); until test -e $1/go; do sleep 0.05; done' 'ranks: 1' 'threads: all' \
        'vars: {n: [1, 2, 3]}'
    succeeds submit job.yaml --out out
    within 60 test -e "$SHARED/n1" -a -e "$SHARED/n2" -a -e "$SHARED/n3"
    vc root n3 pkill -TERM -U tester -f '^[^ ]*clusterrun _agent'
    touch "$SHARED/go"
    capture "$CLUSTERRUN" fetch out --wait --json
    holds '[.runs[].status] == ["ok", "ok", "ok"]'
    rm "$SHARED"/{go,n?}
    vc slurm >/dev/null
    succeeds submit job.yaml --out cancelled
    within 60 test -e "$SHARED/n1" -a -e "$SHARED/n2" -a -e "$SHARED/n3"
    capture "$CLUSTERRUN" cancel cancelled
    capture "$CLUSTERRUN" fetch cancelled --wait --json
    holds '.status == "interrupted"'
}
