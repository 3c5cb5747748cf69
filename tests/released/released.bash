# shellcheck shell=bash
# For `regenerate` and the two released.bats.

RELEASED=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# lines TABLE here|cluster|slurm|all: the table's lines that are run there.
lines() {
    awk -v where="$2" '!/^#/ && (where == "all" || where == ($3 ~ /^(cluster|slurm)$/ ? $3 : "here"))' \
        "$RELEASED/$1.txt"
}

# lay_out FOLDER: all that `invoke` needs.
lay_out() {
    mkdir -p "$1/machines/plain/proc"
    cp -r "$RELEASED"/{invoke,own,jobs,cluster,results} "$1"
    printf '%s: 8000000 kB\n' MemTotal MemAvailable >"$1/machines/plain/proc/meminfo"
    "$RELEASED/../make-board" orin-nano "$1/machines/board"
    "$RELEASED/../make-board" nano "$1/machines/nano"
    # They are only planned, and need not be built.
    for variant in openacc openmp threads; do
        cp "$RELEASED/own/program" "$1/jobs/gpu/porting/nbody-$variant"
    done
}

# lay_out_cluster FOLDER: the same on the virtual cluster's head, by way of that folder.
lay_out_cluster() {
    local host
    lay_out "$1"
    vc exec head rm -r jobs cluster
    tar -C "$1" -c . | vc exec head tar -x --no-overwrite-dir
    for host in n1 n2 n3; do
        tar -C "$1" -c machines | vc exec "$host" tar -x
        vc exec "$host" sh -c 'echo export CLUSTERRUN_SYSROOT=~/machines/plain CUDA_VISIBLE_DEVICES= >.bashrc'
    done
}

# keeps KIND OLD NEW: see check.py. The distribution's Python starts sooner than a version manager's.
keeps() {
    WORK=$WORK PATH=/usr/bin:$PATH python3 -S "$RELEASED/check.py" "$@"
}

# keeps_printed NAME: of standard output, as `capture` left it.
keeps_printed() {
    local kind
    case $1 in
    keys.md | help.txt) kind=${1%.*} ;;
    doctor*) kind=doctor ;;
    compare*.json | report*.json | fetch.json) kind=stored ;;
    *.json) kind=fresh ;;
    *.csv) kind=csv ;;
    *) kind=figures ;;
    esac
    keeps "$kind" "$RELEASED/printed/$1" "$WORK/.out"
}
