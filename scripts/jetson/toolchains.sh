# shellcheck shell=bash disable=SC2154
# The oldest and the newest host toolchains that users have.

old=$cache/old
new=$cache/new

# For tests that call mpicc: conda-forge's looks for the compiler that it was built with.
export OMPI_CC=gcc

# JetPack 4 has glibc 2.27, make 4.1 and Open MPI 2.1.1: these are the nearest in conda-forge.
install_old() {
    cached "$old" conda_forge gcc_linux-64=7.5.0 gxx_linux-64=7.5.0 sysroot_linux-64=2.28 make=4.2 \
        openmpi=3.1 libhwloc=1.11.13 yaml=0.1.7 openblas=0.2.20 jansson cmocka
}

# in_old COMMAND...; the spelling of the macro is cmocka's.
in_old() {
    PATH=$old/bin:$PATH CC=x86_64-conda-linux-gnu-gcc PKG_CONFIG_LIBDIR=$old/lib/pkgconfig \
        CPPFLAGS=-DCMOCKA_DISABLE_DEPRECTATION_WARNINGS LDFLAGS="-Wl,-rpath,$old/lib" "$@"
}

# Jansson's oldest usable release is not in conda-forge, so what it gained after 2.11 is listed.
only_jansson_2_11() {
    local later='jansson_version_\w+|json_object_(update_(recursive|\w*new)|\w*(get|set|del)n\w*|\w*key_?len\w*)'
    if grep -rnE "\b($later)\b" src tests; then fail 'JetPack 4 has Jansson 2.11'; fi
}

# Nor is Open MPI 2.1.1. It has the calls of 3.1 (both are MPI-3.1), but not all of its options.
only_options_of_mpirun_2_1() {
    local used known='allow-run-as-root|oversubscribe|bind-to|mca|host|hostfile|np|x|wdir|timeout'
    known+='|map-by|rank-by|tag-output|leave-session-attached'
    # The ranks' shell has an option of its own.
    used=$(grep -ohP '(?<!"/bin/sh", )"--?\K[a-z][a-z-]*(?=")' src/launch/mpirun*.c)
    if grep -vxE "$known" <<<"$used"; then fail 'list an option here once 2.1.1 is known to have it'; fi
}

# built_with BUILD_FOLDER 'JQ CONDITION': what the program reports, lest the system's libraries
# were tested under another name.
built_with() {
    "$1/clusterrun" plan jobs/pi.yaml device=cpu --hosts localhost --json |
        jq -e ".nodes[0].versions | $2"
}

makes_agree() {
    local findings=(print-{MPIRUN,NVCC,CUDA_HOME,archs,c_flags,libraries})
    diff <(make -s "${findings[@]}" 2>&1) <("$old/bin/make" -s "${findings[@]}" 2>&1)
}

build_old() {
    in_old build "$work/old" CUDA=0 all unit-tests
    readelf -p .comment "$work/old/src/cli/main.c.o" | grep -F 7.5.0
    built_with "$work/old" '(.mpi | startswith("3.1.")) and (.hwloc | startswith("1.11"))'
}

part_old() {
    have micromamba || return 0
    check 'gcc 7.5, hwloc 1.11 and Open MPI 3.1 install' install_old
    $passed || return 0
    check 'make 4.2 finds the same tools and flags' makes_agree
    check 'nothing needs a Jansson after 2.11' only_jansson_2_11
    check 'mpirun gets only options that 2.1.1 has' only_options_of_mpirun_2_1
    check 'builds without warnings' build_old
    $passed || return 0
    unit_tests "$work/old"
    # The planted faults need the compiler again.
    local suites
    mapfile -t suites < <(printf '%s\n' tests/*.bats | grep -v /planted-)
    # Across busy nodes, Open MPI 3.1 now and then hangs inside MPI_Init (docs/jetson.md).
    KNOWN_FAULT='it has not joined the others' \
        bats_suites "$work/old/clusterrun" "$old/bin/mpirun" "${suites[@]}" tests/cluster/ssh.bats
}

build_new() {
    PKG_CONFIG_PATH=$new/lib/pkgconfig build "$work/new" CUDA=0 CFLAGS=-O1 MPICC="$new/bin/mpicc" \
        LDFLAGS="-Wl,-rpath,$new/lib"
    built_with "$work/new" '.mpi | startswith("5.")'
}

part_new() {
    have micromamba || return 0
    check 'Open MPI 5 installs' cached "$new" conda_forge openmpi=5
    $passed || return 0
    check 'builds without warnings' build_new
    $passed || return 0
    bats_suites "$work/new/clusterrun" "$new/bin/mpirun" tests/{run,under-mpirun,cluster/ssh}.bats
}
