#!/usr/bin/env bats
# Faults planted in the memory workload, each of which its check must catch.
load helpers
load planted

SMALL=(memory bytes=1e6 oversubscribe=true repeat=2 ranks=1)

@test "one kernel is left out of one pass" {
    plant memory/memory.c '    if (!state->backend->run(' \
        'static int calls; if (++calls != 30 + task->threads && !state->backend->run('
    ends_wrong "${SMALL[@]}" device=cpu threads=1,2 # a copy, and a triad
}

@test "copy stops a line short on the CPU" {
    plant memory/cpu.c '(Words *)part.a, vectors' '(Words *)part.a, vectors - 4'
    ends_wrong "${SMALL[@]}" device=cpu
}

@test "triad reads only one array on the CPU" {
    plant memory/cpu.c '(Words *)part.b, (Words *)part.c' '(Words *)part.c, (Words *)part.c'
    ends_wrong "${SMALL[@]}" device=cpu
}

@test "the threads leave a part out" {
    plant memory/cpu.c 'omp_get_num_threads()' 'omp_get_num_threads() + 1'
    ends_wrong "${SMALL[@]}" device=cpu threads=2
}

@test "copy leaves out one vector on the GPU" {
    needs_gpu
    plant memory/kernels.cu 'c[i] = a[i];' 'if (i != 300) c[i] = a[i];'
    ends_wrong "${SMALL[@]}" device=gpu api=cuda
}

@test "triad lacks a block on the GPU" {
    needs_gpu
    plant memory/kernels.cu 'triad_kernel<<<blocks,' 'triad_kernel<<<blocks - 1,'
    ends_wrong "${SMALL[@]}" device=gpu api=cuda
}
