# shellcheck shell=bash disable=SC2154
# Every kernel on every Jetson GPU. CUDA 12.0's nvcc stands in for that of 10.2, which conda-forge
# lacks; 10.2's own libraries and NVRTC then have their say.

cuda_10=$cache/cuda-10.2
cuda_12=$cache/cuda-12.0
cuda_12_home=$cuda_12/targets/x86_64-linux
cuda_headers=$cache/cuda-12.0-headers

# The arguments of make for that toolkit.
with_cuda_12=(CUDA=1 "NVCC=$cuda_12/bin/nvcc" "CUDA_HOME=$cuda_12_home"
    "NVCCFLAGS=-ccbin $old/bin/x86_64-conda-linux-gnu-g++ -isystem $old/include"
    "CPPFLAGS=-isystem $cuda_headers/targets/x86_64-linux/include")

install_cuda_12() {
    install_old
    cached "$cuda_12" conda_forge cuda-version=12.0 cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev \
        cuda-cudart-static
    # The libraries themselves are a gigabyte, and are only opened at run time.
    cached "$cuda_headers" conda_forge --no-deps libcublas-dev=12.1 libcusolver-dev=11.4.5
}

install_cudas() {
    install_cuda_12
    cached "$cuda_10" conda_forge cudatoolkit=10.2.89
    install_disassembler
}

kernel_sources() {
    find src -name '*.cu' | sort
}

# compile_kernels FOLDER SOURCE MAKE_ARGUMENT...: as the Makefile would, but keeping the PTX and
# ptxas's report.
compile_kernels() {
    local command
    command=$(make -s WERROR=1 "${@:3}" print-NVCC print-nvcc_flags | tr '\n' ' ')
    mkdir -p "$1"
    # shellcheck disable=SC2086
    $command --threads "$cores" -Xptxas -v --keep --keep-dir "$1" -c -o "$1/kernels.o" "$2" \
        2>"$1/report" || fail "$(grep -v '^ptxas info\|bytes stack frame' "$1/report")"
}

# kernels_fit FOLDER SOURCE MAKE_ARGUMENT...
kernels_fit() {
    compile_kernels "$@"
    awk -f scripts/jetson/resources.awk "$1"/*.ptx "$1/report" | c++filt
    find "$1" -type f ! -name kernels.o ! -name report -delete
}

# Without this attribute a launch that asks for more fails on every GPU, so the tests would see it.
no_large_dynamic_shared_memory() {
    if grep -rn MaxDynamicSharedMemorySize src; then fail 'a Nano has 48 KiB for a block'; fi
}

# The C side of the GPU code, which the other parts leave out.
compile_gpu_hosts() {
    local objects
    objects=$(make -s BUILD="$work/kernels" print-cuda_sources | tr ' ' '\n' |
        sed -n "s|.*\\.c\$|$work/kernels/&.o|p")
    # shellcheck disable=SC2086
    in_old build "$work/kernels" "${with_cuda_12[@]}" CUDA_ARCH=53 CFLAGS=-O2 $objects
}

gpu_objects() {
    find "$work/kernels" -name '*.o' ! -path '*/new/*'
}

# none_missing WHAT USED KNOWN: each of the last two is a file with one name on a line.
none_missing() {
    local used missing
    used=$(sort -u "$2")
    [ -n "$used" ] || fail "found no $1 to check"
    missing=$(comm -23 <(echo "$used") <(sort -u "$3"))
    [ -z "$missing" ] || fail "CUDA 10.2 lacks these $1:" "$missing"
    echo "# $(wc -l <<<"$used") $1"
}

# Those that are linked, and those that are named for dlsym. CUDA 12's header adds the one _v2.
called_functions() {
    gpu_objects | xargs nm -u | grep -oE '\b(cuda|cublas|cusolver|cu)[A-Z]\w+' | sed 's/\(GetDeviceProperties\)_v2/\1/'
    gpu_objects | xargs strings | grep -xE '(cublas|cusolver(Dn|Sp))[A-Z]\w+' || true
}

exported_functions() {
    nm -D --defined-only "$cuda_10"/lib/lib{cudart,cublas,cusolver}.so | awk '{print $3}' | cut -d@ -f1
}

functions_exist() {
    none_missing functions <(called_functions) <(exported_functions)
}

# What the preprocessor leaves of our own text for CUDA 10.2: guarded uses of newer ones drop out.
named_constants() {
    local file
    for file in $(make -s CUDA=0 print-cuda_sources); do
        sed -E '/^\s*#\s*(include|pragma)/d' "$file" | cpp -P -w -DCUDART_VERSION=10020
    done | grep -oE '\bcuda(Error|DevAttr)[A-Z]\w+'
}

# NVRTC carries CUDA 10.2's headers inside itself, as text.
constants_exist() {
    none_missing 'error codes and device attributes' <(named_constants) \
        <(strings "$cuda_10/lib/libnvrtc-builtins.so" | grep -oE '\w+')
}

# NVRTC reads no system headers: gcc's own give the integer types, and the rest are stubs. Nor does
# it take C's compound literals, as nvcc does in host code, so they are rewritten.
compiles_with_cuda_10() {
    local folder=$work/kernels/nvrtc
    grep -rhoP '^#include <\K[^>]+' src | sort -u | xargs -I{} install -D /dev/null "$folder/include/{}"
    echo 'typedef struct json_t json_t;' >"$folder/include/jansson.h"
    echo 'typedef int pid_t;' >"$folder/include/sys/types.h"
    echo '#define INFINITY __int_as_float(0x7f800000)' >"$folder/include/math.h"
    printf 'namespace std { template <class T> T %s(T a, T b) { return a %s b ? a : b; } }\n' \
        min '<' max '>' >"$folder/include/algorithm"
    gcc -o "$folder/nvrtc" scripts/jetson/nvrtc.c -L"$cuda_10/lib" -lnvrtc
    cpp -x c++ -std=c++14 -ffreestanding -nostdinc -Isrc -I"$(gcc -print-file-name=include)" \
        -I"$folder/include" -D__CUDACC__ -D__CUDA_ARCH__=530 -DCUDART_VERSION=10020 \
        -D__null=nullptr "$1" |
        sed -E '/^# 0 /d; s/^# ([0-9]+ "[^"]*").*/#line \1/; s/\(([A-Z]\w*)\)\{/\1{/g' |
        LD_LIBRARY_PATH=$cuda_10/lib "$folder/nvrtc" >"$folder/kernels.ptx"
    grep -q '\.entry' "$folder/kernels.ptx" || fail 'no kernel came out'
}

part_kernels() {
    have micromamba || return 0
    check 'CUDA 10.2 and 12.0 install' install_cudas
    $passed || return 0
    rm -rf "$work/kernels"
    local source new_nvcc
    new_nvcc=$(make -s print-known_archs)
    for source in $(kernel_sources); do
        check "$source compiles with CUDA 10.2's NVRTC" compiles_with_cuda_10 "$source"
        check "$source fits sm_53, 62 and 72" kernels_fit "$work/kernels/old/$source" "$source" \
            "${with_cuda_12[@]}" CUDA_ARCH='53 62 72'
        if [[ " $new_nvcc " = *' 110 '* ]]; then
            check "$source fits sm_87 and 110" kernels_fit "$work/kernels/new/$source" "$source" \
                CUDA_ARCH='87 110'
        else
            skip "$source fits sm_87 and 110" 'needs the nvcc of CUDA 13'
        fi
    done
    check 'no inner loop has gained an FP64 instruction' fp64_counts_hold
    check 'no kernel asks for over 48 KiB of dynamic shared memory' no_large_dynamic_shared_memory
    check 'gcc 7.5 compiles the C side of the GPU code' compile_gpu_hosts
    check 'every CUDA, cuBLAS and cuSOLVER function is in CUDA 10.2' functions_exist
    check 'every error code and device attribute is in CUDA 10.2' constants_exist
}
