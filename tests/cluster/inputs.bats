#!/usr/bin/env bats
# A sweep's files on the nodes, from its first run to its last.
# shellcheck disable=SC2016,SC2034 # `finish` waits for $launcher
load helpers

setup() { cluster_setup 1; }

# prepare_sweep N: on n1, its Nth run will wait until `go_on`.
prepare_sweep() {
    put bin/program <<'END'
#!/bin/sh
cat data/* | wc -l
touch ~/began-$1
while test -e ~/hold-$1; do sleep 0.05; done
END
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'command: [bin/program, "{n}"]' \
        'vars: {n: [1, 2, 3]}' 'files: [data]' 'expect: ^50$' | put job.yaml
    on head 'chmod +x bin/program; mkdir data; for i in $(seq 50); do echo $i >data/$i; done'
    on n1 "touch hold-$1"
}

go_on() {
    on n1 'rm hold-*'
    finish
}

@test "files are offered once, in a batch, and do not expire while a sweep uses them" {
    prepare_sweep 1
    put spy/ssh <<<$'#!/bin/sh\ntee -a ~/sent | /usr/bin/ssh "$@"'
    on head 'chmod +x spy/ssh'
    vc exec head sh -c 'PATH=~/spy:$PATH clusterrun job.yaml --hosts n1 --json' \
        >"$WORK/.out" 2>"$WORK/.err" </dev/null 3>&- &
    launcher=$!
    within 60 on n1 'test -e began-1'
    on n1 'touch -d "8 days ago" .cache/clusterrun/n1/????????????????-?'
    on head 'clusterrun jobs/pi.yaml device=cpu terms=10 ranks=1 --hosts n1'
    go_on
    exited 0
    [[ $(on head "grep -ac '\"verb\":\"offer\"' sent") == 2 ]] # the program, and the folder
}

@test "the launcher's own log is not sent, though it is among the files" {
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'files: [.]' \
        'command: [sh, -c, "test -e job.yaml -a ! -e log"]' | put project/job.yaml
    on head 'cd project; clusterrun job.yaml --hosts n1 &>log'
}

@test "a node's own original that changes stops the sweep, and --resume gives the node a copy" {
    prepare_sweep 2
    on head 'tar c bin' | vc exec n1 tar x
    start job.yaml --hosts n1 --out out --json
    within 60 on n1 'test -e began-2'
    on n1 'sed -i "s/^cat/exit 1; &/" bin/program'
    go_on
    exited 3
    complains 'bin/program has changed or gone'
    holds '[.runs[].status] == ["ok", "ok", "failed"] and (.runs[1].warnings | any(test("on n1, .*program changed")))'
    succeeds job.yaml --hosts n1 --resume out
}

@test "a submitted job's file may be edited before --resume, though it is among the files" {
    vc slurm >/dev/null
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'command: [sleep, "0.2"]' \
        'files: [.]' 'timeout: 1ms' | put project/job.yaml
    capture "$CLUSTERRUN" submit --wait project/job.yaml --out out
    exited 3
    on head 'sed -i s/1ms/5m/ project/job.yaml'
    succeeds submit --wait project/job.yaml --resume out
}
