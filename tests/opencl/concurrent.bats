#!/usr/bin/env bats
# Runs side by side on GPUs, for which PoCL's devices stand in.
load ../helpers
load helpers

@test "each run has a GPU of its own" {
    needs_cores 2
    only_drivers "$POCL"
    POCL_DEVICES='pthread pthread' succeeds pi device=gpu api=opencl ranks=1 terms=1e5,2e5,3e5 concurrent=true
    holds '[.runs[:2][].ranks[0].gpu] == [0, 1] and all(.runs[]; .verified)'
}
