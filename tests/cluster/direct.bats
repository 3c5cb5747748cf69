#!/usr/bin/env bats
# A program on the command line, across nodes.
# shellcheck disable=SC2016,SC2154
load slurm

setup() { cluster_setup 3; }

EACH=(device=cpu ranks_per_node=1)

@test "over ssh, the program and its files are copied, and what it writes comes back" {
    on head 'mkdir -p work/data work/out; echo inner >work/data/in; echo outer >outer; echo old >work/old'
    put work/program <<'END'
#!/bin/sh
echo "$(uname -n)" $(cat "$1" "$2" "${3#*=}" -)
echo "$(uname -n)" >"out/$OMPI_COMM_WORLD_RANK"
test "$OMPI_COMM_WORLD_RANK" != 0 || { echo new >old; echo more >>"$1"; }
END
    on head 'chmod +x work/program'
    on_head sh -c 'cd work; echo typed | clusterrun --hosts n1,n2 "$@" "$PWD/data/in" ../outer --in=./data/in out/0' \
        - "${EACH[@]}" ./program
    exited 0
    prints_only 'n1 inner outer inner typed' 'n2 inner outer inner'
    [[ $(wc -l <"$WORK/.err") == 1 ]] || die 'not one line of ours'
    [[ $(on head 'cd work; echo $(ls -A) $(cat out/0 out/1 old data/in)') == '.replaced data old out program n1 n2 new inner more' ]]
    [[ -z $(on head 'ls -A .cache/clusterrun/.unsaved') ]]
    no_process_is_left
}

@test "a file that the program had no copy of is kept when its namesake comes back" {
    on head 'mkdir -p work/sub; cd work; echo precious >log; echo deep >sub/log; echo x >same; echo mine >table; echo other >../table'
    local in_work=(env -C work clusterrun --hosts n1 "${EACH[@]}")
    on_head "${in_work[@]}" files=../table -- sh -c 'mkdir sub; echo one | tee -a log sub/log table; echo x >same'
    exited 0
    complains 'with 1 CPU rank; the older files that it replaced are in .replaced/1'
    complains "table, which is outside this folder; the node's version is table"
    [[ $(on head 'cd work/.replaced/1; echo $(ls) $(cat log sub/log table ../../log)') == 'log sub table precious deep mine one' ]]
    on_head "${in_work[@]}" files=log vars.n=2,3 -- sh -c 'echo {n} >>log'
    exited 0
    [[ $(on head 'cd work; echo $(ls .replaced) $(cat log)') == '1 one 2 3' ]]
    on_head "${in_work[@]}" vars.n=4,5 -- sh -c 'echo {n} >>log'
    complains 'replaced are in .replaced/'
    [[ $(on head 'cd work; echo $(cat .replaced/[23]/log log)') == 'one 2 3 4 5' ]]
}

@test "a file that was changed meanwhile stays, and a lost node's files can be fetched" {
    on_head clusterrun --hosts n1,n2 "${EACH[@]}" -- sh -c 'uname -n >differs; echo x >same'
    complains 'the same name in on-n2/'
    [[ $(on head 'echo $(cat differs same on-n2/*)') == 'n1 x n2' ]]

    on head 'echo first >notes'
    start --hosts n1 "${EACH[@]}" -- sh -c 'echo node >>$0; echo ready; until test -e /tmp/go; do sleep 0.1; done' notes
    within 60 prints ready
    on head 'echo edited >notes'
    on n1 'touch /tmp/go'
    finish
    exited 0
    complains 'did not replace /home/tester/notes'
    [[ $(on head 'echo $(cat notes notes.1)') == 'edited first node' ]]

    start --hosts n1 "${EACH[@]}" -- sh -c 'echo precious >only; echo ready; sleep 600'
    within 60 prints ready
    kill_agent_on n1
    finish
    exited 3
    local folder
    folder=$(sed -n "s/.*'clusterrun fetch \(.*\)' brings them$/\1/p" "$WORK/.err" | tail -n 1)
    succeeds fetch "$folder"
    [[ $(on head "cat $folder/runs/001/only") == precious ]]
}

@test "a file that is edited while the copies are under way stays" {
    on head 'echo first >notes; head -c 4000000 /dev/urandom >large'
    vc rate 10mbit
    start --hosts n1 "${EACH[@]}" files=notes,large -- sh -c 'echo node >>notes'
    within 60 on n1 'find .cache -name notes | grep .'
    on head 'echo edited >notes'
    finish
    [[ $(on head 'cat notes') == edited ]] || die 'the edit is lost'
}

@test "a shared folder is used in place, over ssh, in an allocation and through the queue" {
    local shared=$VC_DIR/shared
    mpi_compile -o "$shared/hello" "$ROOT/tests/programs/hello.c"
    on_head env -C "$shared" clusterrun --hosts n1,n2 "${EACH[@]}" -- sh -c 'pwd; ls hello'
    prints_only "$shared" "$shared" hello hello
    vc slurm >/dev/null
    on_head sh -c 'cd "$0"; echo typed | salloc -Q -N 2 clusterrun --tag "$@"' "$shared" "${EACH[@]}" -- sh -c './hello; cat'
    exited 0
    prints_only 'n1 0: hello from 0 of 2' 'n2 1: hello from 1 of 2' 'n1 0: typed'
    on head 'mkdir -p .config/clusterrun; cp cluster/slurm.yaml .config/clusterrun/cluster.yaml; echo text >in'
    on_head clusterrun device=cpu -n 1 sh -c 'cat $0; cp $0 out; exit 5' in
    exited 5
    prints_only text
    [[ $(on head 'cat out') == text ]]
    on_head clusterrun submit --wait --out batch device=cpu -n 1 cp in copy
    exited 0
    [[ $(on head 'cat batch/runs/001/copy') == text ]]
}

@test "a program that has to wait in Slurm's queue says so" {
    vc slurm >/dev/null
    on head 'mkdir -p .config/clusterrun; cp cluster/slurm.yaml .config/clusterrun/cluster.yaml'
    on head 'sbatch -Q -N 3 --exclusive -J other -D / -o /dev/null --wrap "sleep 300"'
    within 60 on head 'squeue -h -t running | grep other'
    start device=cpu -n 1 echo hello
    within 60 grep 'queued and waiting' "$WORK/.err"
    on head 'scancel -n other'
    finish
    exited 0
    prints_only hello
}

@test "the examples run across nodes: a built program, mpi4py, and iperf3's server beside its client" {
    /usr/bin/python3 -c 'import mpi4py' || skip 'python3-mpi4py is not installed'
    command -v iperf3 >/dev/null || skip 'iperf3 is not installed'
    local on_two=(--hosts 'n1,n2' env.OMPI_MCA_mpi_yield_when_idle=1 ranks_per_node=1)
    succeeds jobs/own/primes.yaml limit=10000 "${on_two[@]}"
    holds '.runs[0].answer.primes == 1229'
    succeeds jobs/own/mpi4py.yaml "${on_two[@]}"
    complains 'hello from rank 1 on n2'
    vc rate 100mbit
    succeeds jobs/own/iperf3.yaml seconds=1 "${on_two[@]}"
    holds '.runs[0].answer.megabits > 0'
    printf '%s\n' 'workload: command' 'torch: true' \
        'command: [sh, -c, "echo {rank} {host} {hosts} {master} $MASTER_ADDR $LOCAL_RANK $GROUP_RANK $GLOO_SOCKET_IFNAME"]' | put job.yaml
    succeeds job.yaml "${on_two[@]}"
    complains '1 n2 n1,n2 10.77.0.11 10.77.0.11 0 1 eth0'
    no_process_is_left
}
