#!/usr/bin/env bats
# Programs and workloads that are named on the command line, with no job file.
# shellcheck disable=SC2016,SC2154
load helpers

CPU=(device=cpu oversubscribe=true)

# runs ARGUMENT...: on the CPU, expecting exit code 0.
runs() {
    capture "$CLUSTERRUN" "${CPU[@]}" "$@"
    exited 0
}

# in_shell 'COMMANDS': with `run` for clusterrun on the CPU.
in_shell() {
    capture bash -o pipefail -c "run() { \"\$CLUSTERRUN\" ${CPU[*]} \"\$@\"; }; $1"
}

@test "an MPI program keeps its two streams, we say one line, and nothing is left behind" {
    mpi_compile -o hello "$ROOT/tests/programs/hello.c"
    runs -n 3 ./hello
    prints_only 'hello from '{0,1,2}' of 3'
    [[ $(grep -c '^aside from [012]$' .err) == 3 && $(grep -vc '^aside' .err) == 1 ]] || die 'not one line of ours'
    complains 'with 3 CPU ranks'
    [[ $(ls) == hello && -z $(find .home -type f ! -name hosts) ]]
    runs --tag -np 2 hello
    prints_only "$(uname -n) 0: hello from 0 of 2" "$(uname -n) 1: hello from 1 of 2"
    complains "$(uname -n) 1: aside from 1"
    runs ranks=2 echo=first ./hello
    prints_only 'hello from 0 of 2'
    capture "$CLUSTERRUN" "${CPU[@]}" -n 2 ./hello 42
    exited 42
    nothing_is_left
}

@test "words are passed as typed, and the program runs in the current folder" {
    runs -n 1 printf '[%s]\n' --json -n 4 ranks=2 '{rank}' '{{a}' '$HOME' 'a, b' '' '~' -- null
    [[ $(tr -d '\n' <.out) == '[--json][-n][4][ranks=2][{rank}][{{a}][$HOME][a, b][][~][--][null]' ]] || die
    runs ranks=1 -- sh -c 'pwd; echo made >file'
    prints_only "$WORK"
    [[ $(cat file) == made ]]
    runs --json -n 1 echo shown
    holds '.status == "ok"'
    complains shown
}

@test "rank 0 gets all the input, and every byte comes out, however slowly it is read" {
    head -c 20000000 /dev/urandom >data
    in_shell 'cat data | run -n 2 cat | { sleep 2; cmp - data; }'
    exited 0
    head -c 100000 data >little
    in_shell 'run -n 1 cat <little | { sleep 2; cmp - little; }'
    exited 0
    in_shell 'yes | run -n 1 head -n 1; echo "${PIPESTATUS[1]}"'
    prints_only y 0
    in_shell 'echo again | run ranks=1,2 repeat=2 -- cat'
    prints_only again again again again
}

@test "a program can open /dev/stdin after the input has ended" {
    PATIENCE=30 in_shell 'echo typed | run -n 1 sh -c "sleep 1; cat /dev/stdin"'
    exited 0
    prints_only typed
}

@test "a timeout ends the job even while nobody reads its output" {
    mkfifo unread
    # shellcheck disable=SC2094
    PATIENCE=30 in_shell 'run -n 1 timeout=2 yes 1<>unread'
    exited 3
    complains 'the timeout of 2 s passed while nobody read the output'
    nothing_is_left
}

@test "lines stay whole, a reader that leaves ends the job, and a full disk fails it" {
    runs -n 3 sh -c 'printf "a%s" $OMPI_COMM_WORLD_RANK; sleep 0.3; printf "%09000d\nend" 0'
    [[ $(grep -cE '^a[012]0{9000}$' .out) == 3 && $(grep -cx end .out) == 3 ]] || die 'lines are mixed'
    in_shell 'run -n 2 yes | head -n 1'
    exited 141
    [[ ! -s .err ]] || die 'it complained'
    in_shell 'run -n 1 echo x >/dev/full'
    exited 3
    complains 'cannot write the output'
    nothing_is_left
}

@test "on a terminal, a prompt shows before its answer is typed, and Ctrl-C ends the job" {
    printf '%s\n' '#!/bin/sh' 'test "$OMPI_COMM_WORLD_RANK" = 0 || exit 0' \
        'printf "name? "; read -r name; echo "hello $name"; sleep 600' >ask
    chmod +x ask
    start_on_terminal "${CPU[*]} -n 2 ./ask"
    within 60 prints 'name? '
    echo you >keys
    within 60 prints 'hello you'
    printf '\003' >keys
    finish
    exited 130
    nothing_is_left
}

@test "only --out, a sweep or repeats make a result, which can be resumed from anywhere" {
    runs --out one -n 1 echo kept
    [[ $(wc -l <.err) == 1 ]] && complains 'saved in one'
    grep -qx kept one/logs/001-output.log
    [[ ! -e results ]]
    capture "$CLUSTERRUN" "${CPU[@]}" ranks=1 vars.n=1,2 repeat=2 -- sh -c 'test -e go || test {n} = 1 && echo {n}{m}'
    exited 3
    prints_only '1{m}' '1{m}'
    complains 'sh: 2 runs'
    touch go
    cd one
    succeeds --resume ../results/sh-latest
    holds '[.runs[].seconds.samples | length] == [2, 2]'
}

@test "a program that fails gives its own exit code, and one that cannot start is explained" {
    capture "$CLUSTERRUN" "${CPU[@]}" -n 2 sh -c 'test $OMPI_COMM_WORLD_RANK = 0 && sleep 600; echo oops; exit 7'
    exited 7
    prints_only oops
    complains 'rank 1 on'
    never_complains oops
    capture "$CLUSTERRUN" -n 1 no-such-program
    exited 3
    complains 'cannot run no-such-program'
    refuses 'cannot read' -n 1 ./missing
    echo 'print(1)' >plain.py
    refuses 'put its interpreter first' -n 1 plain.py
    refuses 'ranks must be' -n many true
    refuses '-np needs a value' -np
    refuses 'is a job file, not a program' -n 2 "$JOBS/pi.yaml"
    refuses '-n is not an option' doctor -n 2
    refuses '--resume needs a value' --resume ''
    nothing_is_left
}

@test "a link in place of the folder of marks costs nobody a file" {
    mkdir mine
    echo precious >mine/job-1.yaml
    ln -s "$WORK/mine" "$CLUSTERRUN_LOCKS"
    runs -n 1 true
    [[ $(ls mine) == job-1.yaml ]]
}

@test "a workload needs no file, and what was a job file is one still" {
    succeeds pi terms=1e6 device=cpu -n 1
    holds '.name == "pi" and (.runs[0] | .verified and .settings.terms == 1e6 and .settings.ranks == 1)'
    local name
    for name in script pi list; do
        printf '%s\n' '#!/bin/sh' 'workload: eigen' 'size: 8' >$name
        chmod +x $name
        succeeds $name device=cpu
        holds '.runs[0].settings.workload == "eigen"'
    done
    capture "$CLUSTERRUN" --json plan -- script size=9
    holds '.runs[0].settings.size == 9'
    printf '%s\n' '#!/usr/bin/env clusterrun' 'workload: [' >broken
    chmod +x broken
    refuses 'broken:' ./broken
}

@test "a program given as a job file, and an unknown command, are called what they are" {
    echo 'print("a")' >train.py
    refuses "train.py is a program, not a job file; to run it, write 'clusterrun -n 1 python3 train.py'" train.py
    refuses "is a program's source" "$ROOT/tests/programs/hello.c"
    cp /bin/true copied
    chmod -x copied
    refuses 'is not executable' copied
    refuses "'uname' is a program" uname
    refuses "unknown command 'frobnicate'" frobnicate
    refuses "did you mean 'doctor'" docter
    refuses "did you mean 'matmul'" matmull
}

@test "a job file's single run is echoed on standard error, and a sweep only if it asks" {
    printf '%s\n' 'workload: command' 'command: [sh, -c, "echo said-$OMPI_COMM_WORLD_RANK; sleep $0", "{pause}"]' \
        'vars: {pause: 0}' 'ranks: 2' >job.yaml
    start job.yaml "${CPU[@]}" pause=600 --tag
    within 60 complains "$(uname -n) 1: said-1"
    kill "$launcher"
    finish
    runs job.yaml echo=first
    complains said-0
    never_complains said-1
    ! grep -q '^said' .out || die 'it is in the summary'
    runs job.yaml ranks=1,2
    never_complains said-0
    runs job.yaml ranks=1,2 echo=all
    complains said-1
}
