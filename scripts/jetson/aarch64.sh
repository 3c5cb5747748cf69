# shellcheck shell=bash disable=SC2154
# The boards' CPU: a cross-build, run on an emulated Cortex-A57, the oldest core of any Jetson.

arm=$cache/arm64
arm_lib=$arm/usr/lib/aarch64-linux-gnu
emulate=(qemu-aarch64 -cpu cortex-a57 -L "$arm")

# unpack_arm64 FOLDER PACKAGE...: with their dependencies, through an apt state of its own, so that
# the machine's is left alone.
unpack_arm64() {
    local state=$1/apt deb
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    cat >"$state/apt.conf" <<CONF
#clear APT::Architectures;
#clear APT::Update;
APT { Architecture "arm64"; Architectures { "arm64"; }; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$state/status"; Cache "$state"; };
CONF
    apt-get -qq -c "$state/apt.conf" update
    apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends "${@:2}"
    # Alone, since it depends on whole compilers.
    (cd "$state/archives" && apt-get -qq -c "$state/apt.conf" download libopenmpi-dev)
    for deb in "$state"/archives/*.deb; do dpkg-deb -x "$deb" "$1"; done
    # The emulator looks here first for every absolute path, so only libraries may stay.
    rm -rf "${1:?}"/{apt,bin,boot,dev,etc,home,proc,root,run,sbin,sys,tmp,var,usr/{bin,sbin,share}}
    ln -s openblas-pthread/libopenblas.so.0 "$arm_lib"
}

install_arm64() {
    scripts/packages jetson
    cached "$arm" unpack_arm64 libopenmpi3 libhwloc-dev libyaml-dev libjansson-dev libcmocka-dev \
        libopenblas0-pthread libgomp1
}

cross_build() {
    PKG_CONFIG_SYSROOT_DIR=$arm PKG_CONFIG_LIBDIR=$arm_lib/pkgconfig build "$work/aarch64" CUDA=0 \
        CC="aarch64-linux-gnu-gcc --sysroot=$arm" AR=aarch64-linux-gnu-ar \
        MPI_CFLAGS="-isystem $arm_lib/openmpi/include" MPI_LIBS="-L$arm_lib/openmpi/lib -lmpi" \
        all unit-tests
}

hot_loops_are_vector_fma() {
    aarch64-linux-gnu-objdump -d --no-show-raw-insn "$work/aarch64/$1.neon.o" |
        awk -f scripts/jetson/hot-loops.awk
}

# Sizes that emulation gets through in seconds, with ragged ends for every vector width. A workload
# that is not listed runs with its defaults.
small_job() {
    echo "workload: $1"
    echo 'device: cpu'
    case $1 in
    pi) printf '%s\n' 'terms: [7, 1000, 20000003]' 'method: [merged, plain]' ;;
    matmul) printf '%s\n' 'size: [2, 3, 4, 5, 8, 13, 16, 32, 67, 150]' 'batch: 11' ;;
    eigen) printf '%s\n' 'size: [3, 31, 70]' 'batch: 3' ;;
    nbody) printf '%s\n' 'bodies: [5, 301]' 'steps: 3' ;;
    memory) echo 'bytes: 1e6' ;;
    linpack) printf '%s\n' 'size: [5, 131]' 'precision: [double, mixed]' && return ;;
    esac
    if "$work/x86/clusterrun" help "$1" | grep '^ *precision' >/dev/null; then
        echo 'precision: [double, single]'
    fi
}

# run_ranks COUNT JOB PROGRAM...: mpirun starts them, since an emulated program cannot start itself.
run_ranks() {
    rm -rf "$work/answers/out"
    timeout 300 mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
        --mca btl self,vader --mca mpi_yield_when_idle 1 -np "$1" "${@:3}" "$2" oversubscribe=true \
        --out "$work/answers/out" >&2
    cat "$work/answers/out/result.json"
}

# answers_match WORKLOAD RANKS
answers_match() {
    local name=$work/answers/$1
    mkdir -p "$work/answers"
    small_job "$1" >"$name.yaml"
    run_ranks "$2" "$name.yaml" "$work/x86/clusterrun" >"$name.x86.json"
    run_ranks "$2" "$name.yaml" "${emulate[@]}" "$work/aarch64/clusterrun" >"$name.arm.json"
    jq -rs --argjson ranks "$2" -f scripts/jetson/same-answers.jq "$name.x86.json" "$name.arm.json"
}

part_aarch64() {
    have apt-get || return 0
    check 'the cross-compiler and the arm64 libraries install' install_arm64
    $passed || return 0
    check 'cross-builds without warnings' cross_build
    $passed || return 0
    unit_tests "$work/aarch64" "${emulate[@]}"
    local source workload
    for source in $(make -s print-simd_sources); do
        check "the hot loops of $source are vector FMA code" hot_loops_are_vector_fma "$source"
    done
    check 'builds for x86-64, to compare with' build "$work/x86" CUDA=0 CFLAGS=-O1
    $passed || return 0
    for workload in $(printf '%s\n' src/workloads/*/cpu*.c | cut -d/ -f3 | uniq); do
        check "$workload on one rank gives the answers of x86-64" answers_match "$workload" 1
        check "$workload on two ranks gives the answers of x86-64" answers_match "$workload" 2
    done
}
