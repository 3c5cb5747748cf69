# shellcheck shell=bash disable=SC2154
# Instructions for each unit of work in the Nano's and the Orin's machine code. Their FP64 runs at
# 1/32 and 1/64 speed, so its count is what a kernel costs there.

disassembler=$cache/nvdisasm

install_disassembler() {
    cached "$disassembler" conda_forge cuda-nvdisasm=12.2
}

# instruction_counts: lines of ARCH KERNEL ALL FP64 MOST_FP64.
instruction_counts() {
    local arch file mark kernel pattern code compile
    mkdir -p "$work/counts"
    compile=$(make -s "${with_cuda_12[@]}" GENCODE= print-NVCC print-nvcc_flags | tr '\n' ' ')
    for arch in 53 87; do
        # A unit of work has one instruction of the kind in the second column.
        while read -r file mark kernel pattern; do
            code=$work/counts/$kernel.$arch
            # shellcheck disable=SC2086
            $compile -arch=sm_$arch -cubin -o "$code" "src/workloads/$file.cu"
            "$disassembler/bin/nvdisasm" -c "$code" |
                awk -v mark="$mark" -v divides="$([ "$kernel" != pi-plain ] || echo 1)" \
                    -f scripts/jetson/instructions.awk | c++filt |
                grep -F -- "$pattern" | awk -v name="$arch $kernel" '{ print name, $1, $2, $3 }'
        done <<'KERNELS'
pi/kernels          MUFU.RCP64H  pi-merged      merged_kernel
pi/kernels          MUFU.RCP64H  pi-plain       plain_kernel
nbody/kernels       MUFU.RSQ     nbody-single   block_kernel<(NbodyLaw)0, Single
nbody/kernels       MUFU.RSQ     nbody-double   block_kernel<(NbodyLaw)0, SparingDouble
nbody/kernels_fused MUFU.RSQ     fused-double   fused_kernel<SparingDouble
matmul/kernels      DFMA         matmul-double  element_kernel<double>
KERNELS
    done
}

# emulation_counts: the same for an element in each step of emulated FP64, on Xavier and Orin.
emulation_counts() {
    local arch kernel mark marks pattern code compile
    mkdir -p "$work/counts"
    compile=$(make -s "${with_cuda_12[@]}" GENCODE= print-NVCC print-nvcc_flags | tr '\n' ' ')
    for arch in 72 87; do
        code=$work/counts/emulation.$arch
        # shellcheck disable=SC2086
        $compile -arch=sm_$arch -cubin -o "$code" src/gpu/cuda/emulation_kernels.cu
        # An element has so many instructions of that kind. The call in join is to native FP64.
        while read -r kernel marks mark pattern; do
            "$disassembler/bin/nvdisasm" -c "$code" |
                awk -v mark="$mark" -v marks_each="$marks" -v divides=1 -f scripts/jetson/instructions.awk |
                grep -F "$pattern" | awk -v name="$arch $kernel" '{ print name, $1, $2, $3 }'
        done <<'KERNELS'
emulation-largest  1  ^LDG.E.64     scale_kernel
emulation-norm     1  ^LDG.E.[CS]   scale_kernel
emulation-convert  28 IDP           convert_kernel
emulation-join     1  FLO           join_kernel
KERNELS
    done
}

fp64_counts_hold() {
    { instruction_counts && emulation_counts; } | awk '
        BEGIN {
            least["pi-merged"] = most["pi-merged"] = 79.5
            least["pi-plain"] = most["pi-plain"] = 13
            least["nbody-double"] = 12; most["nbody-double"] = 14
            least["fused-double"] = most["fused-double"] = 10
            least["matmul-double"] = most["matmul-double"] = 1
            least["emulation-join"] = most["emulation-join"] = 1
        }
        { printf "# sm_%s, %s: %s instructions, %s of them FP64 (%s in its dearest loop)\n", $1, $2, $3, $4, $5 }
        $4 > least[$2] + 0 || $5 > most[$2] + 0 { print "too much FP64"; failed = 1 }
        END { exit failed || NR != 20 }'
}
