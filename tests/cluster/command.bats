#!/usr/bin/env bats
# shellcheck disable=SC2016
load helpers

HOSTS=(--hosts 'n[1-3]')

# job LINE...: job.yaml on head, for one CPU rank on each node.
job() {
    printf '%s\n' 'workload: command' 'device: cpu' 'nodes: all' 'ranks_per_node: 1' "$@" | put job.yaml
}

# script 'SHELL COMMANDS' LINE...: the same, running those commands as bin/program.
script() {
    printf '#!/bin/sh\n%s\n' "$1" | put bin/program
    on head 'chmod +x bin/program'
    job 'command: [bin/program]' "${@:2}"
}

in_allocation() {
    capture "$ROOT/scripts/virtual-cluster" exec head salloc -Q -N 3 clusterrun "$@" --json
}

# The ranks of the virtual nodes share this machine's cores, so they must not spin.
YIELD='env: {OMPI_MCA_mpi_yield_when_idle: 1}'

ring_job() {
    /usr/bin/python3 -c 'import mpi4py' || skip 'python3-mpi4py is not installed'
    put ring.py <<'END'
from mpi4py import MPI
world = MPI.COMM_WORLD
hosts = world.allgather(MPI.Get_processor_name())
open(f"rank-{world.rank}", "w").write(hosts[world.rank - 1])
print("hosts:", len(set(hosts)), "total:", world.allreduce(int(open("data/n").read())))
END
    echo 7 | put data/n
    job 'command: [/usr/bin/python3, ring.py]' 'files: [ring.py, data]' "$YIELD" \
        "metrics: {hosts: 'hosts: (\\d+)', total: 'total: (\\d+)'}"
}

ring_was_whole() {
    holds '.runs[0] | .answer == {hosts: 3, total: 21} and .verified == null'
    [[ $(on head "cd $1/runs/001; grep -r . | sort | xargs") == 'rank-0:n3 rank-1:n1 rank-2:n2' ]]
}

@test "Debian's hpcc runs across the nodes, and its report comes back" {
    command -v hpcc >/dev/null || skip 'hpcc is not installed'
    # HPL's input: N = 200 and NB = 20 on a 1 x 3 grid, with its usual choice of algorithms.
    printf '%s\n' '' '' HPL.out 8 1 200 1 20 0 1 1 3 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' 0 1200 0 40 |
        put hpccinf.txt
    job "command: [sh, -c, 'hpcc && if test -e hpccoutf.txt; then cat hpccoutf.txt; fi']" "$YIELD" \
        'files: [hpccinf.txt]' 'expect: ^Success=1' \
        "metrics: {ranks: 'CommWorldProcs=(\\d+)', n: 'HPL_N=(\\d+)', seconds: 'HPL_time=(\\S+)'}"
    PATIENCE=400 succeeds job.yaml "${HOSTS[@]}" --out out
    holds '.runs[0] | .verified and .answer.ranks == 3 and .answer.n == 200 and .seconds.median == .answer.seconds'
    on head 'grep -q "End of HPC Challenge" out/runs/001/hpccoutf.txt && test ! -e out/runs/001/hpccinf.txt'
}

@test "mpi4py runs over ssh: its own ring test, and a script with files" {
    ring_job
    succeeds job.yaml "${HOSTS[@]}" --out out
    ring_was_whole out
    on n2 'test -z "$(find .cache -name python3)"' # it has that program already
    job 'command: [/usr/bin/python3, -m, mpi4py.bench, ringtest, -n, 1024, -l, 10]' "$YIELD" \
        "metrics: {seconds: '= (\\S+) seconds', ranks: '(\\d+) processes'}"
    succeeds job.yaml "${HOSTS[@]}" nodes=2,3 repeat=2
    holds '[.runs[] | .answer.ranks] == [2, 3] and .runs[1].speedup > 0'
    within 30 no_process_is_left
}

@test "the same inside a Slurm allocation" {
    ring_job
    vc slurm >/dev/null
    in_allocation job.yaml --out out
    exited 0
    ring_was_whole out
}

@test "a submitted job is resumed from new copies of its files, unless they have changed" {
    printf '#!/bin/sh\nfind . -type f | sort | xargs\n' | put own/program
    job 'command: [./program]' 'files: [.]' 'expect: ^./job.yaml ./program$'
    on head 'chmod +x own/program && mv job.yaml own'
    vc slurm >/dev/null
    capture "$CLUSTERRUN" submit own/job.yaml nodes=1 timeout=5m,1ms --out own/out --wait
    exited 3
    succeeds submit --resume own/out timeout=5m,4m --wait
    on head 'echo true >>own/program'
    refuses 'program has changed' submit --resume own/out --wait
}

# submit_writer FOLDER: returns once the job has written on every node.
submit_writer() {
    script 'hostname >same; echo part >"from-$(hostname)"; exec sleep 1000' 'files: [input]'
    echo original | put input
    vc slurm >/dev/null
    succeeds submit job.yaml --out "$1"
    for host in n1 n2 n3; do within 60 on $host 'find .cache -name "from-*" -size +0 | grep .'; done
}

came_home() {
    holds '.runs[0] | .files == "runs/001" and .files_left == null and (.warnings | tostring | test("files_left") | not)'
    [[ $(on head "cd $1/runs/001; grep -r . | sed 's|^on-n./||' | LC_ALL=C sort | xargs") == \
        'from-n1:part from-n2:part from-n3:part same:n1 same:n2 same:n3' ]]
}

@test "when Slurm ends the job, fetch brings what the program wrote" {
    submit_writer out
    on head "scancel $(value .slurm.job)"
    capture "$CLUSTERRUN" fetch --wait --json out
    exited 143
    came_home out
}

@test "the files of a lost agent wait until fetch can reach their node" {
    local out=$VC_DIR/shared/out
    submit_writer "$out"
    root_on n3 'chmod 0 /home/tester/.ssh/authorized_keys'
    kill_agent_on n3
    capture "$CLUSTERRUN" fetch --wait --json "$out"
    exited 3
    holds '.runs[0] | (.files_left | keys) == ["n3"] and (.warnings | tostring | test("files_left"))'
    root_on n3 'chmod 600 /home/tester/.ssh/authorized_keys'
    capture "$CLUSTERRUN" fetch --json "$out"
    exited 3
    came_home "$out"
    for host in n1 n2 n3; do on $host 'test -z "$(find .cache/clusterrun/*/ -maxdepth 1 -name "clusterrun-*")"'; done
}

@test "a program is copied where it is missing or stale, and no node's file replaces another's" {
    script 'mkdir sub; hostname >sub/same; echo changed >>input; echo new' 'files: [input]' 'expect: new'
    echo original | put input
    on n2 'mkdir bin; printf "#!/bin/sh\nexit 1\n" >bin/program; chmod +x bin/program'
    for out in first second; do
        succeeds job.yaml --hosts n1,head,n2 --out $out
        [[ $(on head "cd $out/runs/001; cat sub/same on-n1/sub/same on-n2/sub/same on-n2/input | xargs") == \
            'head n1 n2 original changed' ]]
        on head "test ! -e $out/runs/001/bin"
    done
}

@test "one node's failure ends the others, and shows that node's last lines" {
    script 'touch "$MEET/$(hostname)"; test "$(hostname)" = n3 || exec yes
        until test -e "$MEET/n1" && test -e "$MEET/n2"; do sleep 0.1; done
        sleep 1; echo half >partial; echo no disk >&2; exit 9' "env: {MEET: $VC_DIR/shared}"
    capture "$CLUSTERRUN" job.yaml "${HOSTS[@]}" --out out
    exited 3
    complains 'rank 2 on n3: program ended with exit code 9'
    complains '| no disk'
    on head 'test -s out/runs/001/partial'
    within 30 no_process_is_left
}

@test "a quiet program is left alone, and a stopped one is stuck" {
    script 'test "$(hostname)" != "$STOP" || kill -STOP $$; sleep 25' 'env: {STOP: [none, n2]}'
    capture "$CLUSTERRUN" job.yaml "${HOSTS[@]}" --json
    exited 3
    holds '.runs[0].status == "ok" and (.runs[1].reason | test("rank 1 on n2: it is stuck"))'
    within 30 no_process_is_left
}
