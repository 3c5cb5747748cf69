# shellcheck shell=bash
# Planted faults: a copy of the program is built with one piece of its source changed, and its
# check has to notice. The product itself has no switches for them.

# plant FILE 'OLD' 'NEW': FILE is under src/workloads, and must hold OLD exactly once.
# Only what depends on FILE is compiled again, with the settings of the build under test.
plant() {
    local tree=$WORK/.planted file text build
    build=$(dirname "$CLUSTERRUN")
    if [[ ! -d $tree ]]; then
        mkdir -p "$tree/tests"
        cp -a "$ROOT"/{Makefile,packaging,src} "$tree"
        cp -a "$ROOT/tests/tests.mk" "$tree/tests"
        PLANTED_BUILD=${build#"$ROOT"/}
        [[ $PLANTED_BUILD != /* ]] || PLANTED_BUILD=build
        mkdir -p "$tree/$PLANTED_BUILD"
        cp -a "$build"/{src,flags,settings.mk} "$tree/$PLANTED_BUILD"
    fi
    file=$tree/src/workloads/$1
    text=$(<"$file")
    [[ $text == *"$2"* && ${text#*"$2"} != *"$2"* ]] ||
        { echo "$1 does not hold this exactly once: $2" >&2 && return 1; }
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$file"
}

# Prints the path of the program with the planted faults.
build_planted() {
    local tree=$WORK/.planted
    # A fault may leave a variable unused, so warnings are off. Unchanged objects are kept.
    MAKEFLAGS='' make -s -C "$tree" -f "$PLANTED_BUILD/settings.mk" -f Makefile \
        BUILD="$PLANTED_BUILD" WERROR= warnings=-w -o "$PLANTED_BUILD/flags" >/dev/null &&
        echo "$tree/$PLANTED_BUILD/clusterrun"
}

# ends_wrong ARGUMENT...: the job passes as shipped, and fails its check with the planted faults.
ends_wrong() {
    local planted
    succeeds "$@" && holds 'all(.runs[]; .verified)' && planted=$(build_planted) || return
    capture "$planted" "$@" --json
    exited 1 && holds '.status == "wrong" and all(.runs[]; .status == "wrong" and .verified == false)'
}
