#!/usr/bin/env bats
# Faults planted in eigen, each of which its check must catch.
load helpers
load planted

# caught 'TEXT' KEY=VALUE...: the reason has TEXT. On the CPU unless $DEVICE says otherwise.
caught() {
    printf '%s\n' 'workload: eigen' 'size: 24' 'batch: 6' 'ranks: 1' 'threads: 1' \
        'oversubscribe: true' 'repeat: 3' >job.yaml
    ends_wrong job.yaml device="${DEVICE:-cpu}" "${@:2}"
    holds "all(.runs[]; .reason | contains(\"$1\"))"
}

skip_the_second_repeat() {
    plant eigen/eigen.c 'for (int64_t next = 0, count' \
        'if (state->resets == 1) return true; for (int64_t next = 0, count'
    caught 'repeat 2,'
}

@test "eigen: a repeat in the middle that solves nothing" {
    skip_the_second_repeat
}

@test "eigen: repeats that start from the last one's result, in place of the matrices" {
    plant eigen/eigen.c 'return load(&state->solver, task, state->solver.problem.count, error);' \
        'return true;'
    caught 'repeat 2,'
}

@test "eigen: eigenvalues that only the first repeat stores" {
    plant eigen/cpu.c 'row_at(state, state->values, matrix),' \
        '++calls > 7 ? (double[24]){0} : row_at(state, state->values, matrix),'
    plant eigen/cpu.c 'static bool solve_one(' 'static int calls; static bool solve_one('
    caught 'repeat 2,'
}

@test "eigen: a wrong sign in one element of one vector" {
    plant eigen/cpu.c '*next = matrices.end;' '*next = matrices.end;
        solve_range(state, matrices, state->problem->size, error);
        if (matrices.end == state->problem->count) ((double *)state->matrices)[30] *= -1;
        return true;'
    caught 'of matrix 0' repeat=1
}

@test "eigen: a rank that solves another's matrices in place of its own" {
    plant eigen/eigen.c 'task_slice(task, task->rank,' 'task_slice(task, 0,'
    caught 'do not make up the whole batch' ranks=2
}

@test "eigen, GPU: a repeat in the middle that solves nothing" {
    needs_gpu
    DEVICE=gpu skip_the_second_repeat
}

@test "eigen, GPU: one stream's calls are left out" {
    needs_gpu
    plant eigen/cuda.c 'if (!queue(state, call_index, call, error))' \
        'if (call_index != 1 && !queue(state, call_index, call, error))'
    DEVICE=gpu caught 'eigenpair' streams=2 solver=jacobi
}
