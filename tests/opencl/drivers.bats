#!/usr/bin/env bats
# The suite of ../drivers.bash on drivers that need no GPU, and faults planted in the kernels.
load ../helpers
load ../numpy
load ../nbody
load ../drivers
load ../planted
load helpers

@test "the suite passes on PoCL" {
    use_pocl
    whole_suite
}

@test "N-body's unit tests pass on PoCL: ragged sizes, any units, and the same bits in any batches" {
    use_pocl
    TEST_API=opencl capture "$(dirname "$CLUSTERRUN")/tests/unit/nbody_test"
    exited 0
    prints 'OK ] so_do_those_of_opencls_kernels_without_fp64'
}

@test "the suite passes on Mesa, without FP64" {
    use_mesa
    whole_suite
}

@test "Oclgrind finds no race and no stray access in our kernels" {
    use_oclgrind
    on_gpu pi terms=6001 method=merged,plain ranks=1
    on_gpu memory bytes=1e5 ranks=1 repeat=1 warmup=0
    on_gpu linpack size=55 block=36 precision=double,mixed ranks=1
    small_products_are_right
    nbody_agrees_with_the_cpu 2
    oclgrind_found_nothing
}

@test "Oclgrind does find a missing barrier" {
    use_oclgrind
    plant matmul/small.cl 'barrier(CLK_LOCAL_MEM_FENCE); // the results' '//'
    capture "$(build_planted)" "$JOBS/matmul.yaml" "${GPU[@]}" batch=50 ranks=1 repeat=1
    [[ $(oclgrind_findings) == *'data race at local memory'* ]]
}

@test "faults in pi's, matmul's and N-body's kernels fail the checks" {
    use_pocl
    plant pi/kernels.cl 'hop < PI_GROUP_PAIRS;' 'hop < PI_GROUP_PAIRS - 1;'
    plant matmul/small.cl 'k < INNER / WIDTH;' 'k < INNER / WIDTH - 1;'
    plant nbody/pairs.cl 'lead <= (i - j) * THREADS' 'lead <= (i - j) * THREADS + 1'
    ends_wrong "$JOBS/pi.yaml" "${GPU[@]}" terms=1000003 ranks=1
    ends_wrong "$JOBS/matmul.yaml" "${GPU[@]}" batch=203 ranks=1 repeat=1
    ends_wrong "$JOBS/nbody.yaml" "${GPU[@]}" bodies=300 steps=1 ranks=1
}

@test "so does a move that keeps only a float's digits, without FP64" {
    use_mesa
    plant nbody/bodies.cl 'wide_fma(body.velocity[axis], how.dt, body.position[axis])' \
        'wide_from(wide_to_real(wide_fma(body.velocity[axis], how.dt, body.position[axis])))'
    ends_wrong "$JOBS/nbody.yaml" "${GPU[@]}" bodies=300 steps=1 ranks=1 precision=single
    holds '.runs[0].reason | contains("positions differ")'
}

@test "memory's arrays may take several launches, and a fault in its kernel fails the check" {
    use_pocl
    local job=(memory "${GPU[@]}" bytes=3e7 ranks=1 repeat=1)
    plant memory/gpu.c 'PIECE = 1 << 27' 'PIECE = 1 << 19'
    capture "$(build_planted)" "${job[@]}"
    exited 0
    plant memory/kernels.cl 'ADDRESS(c)[i] =' 'if (i != 300) ADDRESS(c)[i] ='
    ends_wrong "${job[@]}"
}

@test "a kernel that the driver cannot compile ends the run with the compiler's words" {
    use_pocl
    plant pi/kernels.cl 'sums[id] = sum;' 'sums[id] = no_such_name;'
    capture "$(build_planted)" "$JOBS/pi.yaml" "${GPU[@]}" terms=1000
    exited 3
    complains 'cannot compile our kernels'
    complains no_such_name
}
