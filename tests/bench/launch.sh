# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run

ours=$(wall_seconds result jobs/pi.yaml device=cpu ranks=2 terms=1000 repeat=1 oversubscribe=true)
baseline=$(wall_seconds "$(make -s print-MPIRUN)" --allow-run-as-root --oversubscribe -np 2 \
    "$baselines/empty_mpi")
row 'whole command, 2 CPU ranks / mpirun on an empty program' "$ours" "$baseline"

if has_gpu; then
    row 'whole command, jobs/pi.yaml on the GPU / a bare CUDA program' \
        "$(wall_seconds result jobs/pi.yaml)" "$(wall_seconds "$baselines/pi_gpu" 1000)"
else
    skipped 'whole command on the GPU' 'no usable GPU'
fi
