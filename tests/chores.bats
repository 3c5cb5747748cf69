#!/usr/bin/env bats
# exec, status, list, detached jobs and completion, on this machine.
# shellcheck disable=SC2016,SC2154
load helpers

# Starts a job in ./out that runs until ./go exists.
detach_one() {
    capture "$CLUSTERRUN" --detach --out out device=cpu name=patient "$@" -- \
        sh -c 'echo began; until test -e go; do sleep 0.1; done; echo ended'
    exited 0
}

@test "exec passes words as they are, gives one word to the shell, and ends with its launcher" {
    capture "$CLUSTERRUN" exec printf '%s|' --json '$HOME' 'a b'
    exited 0
    prints_only "== $(uname -n)" '--json|$HOME|a b|'
    capture "$CLUSTERRUN" exec --json 'pwd | tr -d x; echo aside >&2; exit 4'
    exited 3
    holds ".nodes[0] | .exit == 4 and .output == [\"${HOME//x/}\", \"aside\"]"
    capture "$CLUSTERRUN" exec no-such-program x
    exited 3
    complains 'cannot run no-such-program'
    refuses 'exec needs a command' exec
    start exec 'echo so far; echo $$ >pid; exec sleep 600'
    within 60 test -s .home/pid
    kill "$launcher"
    finish
    exited 143
    within 10 is_gone "$(cat .home/pid)"
}

@test "status shows a board's sensors and jobs, and --watch redraws a terminal until Ctrl-C" {
    detach_one -n 1
    export CLUSTERRUN_SYSROOT=$WORK/board
    "$ROOT/tests/make-board" nano board
    mkdir -p board/sys/devices/gpu.0
    echo 750 >board/sys/devices/gpu.0/load
    echo '1.25 1.00 0.50 1/100 99' >board/proc/loadavg
    succeeds status
    holds '.nodes[0] | [.load, .gpu_use, .cpu_celsius, .watts, .power_mode] == [1.25, 0.75, 41.5, 4, "5W"]'
    holds ".nodes[0].jobs | map([.user, .name, (.cpus | type)]) == [[\"$(id -un)\", \"patient\", \"string\"]]"
    start_on_terminal 'status --watch'
    within 60 grep -qE '1.25/.* 0.7/3.9 GiB +75% +42 C +4.0 W +5W +.*: patient' .out
    echo 100 >board/sys/devices/gpu.0/load
    within 60 prints ' 10% '
    prints $'\033[H'
    printf '\003' >keys
    finish
    exited 130
}

@test "a detached job outlives its terminal, and fetch follows it to its end" {
    capture script -qec "'$CLUSTERRUN' --detach --out out device=cpu -n 1 sh -c 'echo began; until test -e go; do sleep 0.1; done'" /dev/null
    exited 0
    prints 'clusterrun fetch out'
    within 60 fetch_shows out 'Now at run 1 of 1'
    start fetch --wait out
    within 60 complains began
    kill "$launcher"
    finish
    complains 'which goes on'
    touch go
    succeeds fetch --wait out
    holds '.status == "ok"'
    [[ ! -e out/progress.json ]]
    capture "$CLUSTERRUN" cancel out
    exited 0
    prints 'was over already'
    refuses 'would need' --detach device=cpu -n 9999 true
    [[ ! -e results ]]
    within 10 nothing_is_left
}

@test "fetch gives the time left, cancel keeps the finished runs, and a killed job is seen as over" {
    succeeds pi --detach --out out device=cpu ranks=1 terms=1e6,1e14
    holds '.status == "running" and (.folder | endswith("/out"))'
    within 60 fetch_shows out 'run 2 of 2 \(terms=1e14\).*about .* left'
    succeeds fetch out
    holds '.progress.run == 2 and .progress.left > 0'
    succeeds cancel out
    holds '[.status, .runs[].status] == ["interrupted", "ok", "interrupted"]'
    capture "$CLUSTERRUN" fetch out
    exited 143
    succeeds --resume out --detach
    # shellcheck disable=SC2046
    kill -KILL $(job_processes) 2>/dev/null || true
    capture "$CLUSTERRUN" fetch --wait out
    exited 3
    complains 'its launcher has gone'
    grep -q 'The job was resumed here' out/logs/launcher.log
    refuses 'cannot read' cancel nowhere
}

@test "the commands that a detached job suggests can be pasted, whatever its folder is called" {
    local folder="-Ada's job"
    capture "$CLUSTERRUN" pi --detach "--out=$folder" device=cpu ranks=1 terms=1e14
    exited 0
    eval "set -- $(sed -n 's/^To see how it stands: clusterrun //p' .out)"
    succeeds "$@"
    holds '.status == "running"'
    capture "$CLUSTERRUN" cancel "$2"
    eval "set -- $(sed -n 's/.*To go on later: clusterrun //p' .out)"
    [[ $1 == --resume && $2 -ef ./$folder ]]
}

@test "a job that waits for another can be detached, cancelled, or left to take its turn" {
    detach_one
    succeeds pi terms=1e6 device=cpu busy=wait --detach --out first
    complains "$(id -un)'s job patient"
    succeeds pi terms=1e6 device=cpu busy=wait --detach --out second
    fetch_shows first 'is waiting'
    succeeds cancel first
    holds '.status == "interrupted"'
    touch go
    succeeds fetch --wait second
    holds '.runs[0].verified'
}

@test "without a terminal, a long run prints a line of progress; cancel leaves such a job alone" {
    start pi device=cpu ranks=1 terms=1e14 --out out
    within 60 grep -qE '^run 1 of 1: .* left$' .err
    "$CLUSTERRUN" cancel out 2>&1 | grep -q 'neither detached nor submitted'
    ! is_gone "$launcher" || die 'it was stopped'
    kill "$launcher"
    finish
}

@test "list has a line for each result, a damaged one too, and follows no link" {
    succeeds list
    holds '.results == []'
    succeeds pi terms=1e6 device=cpu ranks=1,9999
    mkdir -p results/deep/er
    echo '{' >results/deep/er/result.json
    succeeds list
    holds '.results | map([.status, .runs, .passed]) == [[null, null, null], ["ok", 2, 1]]'
    capture "$CLUSTERRUN" list .
    exited 0
    prints 'unreadable: '
    [[ $(grep -cE '^\./results/pi-.* pi +ok +1 of 2' .out) == 1 ]] || die 'no such line'
    refuses 'cannot read' list nowhere
}

# completes 'LINE' 'WORDS': what bash is offered at the end of the line.
completes() {
    local COMP_LINE="$CLUSTERRUN $1" COMP_POINT COMPREPLY
    COMP_POINT=${#COMP_LINE}
    _clusterrun || true
    [[ ${COMPREPLY[*]} == "$2" ]] || die "'$1' gives '${COMPREPLY[*]}', not '$2'"
}

@test "bash completes commands, options, keys and values" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    touch .out .err
    printf '%s\n' 'workload: command' 'vars: {grid: 4}' >job.yaml
    completes 'doc' doctor
    touch plot.yaml
    completes 'pl' 'plan plot.yaml'
    completes 'status --w' --watch
    completes 'pi ter' terms=
    completes 'pi devi' device=
    completes 'pi device=cpu,h' cpu,hybrid
    completes 'plan pi busy=' 'refuse share wait'
    completes 'job.yaml gri' grid=
    completes 'job.yaml ter' ''
    completes 'job.yaml slurm.exclusive=t' true
    completes '-n 2 tor' torch=
    completes '-n 2 ./program ran' ''
    completes 'report --format m' markdown
    completes 'bench ti' time=
}

@test "a timeout shows each rank's last line, and skipped runs are explained under the table" {
    capture "$CLUSTERRUN" device=cpu oversubscribe=true timeout=4s -n 2 sh -c \
        'test $OMPI_COMM_WORLD_RANK = 1 || printf "first\nwaiting at 7"; sleep 600'
    exited 3
    complains 'the program may be stuck'
    complains "rank 0 on $(uname -n) | waiting at 7"
    complains "rank 1 on $(uname -n) printed nothing"
    capture "$CLUSTERRUN" pi terms=1e6 device=cpu ranks=1,9999
    prints 'run 2, skipped: 9999 ranks'
}
