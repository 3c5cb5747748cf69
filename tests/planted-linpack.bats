#!/usr/bin/env bats
# Faults planted in linpack, each of which its check must catch.
load helpers
load planted

caught() {
    ends_wrong "$JOBS/linpack.yaml" device="${DEVICE:-cpu}" size=200 block=16 ranks=2 oversubscribe=true "$@"
    holds 'all(.runs[]; .reason | contains("scaled residual"))'
}

@test "linpack: one step's update leaves out a row" {
    plant linpack/strips.c 'left = lower.columns - first;' 'left = lower.columns - first - (step->number == 5);'
    caught grid_rows=1,2
}

@test "linpack: a repeat in the middle that solves nothing" {
    plant linpack/linpack.c '    linpack_solver_factor(&state->solver, task);' \
        'static int runs; if (++runs == 2) return true; linpack_solver_factor(&state->solver, task);'
    caught repeat=3
}

@test "linpack: a matrix that is not the one asked for" {
    plant linpack/solver.c 'pick_columns(solver, global + i,' 'pick_columns(solver, global + i + 1,'
    caught precision=double,mixed
}

@test "linpack: mixed precision without its refinement" {
    plant linpack/refinement.c 'if (residual <= goal ||' 'if (true ||'
    caught precision=mixed
}

@test "linpack, GPU: a transpose that leaves out a column" {
    needs_gpu
    plant linpack/kernels.cu 'if (left + down < columns &&' 'if (left + down < columns - 1 &&'
    capture "$(build_planted)" "$JOBS/linpack.yaml" device=gpu size=200 block=16 ranks=1 --json
    exited 1
}
