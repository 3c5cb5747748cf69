#!/usr/bin/env bats
# What a job file has for programs that are built, distributed or servers.
# shellcheck disable=SC2016,SC2154
load helpers

job() {
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'oversubscribe: true' "$@" >job.yaml
}

@test "the C example is built in its own folder, and a plan builds nothing" {
    mkdir own
    cp "$JOBS"/own/primes.{c,yaml} own
    succeeds plan own/primes.yaml
    [[ ! -e own/primes ]]
    PATH=$(dirname "$(command -v "${TEST_MPIRUN:-mpirun}")"):$PATH succeeds own/primes.yaml limit=10000
    holds '[.runs[].answer.primes] | unique == [1229]'
}

@test "each distinct build is done once, and every run gets what its own build made" {
    printf '%s\n' 'echo "$1" >>built' 'printf "#!/bin/sh\necho got $1 \$(cat table)\n" >program' \
        'chmod +x program' 'echo "$1" >table' >make.sh
    job 'threads: [1, 2]' 'vars: {n: [4, 5]}' 'build: [sh, make.sh, "{n}"]' 'command: [./program]' \
        'files: [table]' "metrics: {program: 'got (\\d)', table: 'got . (\\d)'}"
    succeeds job.yaml
    complains '[4/4] n=5 threads=2: '
    [[ $(xargs <built) == '4 5' ]]
    holds '[.runs[].answer | .program, .table] == [4, 4, 5, 5, 4, 4, 5, 5]'
    cd .home
    succeeds --resume ../results/job-latest
}

@test "a build that fails, or makes no program, is exit 2 and starts nothing" {
    echo 'int main(void) { return missing_name; }' >bad.c
    job 'build: [cc, bad.c]' 'command: [./a.out]'
    capture "$CLUSTERRUN" job.yaml --json
    exited 2
    [[ $(grep -c 'error.*missing_name' .err) == 1 ]]
    complains 'job.yaml:5:1: the build failed'
    holds '.error | contains("job.yaml:5:1: the build failed") and contains("missing_name")'
    refuses 'after the build: command: cannot read' job.yaml build=true
    refuses 'its words can use only vars' job.yaml 'build=echo,{rank}'
    [[ ! -e results ]]
    start job.yaml 'build=sh,-c,echo $$ >pid; exec sleep 600'
    within 60 test -s pid
    kill "$launcher"
    finish
    exited 143
    is_gone "$(cat pid)"
}

@test "placeholders tell each rank where it is, unless a var has their name" {
    job 'command: [sh, -c, "echo $0 $E", "{rank}/{host}/{hosts}/{master}"]' 'env: {E: "e{rank}"}'
    succeeds job.yaml ranks=2
    complains "1/$(uname -n)/$(uname -n)/127.0.0.1 e1"
    job 'command: [echo, "{host} {build} {echo}"]' 'vars: {host: mine, build: debug, echo: 1}'
    succeeds job.yaml build=release echo=2
    complains 'mine release 2'
    holds '.runs[0].settings.build == null'
}

@test "torch gives the ranks torchrun's variables, under the job's own" {
    job 'torch: true' 'env: {NCCL_SOCKET_IFNAME: own}' \
        'command: [sh, -c, "echo $RANK $WORLD_SIZE $LOCAL_RANK $LOCAL_WORLD_SIZE $MASTER_ADDR $GLOO_SOCKET_IFNAME $NCCL_SOCKET_IFNAME port $MASTER_PORT"]' \
        "metrics: {port: 'port (\\d+)'}"
    succeeds job.yaml ranks=2
    holds '.runs[0].answer.port > 1023'
    complains "0 2 0 2 127.0.0.1 lo own port $(value '.runs[0].answer.port | floor')"
    complains "1 2 1 2 127.0.0.1 lo own port $(value '.runs[0].answer.port | floor')"
}

@test "with wait_for first, servers end with rank 0, but one that fails before that fails the run" {
    cat >program <<'END'
#!/bin/sh
case $1 in
0) until test -e up1 -a -e up2; do sleep 0.1; done ;;
1) trap 'echo served 7; exit 1' TERM; test -z "$FAIL" || exit 9; touch up1; sleep 600 & wait ;;
2) trap '' TERM; touch up2; sleep 600 ;;
esac
END
    chmod +x program
    job 'command: [./program, "{rank}"]' 'wait_for: first' "metrics: {served: 'served (\\d)'}"
    succeeds job.yaml ranks=3
    holds '.runs[0] | .answer.served == 7 and .seconds.median == .ranks[0].seconds.wall'
    capture "$CLUSTERRUN" job.yaml ranks=3 env.FAIL=1
    exited 3
    complains 'exit code 9'
    nothing_is_left
}
