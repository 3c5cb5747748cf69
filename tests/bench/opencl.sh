# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run
# The OpenCL kernels beside the CUDA ones and their baselines, so it needs a GPU that both drive.

# small_products PRECISION ELEMENTS: with 600 MB of data.
small_products() {
    local size pairs=() ours limit
    echo 'workload: matmul'$'\n''cases:' >"$scratch/sizes.yaml"
    for size in {2..16}; do
        pairs+=("$size" $(($2 / size / size)))
        echo "  - {size: $size, batch: ${pairs[-1]}}" >>"$scratch/sizes.yaml"
    done
    seconds "$scratch/sizes.yaml" "${through_opencl[@]}" threads=all precision="$1" repeat=21 \
        warmup=3 >"$scratch/ours"
    "$baselines/matmul_gpu" stream "$1" "${pairs[@]}" >"$scratch/limit"
    seq 2 16 | paste - "$scratch"/{ours,limit} | while read -r size ours limit; do
        row "OpenCL, matmul, size $size $1 / the limit" "$ours" "$limit"
    done
}

# against_cuda CASE JOB [KEY=VALUE...]
against_cuda() {
    local times
    times=$(seconds "${@:2}" device=gpu ranks=1 api=opencl,cuda)
    row "OpenCL, $1 / CUDA" "${times%$'\n'*}" "${times#*$'\n'}"
}

through_opencl=(device=gpu ranks=1 api=opencl)
if "$clusterrun" plan jobs/pi.yaml device=gpu api=opencl --hosts localhost --json 2>/dev/null |
    jq -es '.[0].nodes[0].gpus[0] | .api == "cuda" and .opencl_index == 0' >/dev/null; then
    for terms in 1e9 1e11; do
        against_cuda "pi, $terms terms" jobs/pi.yaml terms=$terms repeat=21 warmup=3
    done
    against_cuda 'pi, 1e11 terms, plain' jobs/pi.yaml terms=1e11 method=plain repeat=5
    small_products double 25000000
    small_products single 50000000
    for precision in single double; do
        if result jobs/gemm.yaml "${through_opencl[@]}" size=64 &>/dev/null; then
            against_cuda "matmul, 4000 $precision" jobs/gemm.yaml size=4000 precision=$precision threads=all
        else
            skipped "OpenCL, matmul, 4000 $precision" 'it needs CLBlast'
        fi
        for bodies in 1024 16384 262144; do
            against_cuda "nbody, 10 steps, $bodies $precision" jobs/nbody.yaml bodies=$bodies \
                precision=$precision steps=10 repeat=3
        done
    done
    unequal_masses 262144 >"$scratch/bodies.txt"
    job=(jobs/nbody.yaml "${through_opencl[@]}" precision=single bodies=262144 steps=10 repeat=3)
    classic=$("$baselines/nbody_gpu" single 262144 10)
    nbody_row 'OpenCL, 262144 single / classic' 262144 "$(seconds "${job[@]}" | jq '. / 10')" "$classic"
    nbody_row 'the same, unequal / classic' 262144 \
        "$(seconds "${job[@]}" input="$scratch/bodies.txt" dt=1e-5 | jq '. / 10')" "$classic"
else
    skipped OpenCL 'no GPU that both CUDA and OpenCL drive'
fi
