# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run

ours=$(seconds jobs/pi.yaml device=cpu ranks=1 terms=1e9 repeat=9)
baseline=$("$baselines/pi_cpu" 1e9)
row 'pi, one core, 1e9 terms / one division a term' "$ours" "$baseline"
# Two in single precision take the time of one in double.
row 'the same / the limit: 126 float multiply-adds for 128 terms' "$ours" \
    "$("$baselines/peak_cpu" multiply $((63 * 10 ** 9 / 128)))"

if has_gpu; then
    for terms in 1e9 1e11; do
        ours=$(seconds jobs/pi.yaml device=gpu ranks=1 terms=$terms repeat=21 warmup=3)
        baseline=$("$baselines/pi_gpu" $terms)
        row "pi, GPU, $terms terms / one division a term" "$ours" "$baseline"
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
