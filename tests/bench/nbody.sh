# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run

# a_step KEY=VALUE...: the seconds of one whole step.
a_step() {
    result jobs/nbody.yaml "$@" | jq '.runs[0] | .seconds.median / .settings.steps'
}

# slowest_copy CPUS KEY=VALUE...: the same for one-rank runs side by side, one on each CPU list.
# Shared cores and lower clocks slow these as they do ranks, but they never wait for each other.
slowest_copy() {
    local cpus
    for cpus in $1; do
        rm -rf "$scratch/copy-$cpus"
        taskset -c "$cpus" "$clusterrun" jobs/nbody.yaml "${@:2}" ranks=1 --hosts localhost --json \
            --out "$scratch/copy-$cpus" 2>/dev/null &
    done | jq -s '[.[].runs[0] | .seconds.median / .settings.steps] | max'
}

ranks=$("$clusterrun" plan jobs/pi.yaml device=cpu --hosts localhost --json | jq '[.nodes[0].cores, 8] | min')
for precision in single double; do
    job=(device=cpu threads=1 "precision=$precision" steps=2)
    ours=$(a_step "${job[@]}" ranks=1 repeat=9)
    pair_count=$((16384 ** 2 / 2))
    nbody_row "a core, 16384 $precision / plain loop" 16384 "$ours" \
        "$("$baselines/nbody_cpu" $precision 16384)"
    if [[ $precision == single ]]; then
        # A vector holds twice as many floats as doubles.
        row 'the same / the limit: 15 multiply-adds a pair' "$ours" \
            "$("$baselines/peak_cpu" multiply $((15 * pair_count / 2)))"
    else
        row 'the same / a square root and a division a pair' "$ours" \
            "$("$baselines/peak_cpu" root $pair_count)"
    fi

    # In these two rows, the last column is the efficiency.
    job+=(bodies=65536)
    together=$(result jobs/nbody.yaml "${job[@]}" ranks="$ranks" repeat=3)
    ours=$(jq '.runs[0] | .seconds.median / .settings.steps' <<<"$together")
    nbody_row "$ranks ranks, 65536 $precision / 1 rank / $ranks" 65536 "$ours" \
        "$(a_step "${job[@]}" ranks=1 | jq ". / $ranks")"
    nbody_row "the same / slowest of $ranks copies / $ranks" 65536 "$ours" \
        "$(slowest_copy "$(jq -r '.runs[0].ranks[].cpus' <<<"$together")" "${job[@]}" | jq ". / $ranks")"
done

if has_gpu; then
    for precision in single double; do
        job=(device=gpu nodes=1 "precision=$precision" repeat=3)
        for steps in 100 10000; do
            nbody_row "GPU, 1024 $precision, $steps steps / classic" 1024 \
                "$(a_step "${job[@]}" ranks=1 bodies=1024 steps=$steps)" \
                "$("$baselines/nbody_gpu" $precision 1024 $steps)"
        done
        for bodies in 16384 262144; do
            job=(device=gpu nodes=1 "precision=$precision" "bodies=$bodies" repeat=3)
            classic=$("$baselines/nbody_gpu" $precision $bodies 10)
            unequal_masses $bodies >"$scratch/bodies.txt"
            nbody_row "GPU, $bodies $precision, unequal / classic" $bodies \
                "$(a_step "${job[@]}" ranks=1 input="$scratch/bodies.txt" dt=1e-5)" "$classic"
            ours=$(a_step "${job[@]}" ranks=1)
            nbody_row "GPU, $bodies $precision / classic" $bodies "$ours" "$classic"
        done
        shared=$(result jobs/nbody.yaml "${job[@]}" ranks_per_gpu=4 oversubscribe=true)
        nbody_row "4 ranks ($(jq -r '.runs[0].settings.sharing' <<<"$shared")), $precision / 1 rank" \
            "$bodies" "$(jq '.runs[0] | .seconds.median / .settings.steps' <<<"$shared")" "$ours"
    done
else
    skipped 'nbody, GPU' 'no usable GPU'
fi
