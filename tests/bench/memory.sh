# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run
# Copy and triad beside hpcc's STREAM on the same cores, and beside the GPU's limit kernel. The times
# are for 1 GB.

# hpcc_stream RANKS: copy's and triad's seconds for 1 GB. Its three arrays share the memory of an HPL
# matrix, whose size is chosen to match ours. It is stopped after STREAM, as the rest takes minutes.
hpcc_stream() (
    mkdir -p "$scratch/hpcc" && cd "$scratch/hpcc" && rm -f hpccoutf.txt
    printf '%s\n' '' '' HPL.out 8 1 "$(jq '.runs[0].work / 50 * 3 / 8 | sqrt | floor' ../ours)" 1 192 0 1 1 "$1" \
        16 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' 0 1 0 1 >hpccinf.txt
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 mpirun --allow-run-as-root --bind-to core -np "$1" hpcc >log 2>&1 &
    until grep -qs 'End of StarSTREAM' hpccoutf.txt; do
        kill -0 $! || return
        sleep 1
    done
    kill $! 2>/dev/null || true
    wait
    awk -v ranks="$1" '/^Average (Copy|Triad) GB\/s/ { printf "%.9f ", 1 / ($4 * ranks) } END { print "" }' hpccoutf.txt
)

for_a_gigabyte() {
    jq "1e9 / .runs[0].$1" "$scratch/ours"
}

if command -v hpcc >/dev/null; then
    for ranks in 1 all; do
        result memory device=cpu ranks="$ranks" repeat=3 >"$scratch/ours"
        ranks=$(jq '.runs[0].settings.ranks' "$scratch/ours")
        read -r copy triad < <(hpcc_stream "$ranks")
        row "memory, copy, ranks=$ranks / hpcc" "$(for_a_gigabyte answer.copy)" "$copy"
        row "memory, triad, ranks=$ranks / hpcc" "$(for_a_gigabyte answer.triad)" "$triad"
    done
else
    skipped 'memory on the CPU' 'it needs hpcc'
fi

if has_gpu; then
    for api in cuda opencl; do
        if ! "$clusterrun" plan jobs/memory.yaml device=gpu api=$api --hosts localhost &>/dev/null; then
            skipped "memory, $api" 'it has no GPU'
            continue
        fi
        result memory device=gpu api=$api ranks=1 repeat=5 >"$scratch/ours"
        floats=$(jq '.runs[0].work / 50 / 4' "$scratch/ours")
        limit=$("$baselines/matmul_gpu" stream single 1 "$floats" | jq ". * 1e9 / (12 * $floats)")
        row "memory, $api, copy / limit" "$(for_a_gigabyte answer.copy)" "$limit"
        row "memory, $api, triad / limit" "$(for_a_gigabyte answer.triad)" "$limit"
        # The limit's time is a median, where those two are the fastest of ten.
        row "memory, $api, all passes / limit" "$(for_a_gigabyte rate.value)" "$limit"
    done
else
    skipped 'memory on the GPU' 'no usable GPU'
fi
