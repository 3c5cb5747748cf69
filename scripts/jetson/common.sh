# shellcheck shell=bash disable=SC2034
# What the parts of scripts/check-jetson share: TAP lines, and toolchains in the cache.

# As root the tests also run as other users, who cannot reach root's home.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
cache=${CLUSTERRUN_CACHE:-$cache/clusterrun-toolchains}
work=build/jetson
cores=$(scripts/build-jobs)
part='' failures=0 passed=false

# The settings of the caller's own build must not reach these.
unset MAKEFLAGS MAKELEVEL BUILD CC CFLAGS CPPFLAGS LDFLAGS MPICC MPIRUN CUDA CUDA_ARCH

# check NAME COMMAND...: one TAP line, and $passed. The command runs under `set -e`, which an `if`
# around it would turn off. Its lines that start with '# ' are shown; the rest only on failure.
check() {
    local log=$work/logs/$part-${1//[^A-Za-z0-9.]/_}.log status
    mkdir -p "${log%/*}"
    set +e
    (
        set -e
        "${@:2}"
    ) >"$log" 2>&1 </dev/null
    status=$?
    set -e
    if [ $status = 0 ]; then
        passed=true
        echo "ok - $part: $1"
        sed -n '/^# skipped: /d; /^# /p' "$log"
    else
        passed=false failures=$((failures + 1))
        echo "not ok - $part: $1"
        tail -n 30 "$log" | sed 's/^/#   /'
        echo "# the whole log is $log"
    fi
}

# skip NAME REASON
skip() {
    echo "ok - $part: $1 # skip $2"
}

# have PROGRAM...: true when all are installed; otherwise reports the part as skipped.
have() {
    local program
    for program; do
        command -v "$program" >/dev/null && continue
        skip everything "$program is not installed"
        return 1
    done
}

# fail MESSAGE...
fail() {
    echo "$*" >&2
    return 1
}

# cached FOLDER INSTALLER ARGUMENT...: runs `INSTALLER FOLDER ARGUMENT...`, unless that very
# command has filled the folder before. Checkouts that share the cache take turns.
cached() (
    umask 022
    mkdir -p "$cache"
    exec 9>"$1.lock"
    flock 9
    [ "$(cat "$1/.installed" 2>/dev/null)" != "$*" ] || exit 0
    rm -rf "$1"
    "$2" "$1" "${@:3}"
    echo "$*" >"$1/.installed"
)

# conda_forge FOLDER PACKAGE...
conda_forge() {
    micromamba create --yes --quiet --override-channels -c conda-forge -p "$@"
}

# build FOLDER MAKE_ARGUMENT...
build() {
    make -s -j"$cores" BUILD="$1" WERROR=1 "${@:2}"
}

# unit_tests BUILD_FOLDER [PREFIX...]: a TAP line for each test program, and for each test it skips.
unit_tests() {
    local source name reason
    for source in tests/unit/*_test.c; do
        check "${source##*/}" timeout 300 "${@:2}" "$1/${source%.c}"
        while read -r name reason; do
            skip "${source##*/}: $name" "$reason"
        done < <(awk '/^\[ RUN +\]/ { name = $NF } sub(/^# skipped: /, "") { print name, $0 }' \
            "$work/logs/$part-${source##*/}.log")
    done
}

# run_bats LOGS PROGRAM MPIRUN SUITE...: two at a time, each with a log in that folder.
run_bats() {
    # shellcheck disable=SC2016
    printf '%s\n' "${@:4}" | CLUSTERRUN=$(realpath "$2") TEST_MPIRUN=$3 xargs -P 2 -I{} bash -c \
        'log=$1/${0//\//_}; bats --tap "$0" >"$log" 2>&1 </dev/null || grep -aq "^not ok" "$log" ||
            echo "not ok 0 ended early" >>"$log"' {} "$1"
}

# bats_suites PROGRAM MPIRUN SUITE...: passes their TAP lines on. A suite whose only failure
# printed $KNOWN_FAULT is run once more, alone, and must then pass.
bats_suites() {
    local suite log logs=$work/logs/$part-suites
    rm -rf "$logs"
    mkdir -p "$logs"
    run_bats "$logs" "$@"
    for suite in "${@:3}"; do
        log=$logs/${suite//\//_}
        if [[ -n ${KNOWN_FAULT:-} && $(grep -ac '^not ok' "$log") == 1 ]] && grep -aqF "$KNOWN_FAULT" "$log"; then
            echo "# $part: ${suite##*/} is run again, after \"$KNOWN_FAULT\""
            run_bats "$logs" "$1" "$2" "$suite"
        fi
        sed -E "/^1\.\./d; s|^((not )?ok) [0-9]+ |\1 - $part: ${suite##*/}: |" "$log"
    done
    if grep -aq '^not ok' "$logs"/*; then failures=$((failures + 1)); fi
}
