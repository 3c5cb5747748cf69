#!/usr/bin/env bats
# The suite of drivers.bash on this machine's own GPU. tests/opencl/ runs it on stand-ins.
load helpers
load numpy
load nbody
load drivers

needs_opencl_gpu() {
    "$CLUSTERRUN" plan "$JOBS/nbody.yaml" device=gpu api=opencl precision=single &>/dev/null ||
        skip 'no usable GPU'
}

@test "the suite passes through CUDA" {
    needs_gpu
    use_gpu cuda
    whole_suite
}

@test "the suite passes on a GPU through OpenCL" {
    needs_opencl_gpu
    use_gpu opencl
    whole_suite
}

@test "a GPU that both drivers see is one GPU, which auto drives through CUDA" {
    needs_gpu
    needs_opencl_gpu
    succeeds "$JOBS/pi.yaml" terms=1e6 ranks=1 api=auto,opencl
    holds '.nodes[0].gpus | (map(.uuid) | length == (unique | length)) and .[0].opencl_index != null'
    holds '[.runs[].ranks[0].api] == ["cuda", "opencl"] and .runs[0].ranks[0].gpu_uuid == .runs[1].ranks[0].gpu_uuid'
}
