# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run
# linpack beside hpcc's HPL on CPUs, beside cuSOLVER on a GPU, and on slices of one GPU.
#
#   PARTS='cpu gpu slices'   which of those
#   CPU_SIZE=8000            hpcc's other tests come first, and take minutes at a large size

cpu_size=${CPU_SIZE:-8000}

# hpl_input RANKS: three block sizes, the grids that are no taller than wide, and look-ahead.
hpl_input() {
    local rows=() columns=() count
    for ((count = 1; count * count <= $1; count++)); do
        if (($1 % count == 0)); then rows+=("$count") columns+=($(($1 / count))); fi
    done
    printf '%s\n' '' '' HPL.out 8 1 "$cpu_size" 3 '128 192 256' 1 "${#rows[@]}" "${rows[*]}" \
        "${columns[*]}" 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' 0 1 0 1
}

# beside_hpl NAME COMMAND...: the command ends with clusterrun and its hosts.
beside_hpl() {
    rm -rf "$scratch/hpl" && mkdir "$scratch/hpl"
    "${@:2}" linpack device=cpu size="$cpu_size" repeat=3 --json --out "$scratch/hpl/ours" \
        >"$scratch/ours" 2>"$scratch/log" </dev/null || { cat "$scratch/log" >&2 && return 1; }
    local ranks
    ranks=$(jq '.runs[0].settings.ranks' "$scratch/ours")
    hpl_input "$ranks" >"$scratch/hpl/hpccinf.txt"
    (cd "$scratch/hpl" && "${@:2}" -n "$ranks" device=cpu env OPENBLAS_NUM_THREADS=1 hpcc </dev/null >&2)
    row "linpack, $1, $ranks ranks, size $cpu_size / HPL's best" "$(jq '.runs[0].seconds.median' "$scratch/ours")" \
        "$(awk -v n="$cpu_size" '/^W[RC]/ { print n * n * (2 * n / 3 + 1.5) / $7 / 1e9 }' "$scratch/hpl/hpccoutf.txt" | sort -g | head -n 1)"
}

linpack_cpu() {
    if ! command -v hpcc >/dev/null; then
        skipped 'linpack on CPUs' 'it needs hpcc'
        return
    fi
    beside_hpl 'one node' "$clusterrun" --hosts localhost
    if (($(nproc) >= 4)) && scripts/sliced-cluster 1 0 1gbit true 2>/dev/null; then
        beside_hpl '4 nodes' "$PWD/scripts/sliced-cluster" 4 0 1gbit "$clusterrun" --hosts 's[1-4]'
    else
        skipped 'linpack on 4 nodes' 'it needs root and 4 cores'
    fi
}

# The refinement solver counts at its fastest precision that converges.
linpack_gpu() {
    local ours=(linpack device=gpu api=cuda ranks=1 threads=all size=32768 warmup=1 repeat=3) lowest
    row 'linpack, size 32768 / cuSOLVER getrf' "$(seconds "${ours[@]}")" "$("$baselines/linpack_gpu" 32768 getrf)"
    row 'linpack, size 32768, mixed / cuSOLVER refinement' "$(seconds "${ours[@]}" precision=mixed)" \
        "$(for lowest in fp32 tf32 fp16; do "$baselines/linpack_gpu" 32768 $lowest; done | sort -g | head -n 1)"
}

# The limit is the longer of the busiest rank's computing and the busiest link's sending.
linpack_slices() {
    local nodes gigabits
    for nodes in 4 8; do
        for gigabits in 1 10; do
            rm -rf "$scratch/result"
            scripts/sliced-cluster $nodes 3 ${gigabits}gbit "$clusterrun" linpack device=gpu size=24576 timeout=2m \
                --hosts "s[1-$nodes]" --out "$scratch/result" </dev/null >"$scratch/log" 2>&1 ||
                { cat "$scratch/log" >&2 && return 1; }
            jq -r --argjson gigabits $gigabits '.runs[0] | (.network | map(.sent)) as $sent |
                "\(.grid), \($sent | add / 1e7 | round / 100) GB\t\(.seconds.median)\t\(
                    [.ranks[].seconds.compute, ($sent | max) / 117e6 / $gigabits] | max)"' "$scratch/result/result.json" |
                while IFS=$'\t' read -r name ours limit; do
                    row "linpack, $nodes slices, $gigabits Gbit/s, $name / limit" "$ours" "$limit"
                done
        done
    done
}

for part in ${PARTS:-cpu gpu slices}; do
    if [[ $part != cpu ]] && ! has_gpu; then
        skipped "linpack, $part" 'no usable GPU'
    elif [[ $part == slices ]] && ! why_not=$(scripts/sliced-cluster 1 3 1gbit true 2>&1); then
        skipped 'linpack, slices' "$why_not"
    else
        "linpack_$part"
    fi
done
