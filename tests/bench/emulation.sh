# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run
# Emulated FP64 against its 16 INT8 products alone, where the last column is the fraction of that
# limit that is reached, and against native FP64.

# emulation_rows WHERE SIZE
emulation_rows() {
    local runs ours
    runs=$(result jobs/gemm.yaml device=gpu ranks=1 threads=all size="$2" fp64=emulated,native repeat=9 warmup=2)
    ours=$(jq -e '.runs[0] | select(.emulated_share == 1) | .seconds.median' <<<"$runs")
    row "emulated FP64, $1, $2 / 16 bare INT8 products" "$ours" "$("$baselines/emulation_gpu" "$2" 16)"
    row "emulated FP64, $1, $2 / native" "$ours" "$(jq '.runs[1].seconds.median' <<<"$runs")"
}

# on_slice PERCENT COMMAND...: under an MPS server of its own.
on_slice() (
    export CUDA_MPS_PIPE_DIRECTORY=$scratch CUDA_MPS_LOG_DIRECTORY=$scratch
    nvidia-cuda-mps-control -d </dev/null
    trap 'echo quit | timeout 20 nvidia-cuda-mps-control' EXIT
    CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$1 "${@:2}"
)

if "$clusterrun" plan jobs/gemm.yaml device=gpu fp64=emulated --hosts localhost &>/dev/null; then
    for size in 8192 16384; do
        if "$clusterrun" plan jobs/gemm.yaml device=gpu fp64=emulated size=$size --hosts localhost &>/dev/null; then
            emulation_rows GPU $size
        else
            skipped "emulated FP64, GPU, $size" 'too little memory'
        fi
    done
    if command -v nvidia-cuda-mps-control >/dev/null; then
        on_slice 3 emulation_rows '3% slice' 2000
    else
        skipped 'emulated FP64, 3% slice' 'there is no MPS here'
    fi
else
    skipped 'emulated FP64' 'no GPU with INT8 tensor cores'
fi
