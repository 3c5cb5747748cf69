#!/usr/bin/env bats
# What happens to the files that runs write on other nodes.
# shellcheck disable=SC2016
load helpers

setup() { cluster_setup 2; }

# script 'SHELL COMMANDS' LINE...: job.yaml on head, for one CPU rank on each node.
script() {
    echo "$1" | put script.sh
    printf '%s\n' 'workload: command' 'device: cpu' 'nodes: all' 'ranks_per_node: 1' \
        'command: [sh, script.sh]' 'files: [script.sh]' "${@:2}" | put job.yaml
}

# contents FOLDER: NAME:LINE for each line of its files.
contents() {
    on head "cd $1; grep -r . | LC_ALL=C sort | xargs"
}

is_clean() {
    on "$1" 'test -z "$(find .cache/clusterrun/*/ -maxdepth 1 -name "clusterrun-*")"'
}

# kill_launcher_once HOST...: when the program there has made ~/ready.
kill_launcher_once() {
    for host; do within 60 on "$host" 'rm ready'; done
    signal_launcher KILL && finish
    within 30 no_process_is_left
}

small_disk() {
    root_on head 'mkdir /home/tester/small; mount -t tmpfs -o size=4m,mode=777 small /home/tester/small'
}

@test "a program has the user's umask everywhere, and its files come home as they were" {
    script 'umask >mask; echo >tool; chmod 751 tool; ln -s tool link; ln -s /no/where dangling; mkdir empty shut
        echo a >"$(printf "caf\351")"; echo b >"$(printf "caf\350")"; echo c >"$(printf "two\nlines")"
        echo d >shut/file; chmod 400 shut/file; chmod 500 shut; touch -d 2001-02-03 old shut
        mkdir hidden; echo e >hidden/file; chmod 0 hidden/file hidden'
    for host in head n1; do
        on head "umask 027; clusterrun job.yaml --hosts $host --out $host"
        on head "cd $host/runs/001; cat mask; date -r old +%F; date -r shut +%F; cat hidden/file
            find . -mindepth 1 -printf '%p %y %m %l\n' | LC_ALL=C sort" >"$WORK/$host"
    done
    diff -a "$WORK/head" "$WORK/n1"
    [[ $(head -n 4 "$WORK/n1" | xargs) == '0027 2001-02-03 2001-02-03 e' && $(wc -l <"$WORK/n1") == 18 ]]
    is_clean n1
}

@test "one node's link cannot lead another's files out of the result" {
    on head 'mkdir outside'
    script 'if test "$(hostname)" = n1; then ln -s ~/outside data; ln -s ~/outside on-n2
        else mkdir data; echo mine >data/file; fi'
    succeeds job.yaml --hosts n1,n2 --out out
    on head 'rmdir outside'
    [[ $(contents out/runs/001) == on-n2-2/data/file:mine ]]
}

@test "files that do not fit on the head wait on their node, however old, until fetch brings them" {
    small_disk
    script 'head -c 5000000 /dev/zero >big; echo "$V" >small' 'env: {V: [1, 2]}'
    capture "$CLUSTERRUN" job.yaml --hosts n1 --out small/out
    exited 3
    complains 'No space left'
    prints 'clusterrun fetch small/out'
    on n1 'find .cache/clusterrun/n1/clusterrun-* -exec touch -d 1970-01-02 {} +'
    succeeds jobs/pi.yaml terms=1000 ranks=1 --hosts n1
    capture "$CLUSTERRUN" fetch small/out
    exited 3
    complains 'No space left'
    root_on head 'mount -o remount,size=20m /home/tester/small'
    for _ in 1 2; do
        succeeds fetch small/out
        holds '[.runs[] | .files, .files_left] == ["runs/001", null, "runs/002", null]'
        [[ $(on head 'cd small/out/runs; find . -type f -printf "%P:%s\n" | sort | xargs; cat */small') == \
            $'001/big:5000000 001/small:2 002/big:5000000 002/small:2\n1\n2' ]]
    done
    is_clean n1
}

@test "a built-in workload's output that does not fit is kept too" {
    small_disk
    capture "$CLUSTERRUN" jobs/matmul.yaml device=cpu ranks=1 size=32 batch=1000 precision=double \
        repeat=1 output=small/c.npy --hosts n1 --out out
    exited 3
    complains 'No space left'
    saved out
    on head "test \$(stat -c %s out/$(value '.runs[0].files')/*c.npy) -gt 8192000; test -z \"\$(ls -A small)\""
    is_clean n1
}

@test "after a kill, fetch brings the files from the nodes that it can reach, and the rest later" {
    script 'hostname >same; touch ~/ready; exec sleep 1000'
    start job.yaml --hosts n1,n2 --out out
    kill_launcher_once n1 n2
    root_on n2 'chmod 0 /home/tester/.ssh/authorized_keys'
    capture "$CLUSTERRUN" fetch out
    exited 3
    complains n2
    saved out
    holds '.status == "interrupted" and (.runs[0].files_left | keys) == ["n2"]'
    root_on n2 'chmod 600 /home/tester/.ssh/authorized_keys'
    succeeds fetch out
    [[ $(contents out/runs/001) == 'on-n2/same:n2 same:n1' ]]
    is_clean n1 && is_clean n2
}

@test "fetch names a folder that a node no longer has, and leaves one that it cannot tell is ours" {
    script 'hostname >same; touch ~/ready; exec sleep 1000'
    start job.yaml --hosts n1,n2 --out out
    kill_launcher_once n1 n2
    on n1 'rm -r .cache/clusterrun/n1/clusterrun-*'
    on n2 'rm .cache/clusterrun/n2/clusterrun-*.inputs'
    capture "$CLUSTERRUN" fetch out
    exited 3
    complains 'n1 has no folder /home/tester/.cache/clusterrun/n1/clusterrun-'
    complains "is not marked as a run's folder"
    saved out
    holds '(.runs[0].files_left | keys) == ["n2"]'
    on n2 'grep -x n2 .cache/clusterrun/n2/clusterrun-*/same'
}

@test "a fetch that is broken off brings each file once when it is repeated" {
    script 'echo one >z; head -c 4000000 /dev/urandom >a; touch ~/ready; exec sleep 1000'
    start job.yaml --hosts n1 --out out
    kill_launcher_once n1
    vc rate 8mbit
    for signal in TERM KILL; do
        start fetch out
        within 60 on head 'find out -name ".a.*part" | grep .'
        signal_launcher $signal && finish
        within 30 no_process_is_left
    done
    vc rate none
    succeeds fetch out
    [[ $(on head 'cd out; find runs .[!.]* -type f 2>/dev/null | sort | xargs') == 'runs/001/a runs/001/z' ]]
    is_clean n1
}

@test "with restart, each node's program goes on from its own files, though on another node" {
    script 'if test -e state; then echo "then $(hostname)" >>state; exit; fi
        echo "first $(hostname)" >state; touch ~/ready; exec sleep 1000' 'restart: true'
    start job.yaml --hosts n1,n2 --out out
    kill_launcher_once n1 n2
    capture "$CLUSTERRUN" --resume out --hosts n1,n2 nodes=1
    exited 3
    complains 'the files that it left are of 2 nodes'
    succeeds --resume out --hosts n2,head
    holds '.runs[0] | .partial and .files_left == null'
    [[ $(contents out/runs/001) == 'on-n2/state:first n1 on-n2/state:then n2 state:first n2 state:then head' ]]
    on head 'test ! -e out/attempts'
    is_clean n1 && is_clean n2
}

@test "a submitted job goes on from its checkpoint too" {
    script 'if test -e state; then echo second >>state; exit; fi
        echo first >state; touch ~/ready; exec sleep 1000' 'restart: true'
    vc slurm >/dev/null
    succeeds submit job.yaml nodes=2 --out out
    for host in n1 n2; do within 60 on $host 'rm ready'; done
    on head "scancel $(value .slurm.job)"
    capture "$CLUSTERRUN" fetch --wait out
    exited 143
    succeeds submit --resume out --wait
    holds '.runs[0].partial'
    [[ $(contents out/runs/001) == 'on-n2/state:first on-n2/state:second state:first state:second' ]]
    on head 'test ! -e out/attempts'
    is_clean n1 && is_clean n2
}

@test "a submitted job's fetch says why files stay on a node" {
    script 'echo >file; touch ~/ready; exec sleep 1000'
    vc slurm >/dev/null
    succeeds submit job.yaml nodes=2 --out out
    local id
    id=$(value .slurm.job)
    for host in n1 n2; do within 60 on $host 'rm ready'; done
    root_on n1 'kill -KILL $(pgrep -U tester -f "^submission/clusterrun _batch")'
    within 60 on head "test -z \"\$(squeue -h -j $id)\""
    root_on n2 'chmod 0 /home/tester/.ssh/authorized_keys'
    capture "$CLUSTERRUN" fetch out
    exited 3
    complains 'the files of run 1 are not all home: n2'
    root_on n2 'chmod 600 /home/tester/.ssh/authorized_keys'
    capture "$CLUSTERRUN" fetch out
    on head 'test -e out/runs/001/on-n2/file'
    is_clean n2
}
