#!/usr/bin/env bats
# No AMD or Intel GPU is at hand, so their compilers at least see every kernel.
load ../helpers

# Each way of packing, and the largest tiles. MATMUL_SIZES="$(seq 32)" takes all.
read -ra SIZES -d '' <<<"${MATMUL_SIZES:-2 5 6 8 16 27 31 32}" || true

# compiles_for TARGET HAS_FP64
compiles_for() {
    "$(dirname "$CLUSTERRUN")/tests/opencl-programs" "$WORK" "$2" "${SIZES[@]}" >programs
    (($(wc -l <programs) > ${#SIZES[@]}))
    xargs -L 1 "$ROOT/tests/opencl/compile-for" "$1" <programs
}

@test "every kernel compiles without spills for gfx90a" {
    compiles_for gfx90a 1
}

@test "every kernel compiles without spills for gfx1030" {
    compiles_for gfx1030 1
}

@test "every kernel compiles without spills for dg2, which has no FP64" {
    compiles_for dg2 0
}

@test "every kernel compiles without spills for pvc" {
    compiles_for pvc 1
}

@test "a kernel that does spill is refused for each" {
    cat >spills.cl <<'END'
#define EACH _Pragma("unroll") for (int i = 0; i < 640; i++)
kernel void spills(global float *data, int turns) {
    float held[640];
    EACH held[i] = data[get_global_id(0) + 64 * i];
    for (int turn = 0; turn < turns; turn++)
        EACH held[i] = held[i] * held[(i + 1) % 640] + 1;
    EACH data[get_global_id(0) + 64 * i] = held[i];
}
END
    for target in gfx90a gfx1030 dg2 pvc; do
        capture "$ROOT/tests/opencl/compile-for" $target "$WORK/spills.cl" -cl-std=CL1.2
        exited 1
        complains 'it spills'
    done
}
