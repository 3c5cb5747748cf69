#!/usr/bin/env bats
# Faults planted in matmul, each of which its check must catch.
load helpers
load planted

# caught 'TEXT' KEY=VALUE...: the reason has TEXT. On the CPU unless $DEVICE says otherwise.
caught() {
    printf '%s\n' 'workload: matmul' 'batch: 2000' 'ranks: 1' 'oversubscribe: true' 'repeat: 3' >job.yaml
    ends_wrong job.yaml device="${DEVICE:-cpu}" "${@:2}"
    holds "all(.runs[]; .reason | contains(\"$1\"))"
}

# in_pass N: gives the back ends a flag, `faulty`, that is set in that pass alone.
in_pass() {
    plant matmul/worker.c 'bool worker_poison(Worker *worker, Error *error) {' \
        "bool faulty; bool worker_poison(Worker *worker, Error *error) {
             static int pass; faulty = ++pass == $1;"
}

needs_separate_gpu() {
    needs_gpu
    succeeds plan "$JOBS/matmul.yaml" device=gpu
    [[ $(value '.nodes[0].gpus[0].integrated') == false ]] || skip 'this GPU makes no copies'
}

MULTIPLY='return device->table->multiply('
LAUNCH='return worker->backend->multiply(worker->device, slot, piece, error);'

skip_products_in_the_second_repeat() {
    in_pass 2
    plant matmul/worker.c "$LAUNCH" "extern bool faulty; if (faulty) return true; $LAUNCH"
    caught 'repeat 2 of 3' size=5,33 data=resident,streamed
}

@test "matmul: a repeat in the middle that multiplies nothing" {
    skip_products_in_the_second_repeat
}

@test "matmul: repeats that return at once, and leave the first one's result" {
    plant matmul/matmul.c 'if (!task->trial && !prepare_pass(' \
        'if (state->passes_made > 0) return true; if (!task->trial && !prepare_pass('
    caught 'repeat 2 of 3'
}

@test "matmul: a timed streamed pass that multiplies one chunk's stale inputs" {
    in_pass 1
    plant matmul/worker.c 'bool ok = load(worker, slot, error);' \
        'extern bool faulty; bool ok = (faulty && worker->chunks_begun == 2) || load(worker, slot, error);'
    caught 'another checksum' data=streamed repeat=1 size=5,33 precision=single
}

@test "matmul: one wrong sign in a warm-up" {
    in_pass 1
    plant matmul/cpu.c 'multiply_block(device, &block);' \
        'multiply_block(device, &block); extern bool faulty;
         if (faulty) { real_set(block.c, 0, block.single, -real_get(block.c, 0, block.single)); faulty = false; }'
    caught 'repeat 1 of 4' warmup=1 precision=double,single
}

@test "matmul: the last k left out of a row" {
    plant matmul/cpu.c 'ISA_PICK(matmul_small)(block, device->bypass_cache);' \
        'real_set(block->a, block->inner - 1, block->single, 0);
         ISA_PICK(matmul_small)(block, device->bypass_cache);'
    caught 'element [0, 0, 0]' repeat=1
}

@test "matmul: a rank that takes another's rows in place of its own" {
    plant matmul/matmul.c 'task_slice(task, task->rank,' 'task_slice(task, 0,'
    caught 'do not make up the whole batch' ranks=2
}

@test "matmul: a rank that leaves its rows out" {
    plant matmul/matmul.c 'task->idle = rows.begin == rows.end;' 'task->idle = task->rank == 1;'
    caught 'do not make up the whole batch' ranks=2
}

@test "matmul, GPU: a repeat in the middle that multiplies nothing" {
    needs_gpu
    DEVICE=gpu skip_products_in_the_second_repeat
}

@test "matmul, GPU: a wrong sign in the kernel" {
    needs_gpu
    plant matmul/kernels.cu 'sum += across[k]' 'sum += (k == 1 ? -1 : 1) * across[k]'
    CLUSTERRUN_GPU_AS=nano DEVICE=gpu caught 'element ['
}

@test "matmul, GPU: a timed pass that multiplies a chunk that was not uploaded" {
    needs_separate_gpu
    in_pass 1
    plant matmul/gpu.c '&state->b, 0, bytes.b,' \
        '&state->b, 0, faulty && slot->block.begin > 2e6 ? 8 : bytes.b,'
    plant matmul/gpu.c 'static bool begin(' 'extern bool faulty; static bool begin('
    DEVICE=gpu caught 'another checksum' data=streamed batch=5e5 repeat=1
}

@test "matmul, GPU: a timed pass that downloads half of each chunk" {
    needs_separate_gpu
    in_pass 1
    plant matmul/gpu.c 'size_t bytes = product_bytes(&slot->product).c;' \
        'extern bool faulty; size_t bytes = product_bytes(&slot->product).c / (faulty ? 2 : 1);'
    DEVICE=gpu caught 'repeat 1 of 1' data=streamed batch=5e5 repeat=1
}

@test "matmul, GPU: one k missing from a row at size 8192 in single precision" {
    needs_gpu
    plant matmul/gpu.c "$MULTIPLY" "device->gpu->calls->fill(
        gpu_advance(state->a.device, 4 * (5000 * 8192 + 77)), 0, 4, state->stream, error); $MULTIPLY"
    DEVICE=gpu caught 'row [0, 5000]' size=8192 batch=1 precision=single repeat=1 threads=all
}

# The first 16 rows of each piece are formed again, while 16 elements of one row of B are zero.
@test "matmul, GPU: one k missing from a 16 by 16 tile at size 8192 in single precision" {
    needs_gpu
    plant matmul/gpu.c "$MULTIPLY" "GpuPointer b = gpu_advance(part.b, 4 * (77 * 8192 + 4000));
        GpuProduct tile = part;
        tile.shape.rows = part.shape.rows < 16 ? part.shape.rows : 16;
        device->table->multiply(device->kernels, &part, state->stream, error);
        gpu_read(device->gpu, device->staging, b, 64, state->stream, error);
        device->gpu->calls->fill(b, 0, 64, state->stream, error);
        device->table->multiply(device->kernels, &tile, state->stream, error);
        return gpu_write(device->gpu, b, device->staging, 64, state->stream, error); $MULTIPLY"
    DEVICE=gpu caught 'its sum is' size=8192 batch=1 precision=single repeat=1 threads=all
}

@test "matmul, GPU: emulated FP64 from operands that have lost their last bits" {
    needs_int8
    plant ../gpu/cuda/emulation_kernels.cu 'biased[i] = scaled.biased;' 'biased[i] = scaled.biased >> 20 << 20;'
    DEVICE=gpu caught 'element [' size=300 batch=1 fp64=emulated
}
