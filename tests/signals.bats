#!/usr/bin/env bats
# A signal ends every command within 5 s. The deadlines here leave a second or two for a busy machine.
# shellcheck disable=SC2154
load helpers

# ends_on SIGNAL
ends_on() {
    kill "-$1" "$launcher"
    PATIENCE=6 finish
    exited $((128 + $(kill -l "$1")))
}

# The same as `start`, with both streams in a pipe that is full.
start_unheard() {
    mkfifo pipe
    exec 5<>pipe
    dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null || true
    touch .out .err
    "$CLUSTERRUN" "$@" >&5 2>&5 </dev/null 3>&- &
    launcher=$!
}

@test "a signal ends each command while it reads a file that never ends" {
    mkdir out
    mkfifo out/result.json
    for command in run plan submit 'doctor --cluster' report 'compare out'; do
        # shellcheck disable=SC2086
        start $command out/result.json
        exec 5>out/result.json # which waits for the reader
        ends_on INT
        exec 5>&-
    done
}

@test "a job file may come from a pipe, but an input may not" {
    succeeds plan <(cat "$JOBS/pi.yaml")
    mkfifo pipe
    refuses 'pipe is a pipe or device' "$JOBS/nbody.yaml" input=pipe
    refuses 'is a pipe or device' "$JOBS/matmul.yaml" a=/dev/zero b=/dev/zero
}

@test "a signal ends a sweep whose output nobody reads, and its result is saved" {
    start_unheard "$JOBS/pi.yaml" device=cpu ranks=1 terms=10,1e15 --out out --json
    within 60 grep -rqE '"status": ?"ok"' out
    ends_on TERM
    holds '.status == "interrupted" and .runs[0].status == "ok"' out/result.json
    nothing_is_left
}

@test "a signal ends a job whose clean-up is stuck, with its result and files saved" {
    echo "{workload: command, command: [sh, -c, 'echo kept >mine; exec sleep 100']}" >job.yaml
    start_unheard job.yaml device=cpu ranks=1 --out out
    within 60 grep -rqx kept out
    mkfifo out/report.txt
    ends_on TERM
    holds '.status == "interrupted" and .runs[0].files == "runs/001"' out/result.json
    grep -qx kept out/runs/001/mine
    nothing_is_left
}

@test "a cancelled job whose clean-up is stuck still has the exit code of a cancelled one" {
    echo "{workload: command, command: [sh, -c, 'echo kept >mine; exec sleep 100']}" >job.yaml
    succeeds job.yaml device=cpu ranks=1 --out out --detach
    within 60 grep -rqx kept out
    mkfifo out/report.txt
    succeeds cancel out
    capture "$CLUSTERRUN" fetch out
    exited 143
}

@test "under mpirun, a signal to a rank saves the result before it prints" {
    mkfifo pipe
    exec 5<>pipe
    dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null || true
    # shellcheck disable=SC2016
    mpi_run -np 1 sh -c 'exec "$@" >pipe 2>&1' sh "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu \
        terms=1e15 --out out 3>&- &
    within 60 test -e out/result.json
    rank=$(rank_pid 0)
    kill -TERM "$rank"
    within 6 is_gone "$rank"
    holds '.status == "interrupted"' out/result.json
    wait
}

# Nobody serves this file system, so a read there waits as it does for a dead NFS server.
@test "a signal ends a command that waits for a dead file server" {
    mkdir dead
    # shellcheck disable=SC2016
    local mounted=(unshare -m sh -ec 'exec 7<>/dev/fuse
        mount -ci -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 dead "$PWD/dead"
        exec "$@"' sh)
    "${mounted[@]}" true || skip 'this machine does not let us mount FUSE'
    is_waiting() { [[ $(cut -d' ' -f2,3 "/proc/$launcher/stat") == *'clusterrun) D' ]]; }
    for words in 'report dead/out' "$JOBS/nbody.yaml device=cpu ranks=1 input=dead/bodies.txt"; do
        # shellcheck disable=SC2086
        "${mounted[@]}" "$CLUSTERRUN" $words >.out 2>.err </dev/null 3>&- &
        launcher=$!
        within 30 is_waiting
        sleep 1
        within 30 is_waiting # and not just for the disk
        ends_on TERM
    done
    within 10 nothing_is_left
}
