# shellcheck shell=bash disable=SC2154
# Executes the code that a Nano takes, on any GPU. The driver compiles the compute_53 PTX, which is
# all that this build holds, and CLUSTERRUN_GPU_AS=nano gives the device a Nano's properties.

local_cuda=${CUDA_HOME:-/usr/local/cuda}/lib64

# nano_build FOLDER: the programs link this machine's Open MPI, hwloc, libyaml, Jansson and cmocka.
nano_build() {
    command -v micromamba >/dev/null || fail 'nano-build needs micromamba'
    install_cuda_12
    build "$work/nano" "${with_cuda_12[@]}" CFLAGS=-O2 CUDA_ARCH=53 \
        GENCODE='-gencode arch=compute_53,code=compute_53' all unit-tests >/dev/null
    local program
    for program in clusterrun tests/clusterrun-set-speeds tests/unit/*_test.c; do
        install -Ds "$work/nano/${program%.c}" "$1/${program%.c}"
    done
    echo "Take $1 and this checkout to a machine with a GPU, and run: scripts/check-jetson nano-run FOLDER"
}

# The build asks for CUDA 12's libraries by name; the calls that we make are the same in later ones.
link_cuda_libraries() {
    local wanted found
    mkdir -p "$2"
    for wanted in $(strings "$1" | grep -xE 'libcu(blas|solver)\.so\.[0-9]+'); do
        found=("$local_cuda/${wanted%.*}"*)
        [ -e "${found[0]}" ] || fail "there is no ${wanted%.*} in $local_cuda; set CUDA_HOME"
        ln -sf "${found[0]}" "$2/$wanted"
    done
}

# Without this, a build that the GPU cannot run would pass by skipping every test.
runs_as_nano() {
    "$1" --version | grep -F 'CUDA 12.0'
    rm -rf "$work/nano-result"
    "$1" jobs/pi.yaml device=gpu ranks=1 --hosts localhost --out "$work/nano-result" --json |
        jq -e '.runs[0].verified and (.nodes[0].gpus[0] | .multiprocessors == 1 and .integrated)'
}

# nano_run FOLDER [SUITE...]
nano_run() {
    local suites=("${@:2}") libraries=$PWD/$work/nano-libraries
    export CLUSTERRUN_GPU_AS=nano
    export LD_LIBRARY_PATH=$libraries:$local_cuda${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # The tests' homes are new and empty, so each would have the driver compile the PTX again.
    export CUDA_CACHE_PATH=$PWD/$work/nano-cache
    check "cuBLAS and cuSOLVER are found" link_cuda_libraries "$1/clusterrun" "$libraries"
    check 'the GPU runs compute_53 PTX, posing as a Nano' runs_as_nano "$1/clusterrun"
    $passed || return
    if [ ${#suites[@]} = 0 ]; then
        unit_tests "$1"
        mapfile -t suites < <(grep -l needs_gpu tests/*.bats)
    fi
    bats_suites "$1/clusterrun" mpirun "${suites[@]}"
    [ "$failures" = 0 ]
}
