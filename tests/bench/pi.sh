# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run

# pi_rows LABEL BASELINE_SECONDS KEY=VALUE...: the baseline divides once a term, and does not
# compensate its sums.
pi_rows() {
    merged=$(seconds jobs/pi.yaml ranks=1 "${@:3}")
    plain=$(seconds jobs/pi.yaml ranks=1 method=plain "${@:3}")
    row "pi, $1, merged / plain" "$merged" "$plain"
    row "pi, $1, merged / a bare loop" "$merged" "$2"
    row "pi, $1, plain / a bare loop" "$plain" "$2"
}

baseline=$("$baselines/pi_cpu" 1e9)
pi_rows 'one core, 1e9 terms' "$baseline" device=cpu terms=1e9 repeat=9
row 'merged / the limit: three multiply-adds a pair' "$merged" \
    "$("$baselines/peak_cpu" multiply $((3 * 10 ** 9 / 2)))"

if has_gpu; then
    for terms in 1e9 1e11; do
        baseline=$("$baselines/pi_gpu" $terms)
        pi_rows "GPU, $terms terms" "$baseline" device=gpu terms=$terms repeat=21 warmup=3
    done
    for sharing in auto timeslice; do
        shared=$(result jobs/pi.yaml device=gpu nodes=1 ranks_per_gpu=1,4 sharing=$sharing \
            terms=1e11 repeat=21 warmup=3 oversubscribe=true)
        row "pi, 1e11 terms, 4 ranks a GPU ($(jq -r '.runs[1].settings.sharing' <<<"$shared")) / 1 rank" \
            "$(jq '.runs[1].seconds.median' <<<"$shared")" \
            "$(jq '.runs[0].seconds.median' <<<"$shared")"
    done
else
    skipped 'pi, GPU' 'no usable GPU'
fi
