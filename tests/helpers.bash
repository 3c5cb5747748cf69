# shellcheck shell=bash
# For tests/*.bats. Each test starts in an empty folder, with its own home, on this machine only.
# Only what Bats 0.4 has is used.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ROOT JOBS=$ROOT/jobs DATA=$ROOT/../shared/data
export CLUSTERRUN=${CLUSTERRUN:-$ROOT/build/clusterrun}

common_setup() {
    WORK=$(mktemp -d)
    cd "$WORK" || return
    mkdir .home
    uname -n >.home/hosts
    unset XDG_CONFIG_HOME "${!SLURM_@}"
    export HOME=$WORK/.home CLUSTERRUN_CLUSTER=$WORK/.home/hosts
    export CLUSTERRUN_LOCKS=$WORK/.home/locks # suites run side by side
    export TEST_MARK=$WORK # inherited by every process of the job, which lets us find them
}

common_teardown() {
    # shellcheck disable=SC2046
    kill -KILL $(job_processes) 2>/dev/null || true
    cd / && rm -rf "$WORK"
}

setup() { common_setup; }
teardown() { common_teardown; }

# Bats shows what a failed test printed.
die() {
    printf '%s\n' "$*" '--- standard output:' "$(head -c 4000 "$WORK/.out")" \
        '--- standard error:' "$(tail -c 4000 "$WORK/.err")" >&2
    return 1
}

# capture COMMAND...: sets $status, and keeps both streams for the functions below.
capture() {
    status=0
    timeout -k 5 "${PATIENCE:-120}" "$@" >"$WORK/.out" 2>"$WORK/.err" </dev/null 3>&- || status=$?
}

exited() {
    [[ $status == "$1" ]] || die "the exit code is $status, not $1"
}

# succeeds ARGUMENT...: runs clusterrun with --json, and expects exit code 0.
succeeds() {
    capture "$CLUSTERRUN" "$@" --json
    exited 0
}

# refuses 'TEXT' ARGUMENT...: expects exit code 2, with TEXT in the message.
refuses() {
    capture "$CLUSTERRUN" "${@:2}"
    exited 2 && complains "$1"
}

# take_openblas_from FOLDER: makes it, for a stand-in. mpirun puts its own lib/ before any other.
take_openblas_from() {
    [[ ! -e ${TEST_MPIRUN%/bin/*}/lib/libopenblas.so.0 ]] || skip 'OpenBLAS lies beside Open MPI'
    mkdir "$1"
    export LD_LIBRARY_PATH=$WORK/$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

prints() {
    grep -qF -- "$1" "$WORK/.out" || die "standard output lacks: $1"
}

complains() {
    grep -qF -- "$1" "$WORK/.err" || die "standard error lacks: $1"
}

# prints_only 'LINE'...: all of standard output, in any order.
prints_only() {
    [[ $(sort "$WORK/.out") == "$(printf '%s\n' "$@" | sort)" ]] || die "standard output is not: $*"
}

never_complains() {
    ! grep -qF -- "$1" "$WORK/.err" || die "standard error has: $1"
}

# holds 'JQ CONDITION' [FILE]: of the JSON on standard output, or in FILE.
holds() {
    [[ $(jq "$1" "${2:-$WORK/.out}") == true ]] || die "this does not hold: $1"
}

# value 'JQ FILTER' [FILE]
value() {
    jq -cr "$1" "${2:-$WORK/.out}"
}

# start ARGUMENT...: runs clusterrun in the background as $launcher; `finish` then sets $status.
start() {
    "$CLUSTERRUN" "$@" >"$WORK/.out" 2>"$WORK/.err" </dev/null 3>&- &
    launcher=$!
}

# start_on_terminal 'ARGUMENTS': the same on a terminal. What is written to ./keys is typed there.
start_on_terminal() {
    mkfifo keys
    TERM=xterm script -qefc "exec '$CLUSTERRUN' $1" /dev/null <>keys >"$WORK/.out" 2>"$WORK/.err" 3>&- &
    launcher=$!
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null
}

finish() {
    within "${PATIENCE:-120}" is_gone "$launcher" || return
    status=0
    wait "$launcher" || status=$?
}

# fetch_shows FOLDER 'PATTERN'
fetch_shows() {
    "$CLUSTERRUN" fetch "$1" | grep -qE -- "$2"
}

# within SECONDS COMMAND...: waits for the command to succeed.
within() {
    local end=$((SECONDS + $1))
    until "${@:2}" &>/dev/null; do
        ((SECONDS <= end)) || die "still not so after $1 s: ${*:2}" || return
        sleep 0.1
    done
}

# processes_with NAME=VALUE: this test's processes that have the variable.
processes_with() {
    local file
    while read -r file; do
        if grep -qsxzF -- "$1" "$file"; then basename "$(dirname "$file")"; fi
    done < <(env -u TEST_MARK grep -lsxzF "TEST_MARK=$WORK" /proc/[0-9]*/environ)
}

job_processes() {
    local pid
    for pid in $(processes_with "TEST_MARK=$WORK"); do
        if grep -qsE '^(clusterrun|exe|mpirun|orte|prte|nvidia-cuda-mps)' "/proc/$pid/comm"; then
            echo "$pid"
        fi
    done
}

nothing_is_left() {
    [[ -z $(job_processes) ]] || die "processes are left: $(job_processes | xargs ps -o pid,args)"
}

# rank_pid N: fails until that rank exists.
rank_pid() {
    processes_with "OMPI_COMM_WORLD_RANK=$1" | head -n 1 | grep .
}

# True once that rank has used some CPU time, so it is past MPI's start-up.
is_computing() {
    local pid
    pid=$(rank_pid "$1") && awk '{ exit $14 < 40 }' "/proc/$pid/stat"
}

mpi_run() {
    capture "${TEST_MPIRUN:-mpirun}" --allow-run-as-root --oversubscribe --mca pml ob1 \
        --mca btl self,vader "$@"
}

mpi_compile() {
    "$(dirname "$(command -v "${TEST_MPIRUN:-mpirun}")")/mpicc" "$@"
}

# Under CUDA. tests/drivers.bats is for every driver.
has_gpu() {
    "$CLUSTERRUN" plan "$JOBS/pi.yaml" device=gpu api=cuda &>/dev/null
}

needs_gpu() {
    has_gpu || skip 'no usable GPU'
}

needs_int8() {
    "$CLUSTERRUN" plan "$JOBS/gemm.yaml" device=gpu fp64=emulated &>/dev/null || skip 'no usable GPU'
}

# pi_lasts SECONDS KEY=VALUE...: succeeds with a pi job that takes at least so long. One short run
# cannot size it, since other suites may be using the device just then.
pi_lasts() {
    local terms=1000000000
    for _ in {1..6}; do
        succeeds "$JOBS/pi.yaml" repeat=1 terms="$terms" "${@:2}" || return
        [[ $(value ".runs[0].seconds.median >= $1") == false ]] || return 0
        terms=$(value ".runs[0].rate.value * 1.7 * $1 | floor")
    done
    die "no run lasted $1 s"
}

needs_cores() {
    (($("$CLUSTERRUN" plan "$JOBS/pi.yaml" device=cpu --json | jq '.nodes[0].cores') >= $1)) ||
        skip "fewer than $1 cores"
}

needs_data() {
    [[ -d $DATA ]] || skip 'the test data in ../shared/data is not here'
}
