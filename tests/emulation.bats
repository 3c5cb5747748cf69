#!/usr/bin/env bats
# The key fp64, in matmul.

load helpers
load numpy

gemm() {
    succeeds "$JOBS/gemm.yaml" device=gpu oversubscribe=true repeat=2 "$@"
    holds '[.runs[].verified] | all'
}

# On a board's GPU, which shares its memory.
plan_gemm() {
    succeeds plan "$JOBS/gemm.yaml" --gpus 1 device=gpu ranks=1 "$@"
}

@test "plan counts the emulation's panels, at no more than half of the matrices" {
    local size
    for size in 1000 2000 4096; do
        plan_gemm size=$size fp64=native,emulated,auto memory_check=false data=resident
        holds "[.runs[].memory[]] | .[1] == .[2] and (.[1] - .[0] | . > 6 * $size * $size and . <= 12 * $size * $size)"
    done
    plan_gemm precision=single fp64=native,emulated
    holds '.runs[0].memory == .runs[1].memory'
    plan_gemm size=100 fp64=native,auto
    holds '.runs[0].memory == .runs[1].memory'
}

@test "where only the panels do not fit, auto is native and emulated is refused" {
    plan_gemm size=8192 fp64=native memory_check=false
    export CLUSTERRUN_SYSROOT=$WORK/board
    "$ROOT/tests/make-board" orin-nano "$CLUSTERRUN_SYSROOT"
    echo "MemAvailable: $(value '.runs[0].memory[] / 1024 + 600000 | floor') kB" >"$CLUSTERRUN_SYSROOT/proc/meminfo"
    plan_gemm size=4096,8192
    holds '[.runs[].settings | .fp64, .data] == ["auto", "resident", "native", "resident"]'
    holds '.runs[1].notes | any(contains("fp64 auto took native"))'
    refuses 'would fit' plan "$JOBS/gemm.yaml" --gpus 1 device=gpu ranks=1 size=8192 fp64=emulated
}

@test "fp64 does not apply on the CPU" {
    succeeds "$JOBS/gemm.yaml" device=cpu ranks=1 size=40 repeat=1 fp64=emulated
    holds '.runs[0] | .settings.fp64 == null and .emulated_share == null
        and (.notes | any(. == "fp64 does not apply on the CPU"))'
    refuses 'auto, native or emulated' "$JOBS/gemm.yaml" fp64=int8
}

@test "an older result counts as native, and pairs with auto where there is no native run" {
    succeeds "$JOBS/gemm.yaml" device=cpu ranks=1 size=40 repeat=3
    value '.runs[0].settings.device = "gpu" | del(.runs[0].settings.fp64)' >old.json
    partner_among() {
        value ".runs |= [.[0] | .settings.fp64 = ($1)]" old.json >new.json
        capture "$CLUSTERRUN" compare old.json new.json --json
        holds "[.runs[] | select(.old != null) | .new.run] == [$2]"
    }
    partner_among '"auto", "emulated", "native"' 3
    partner_among '"emulated", "auto"' 2
    partner_among '"emulated"' null
}

@test "GPU: each way passes the check, and the result and the summary say which ran" {
    needs_int8
    gemm size=33,300,1000 fp64=native,emulated,auto
    holds '[.runs | group_by(.settings.size)[] | map(.answer.checksum) | max / min - 1 < 1e-13] | all'
    holds '[.runs[] | [.settings.fp64, .fp64_method, .emulated_share]] | unique
        | . - [["auto", "native", 0], ["auto", "emulated", 1]]
        == [["emulated", "emulated", 1], ["native", "native", 0]]'
    capture "$CLUSTERRUN" "$JOBS/gemm.yaml" device=gpu ranks=1 size=200 fp64=emulated
    grep -qE '^ +fp64.method +emulated$' "$WORK/.out" || die 'the summary does not name the method'
    capture "$CLUSTERRUN" "$JOBS/gemm.yaml" device=gpu ranks=1 size=200 fp64=native,emulated
    prints 'emulated FP64'
    gemm size=8 fp64=emulated
    holds '.runs[0].emulated_share == 0'
}

@test "GPU: the bits do not depend on ranks or streaming" {
    needs_int8
    gemm size=301 batch=7 fp64=emulated output=one.npy
    gemm size=301 batch=7 fp64=emulated output=three.npy ranks=3 data=streamed
    holds '.runs[0].emulated_share == 1'
    cmp one.npy three.npy
}

@test "GPU: hard data is as accurate as in FP64, and is native where it has to be" {
    needs_int8
    needs_numpy
    numpy <<'END'
def magnitudes(most, *shape):
    return 10.0 ** np.random.randint(-most, most + 1, shape)
a, b = np.random.randn(7, 131, 518), np.random.randn(7, 518, 67)
a[0] *= magnitudes(140, 131, 1); b[0] *= magnitudes(140, 1, 67)
a[1, :, 1::2] = -a[1, :, ::2] * (1 + 1e-12); b[1, 1::2] = b[1, ::2]
a[2] *= np.random.rand(131, 518) < 0.5; a[2, 7] = 0; b[2, :, 5] = 0
a[3] *= 1e-309; b[3] *= magnitudes(3, 1, 67)
a[4] = np.round(a[4] * 1000); b[4] = np.round(b[4] * 1000)
np.save('easy-a.npy', a[:5]); np.save('easy-b.npy', b[:5])
a[5] *= magnitudes(30, 131, 518); b[5] *= magnitudes(30, 518, 67)
scales = magnitudes(20, 518); a[6] *= scales; b[6] /= scales[:, None]
np.save('hard-a.npy', a[4:]); np.save('hard-b.npy', b[4:])
END
    gemm a=easy-a.npy b=easy-b.npy output=easy-c.npy fp64=emulated size=518 batch=5
    holds '.runs[0].emulated_share == 1'
    gemm a=hard-a.npy b=hard-b.npy output=hard-c.npy fp64=emulated size=518 batch=3
    holds '.runs[0] | .fp64_method == "emulated and native" and .emulated_share > 0.33 and .emulated_share < 0.6'
    numpy <<'END'
for name, most in ('easy', 2), ('hard', 16):
    a, b, c = (np.load(f'{name}-{part}.npy').astype(np.longdouble) for part in 'abc')
    assert (abs(c - a @ b) <= most * 2.0 ** -52 * (abs(a) @ abs(b)) + 5e-324).all(), name
assert (c[0] == a[0] @ b[0]).all()
END
}

@test "GPU: one without INT8 tensor cores refuses emulated, and is native under auto" {
    needs_gpu
    export CLUSTERRUN_GPU_AS=nano
    refuses 'INT8 tensor cores' "$JOBS/gemm.yaml" device=gpu fp64=emulated
    gemm size=200
    holds '.runs[0].fp64_method == "native"'
}

@test "GPU: a sweep that an older release began goes on natively" {
    needs_int8
    gemm size=200,300 --out old
    value '.status = "interrupted" | .runs[1].status = "queued" | del(.runs[].settings.fp64)' >old/result.json
    succeeds --resume old
    holds '[.runs[] | .verified, .settings.fp64] == [true, null, true, "native"]'
}
