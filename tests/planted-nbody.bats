#!/usr/bin/env bats
# Faults planted in nbody, each of which its check must catch.
load helpers
load planted

JOB=("$JOBS/nbody.yaml" 'precision=double,single' oversubscribe=true)
CPU=("${JOB[@]}" device=cpu bodies=3000)
TILED=("${JOB[@]}" device=gpu ranks=1 bodies=20000)
FUSED=("${JOB[@]}" device=gpu ranks=1 bodies=100)

# blames 'TEXT': the reason of every run has TEXT.
blames() {
    holds "all(.runs[]; .reason | contains(\"$1\"))"
}

plant_lost_share() {
    plant nbody/evaluation.c 'scheduled += masses ?' 'scheduled += masses || evaluator->task->rank == 1 ?'
}

plant_stale_forces_at_odd_steps() {
    plant nbody/engine.c 'return evaluator_run(' 'return system->step % 2 || evaluator_run('
}

@test "nbody: a missing pair of tiles" {
    plant nbody/cpu.c 'state->kernels.block(' '
        if (batch_block(batch, slot).row == 1 &&
            batch_block(batch, slot).column == 2)
            memset(state->slots + (size_t)slot * state->slot_size, 0, state->slot_size);
        else
            state->kernels.block('
    ends_wrong "${CPU[@]}" ranks=1
    blames 'sampled forces'
}

@test "nbody: a kick that is 0.1% too weak" {
    plant nbody/engine.c '.kick = system->dt / 2' '.kick = 0.999 * system->dt / 2'
    ends_wrong "${CPU[@]}" ranks=1 steps=1,10
    blames 'velocities differ'
}

@test "nbody: a drift with the wrong sign" {
    plant nbody/engine.c '.dt = system->dt,' '.dt = -system->dt,'
    ends_wrong "${CPU[@]}" ranks=1
    blames 'positions differ'
}

@test "nbody: bodies that never move" {
    plant nbody/cpu.c 'state->kernels.move(&arrays, move,' \
        'state->kernels.move(&arrays, &(NbodyMove){.view = move->view},'
    ends_wrong "${CPU[@]}" ranks=1 model=plummer,cube
    blames 'replay of the last step'
}

@test "nbody: stale forces at every other step, but not at the last" {
    plant_stale_forces_at_odd_steps
    ends_wrong "${CPU[@]}" ranks=1
    blames 'velocities differ'
}

@test "nbody: all steps but the last two are skipped" {
    plant nbody/engine.c 'set_progress(engine, true);' \
        'if (system->step < engine->steps.end - 2) { system->step++; continue; }'
    ends_wrong "${CPU[@]}" ranks=1 steps=50
    blames 'at step'
}

@test "nbody: a repeat in the middle does nothing" {
    plant nbody/nbody.c 'while (engine->system->step < last) {' \
        'while (engine->system->step < last && state->repeats_ended != 1) {'
    ends_wrong "${CPU[@]}" ranks=2 repeat=3
    blames 'repeats do not all end'
}

@test "nbody: a later repeat that takes no step" {
    plant nbody/nbody.c 'while (engine->system->step < last)' \
        'static int repeats; if (repeats++ % 2 == 0) while (engine->system->step < last)'
    ends_wrong "${CPU[@]}" ranks=1 repeat=2 warmup=0
    blames 'the last step was not taken'
}

@test "nbody: a rank's share that is lost" {
    plant_lost_share
    ends_wrong "${CPU[@]}" ranks=3
    blames 'sampled forces'
}

@test "nbody: sums from another rank that are not added" {
    plant nbody/exchange.c 'if (state->awaited != state->first)' 'if (false)'
    ends_wrong "${CPU[@]}" ranks=4
    blames 'sampled forces'
}

@test "nbody: other ranks' positions that are never renewed" {
    plant nbody/cpu.c '((State *)device)->kernels.load(' \
        'static int loads; if (masses) loads = 0; if (loads++ < 2) ((State *)device)->kernels.load('
    ends_wrong "${CPU[@]}" ranks=3
    blames 'sampled forces'
}

@test "nbody: bodies that no rank owns" {
    plant nbody/division.c 'members_of((Range){0, tiles}' 'members_of((Range){0, tiles - 1}'
    plant nbody/schedule.c 'const int tiles = plan->tiling.tiles;' 'const int tiles = plan->tiling.tiles - 1;'
    ends_wrong "${CPU[@]}" ranks=2
    blames 'do not make up the whole system'
}

@test "GPU: nbody: one missing pair of tiles among 19,000" {
    needs_gpu
    plant nbody/kernels.cu 'constexpr Real factor = ' '
        const TilePair lost = batch_block(batch, blockIdx.x);
        const Real factor = lost.row == 33 && lost.column == 177 ? 0 : '
    ends_wrong "$JOBS/nbody.yaml" device=gpu ranks=1 precision=single bodies=2e5 steps=0
    blames 'sampled forces'
}

@test "GPU: nbody: a kick with the wrong sign" {
    needs_gpu
    plant nbody/kernels.cuh 'nbody_move_axis(body, 2, sum.z' 'nbody_move_axis(body, 2, -sum.z'
    ends_wrong "${TILED[@]}"
    blames 'velocities differ'
    ends_wrong "${FUSED[@]}"
    blames 'velocities differ'
}

@test "GPU: nbody: a single body that never moves" {
    needs_gpu
    plant nbody/kernels.cu 'if (move.closes || move.opens)' 'if ((move.closes || move.opens) && i != 12345)'
    ends_wrong "${TILED[@]}"
    blames 'replay of the last step'
}

@test "GPU: nbody: stale forces at every other step, but not at the last" {
    needs_gpu
    plant_stale_forces_at_odd_steps
    ends_wrong "${TILED[@]}"
    blames 'velocities differ'
}

@test "GPU: nbody: a rank's share that is lost" {
    needs_gpu
    plant_lost_share
    ends_wrong "${JOB[@]}" device=gpu ranks_per_gpu=2 bodies=20000
    blames 'sampled forces'
}

@test "GPU: nbody, fused steps: bodies that do not move inside a launch" {
    needs_gpu
    plant nbody/kernels_fused.cu 'move_body(&body, index, sum, move, arrays.fault);' ''
    ends_wrong "${FUSED[@]}" steps=10,51
    blames 'one by one'
}

@test "GPU: nbody, fused steps: stale positions at one step in the middle of a launch" {
    needs_gpu
    plant nbody/kernels_fused.cu 'stage(arrays, state, first,' \
        'stage(arrays, StepState<Real>(arrays, step == 7 ? 6 : step), first,'
    ends_wrong "${FUSED[@]}"
    blames 'one by one'
}

@test "GPU: nbody, fused steps: launches that take half of their steps" {
    needs_gpu
    plant nbody/cuda.c 'nbody_launch_fused(&arrays, fused,' \
        'nbody_launch_fused(&arrays, &(NbodyFusedSteps){(fused->evaluations + 1) / 2, fused->move, fused->frame},'
    ends_wrong "${FUSED[@]}"
    blames 'one by one'
}

@test "GPU: nbody, fused steps: one body's pull is left out" {
    needs_gpu
    plant nbody/kernels_fused.cu 'place == own_place' 'place == own_place || place == 50'
    ends_wrong "${FUSED[@]}"
    blames 'sampled forces'
}
