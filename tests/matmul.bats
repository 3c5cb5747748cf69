#!/usr/bin/env bats

load helpers
load numpy

# matmul KEY=VALUE...: on the CPU unless $DEVICE says otherwise; every run must pass its check.
matmul() {
    succeeds "$JOBS/matmul.yaml" device="${DEVICE:-cpu}" oversubscribe=true repeat=1 "$@"
    holds '[.runs[].verified] | all'
}

# Among the runs of a sweep that have one size.
checksums_agree() {
    holds "[.runs | group_by(.settings.size)[] | map(.answer.checksum) | length > 1 and max / min - 1 < $1] | all"
}

# save FILE SHAPE DTYPE ORDER [FILE SHAPE DTYPE ORDER]...
save() {
    numpy "$@" <<'END'
for name, shape, dtype, order in zip(*[iter(sys.argv[1:])] * 4):
    np.save(name, np.asarray(np.random.randn(*map(int, shape.split('x'))), dtype, order))
END
}

# matches_numpy DTYPE: c.npy and the checksum, against a.npy and b.npy.
matches_numpy() {
    numpy "$1" "$(value '.runs[0].answer.checksum')" <<'END'
a, b, c = np.load('a.npy').astype(float), np.load('b.npy').astype(float), np.load('c.npy')
true = np.matmul(a, b)
assert c.shape == true.shape and c.dtype == np.dtype(sys.argv[1]) and c.flags.c_contiguous
# Tight enough to refuse TF32, which errs by 1e-5 of this or more.
assert (abs(c - true) <= 16 * np.finfo(c.dtype).eps * np.matmul(abs(a), abs(b))).all()
assert abs(c.sum(dtype=float) - float(sys.argv[2])) <= 1e-12 * abs(c).sum(dtype=float)
END
}

# A case is: a, b, the dtype of c, and settings.
files_match_numpy() {
    local case words
    for case; do
        read -ra words <<<"$case"
        save a.npy "${words[@]:0:3}" b.npy "${words[@]:3:3}"
        matmul a=a.npy b=b.npy output=c.npy "${words[@]:7}"
        matches_numpy "${words[6]}"
    done
}

SMALL_FILES=(
    '30001x5x5 f8 C 30001x5x5 f8 F f8 ranks=2'
    '2x7x3 f4 F 2x3x30 f4 C f4 ranks=3'
    '70001x4x3 f4 C 3x2 f8 C f8 ranks=2 threads=2 data=streamed'
    '1x1 f8 C 1x1 f8 C f4 ranks=2 precision=single'
)
LARGE_FILES=(
    '700x500 f4 F 500x600 f4 C f4 ranks=3'
    '90x40 f8 C 5x40x33 f8 F f8 ranks=2 data=streamed'
)

@test "the example jobs run, verify, and report flop/s and GB/s" {
    capture "$CLUSTERRUN" "$JOBS/matmul.yaml"
    exited 0
    prints 'size=5 batch=1e6 precision=double'
    grep -qE '^  check +passed$' "$WORK/.out"
    prints 'flop/s'
    prints 'GB/s'
    holds '.runs[0] | (.rate.value * .seconds.median / 250e6 - 1 | fabs < 1e-9)
        and (.bandwidth.value * .seconds.median / 0.6 - 1 | fabs < 1e-9)
        and (.answer.checksum / 31245511.765474 - 1 | fabs < 1e-12) and .answer.max_error < 1e-15' \
        results/matmul-latest/result.json
    succeeds "$JOBS/gemm.yaml"
    holds '.runs[0] | .verified and .settings.size == 1000 and .settings.batch == 1'
}

@test "the checksum does not depend on ranks, threads or streaming, but does on the seed" {
    matmul size=5,40 batch=1001 ranks=1,3 threads=2 data=resident,streamed
    checksums_agree 1e-13
    matmul batch=1001 ranks=1 seed=1,2
    holds '.runs[0].answer.checksum != .runs[1].answer.checksum'
}

@test "every instruction set and both precisions give the same checksum" {
    local isa
    for isa in sse2 avx2 avx512; do
        CLUSTERRUN_ISA=$isa matmul size=5,19 batch=101 ranks=1 precision=double,single
        checksums_agree 1e-6
        cp "$WORK/.out" "$isa.json"
    done
    jq -s '{runs: map(.runs[] | select(.settings.precision == "double"))}' ./*.json >"$WORK/.out"
    checksums_agree 1e-13
}

@test "a batch smaller than the rank count is split inside the matrices" {
    matmul size=5,100 batch=2 ranks=1,3
    checksums_agree 1e-13
    holds '[.runs[].ranks[].idle] | any | not'
    matmul size=1 batch=1 ranks=2
    holds '[.runs[0].ranks[].idle] == [false, true]'
}

@test "the default batch follows the size" {
    succeeds plan "$JOBS/matmul.yaml" device=cpu size=2,5,32,6000
    holds '[.runs[].settings.batch] == [1e6, 1e6, 24414, 1]'
}

@test "a batch past memory is streamed, in memory that does not grow, or refused if resident" {
    succeeds plan "$JOBS/matmul.yaml" device=cpu batch=1000,1e12,1e13
    holds '[.runs[].settings.data] == ["resident", "streamed", "streamed"]'
    holds '.runs[1].memory == .runs[2].memory and .runs[2].memory[] > 0'
    refuses 'batch=' "$JOBS/matmul.yaml" device=cpu batch=1e12 data=resident
    complains 'and so would data=streamed'
    refuses 'size=' "$JOBS/gemm.yaml" device=cpu size=1e6
    refuses 'past the limit of 1e18' "$JOBS/matmul.yaml" size=1000 batch=1e15
}

@test "a streamed run times its stages" {
    matmul batch=1e4 ranks=1 data=streamed
    holds '.runs[0].stages | .produce > 0 and .compute > 0 and .produce + .compute <= .whole
        and .upload == null'
}

@test "OpenBLAS's kernels are recorded, with a warning when they are older than the CPU" {
    grep -qw avx2 /proc/cpuinfo || skip 'needs a CPU with AVX2'
    OPENBLAS_CORETYPE=Prescott matmul size=32,33 batch=2 ranks=1
    holds '[.runs[].openblas_kernels] == [null, "Prescott"]'
    holds '[.runs[].warnings | any(contains("older than this CPU"))] == [false, true]'
}

@test "small matrices from files match numpy.matmul" {
    needs_numpy
    files_match_numpy "${SMALL_FILES[@]}"
}

@test "large matrices from files match numpy.matmul" {
    needs_numpy
    files_match_numpy "${LARGE_FILES[@]}"
    holds '.runs[0].settings | [.batch, .size, .rows, .inner, .columns] == [5, 90, 90, 40, 33]'
}

@test "generated products are written as a stack, the same resident and streamed" {
    needs_numpy
    matmul batch=30001 ranks=2 data=resident output=resident.npy
    matmul batch=30001 ranks=3 data=streamed output=streamed.npy
    cmp resident.npy streamed.npy
    numpy <<<"assert np.load('streamed.npy').shape == (30001, 5, 5)"
}

@test "hard data passes the check: rounding that is all one way, zeros, and extreme scales" {
    needs_numpy
    numpy <<'END'
a, b = np.full((5, 20, 3000), 0.1, 'f4'), np.full((5, 3000, 2), 0.3, 'f4')
a[1] = 0
a[2] *= 1e-25; b[2] *= 1e-19
a[3] *= 1e18; b[3] *= 1e18
a[4] = np.random.randn(20, 3000) * 10.0 ** np.random.randint(-15, 15, (20, 3000))
np.save('a.npy', a); np.save('b.npy', b)
END
    matmul a=a.npy b=b.npy ranks=1 precision=single,double
}

@test "a product that overflows fails its check and replaces no file" {
    needs_numpy
    numpy <<<"a = np.ones((9, 2, 2), 'f4'); a[7, 1, 1] = 1e30; np.save('a.npy', a)"
    echo earlier >c.npy
    capture "$CLUSTERRUN" "$JOBS/matmul.yaml" device=cpu ranks=2 oversubscribe=true a=a.npy b=a.npy \
        output=c.npy --json
    exited 1
    holds '.runs[0] | .status == "wrong" and (.reason | test("rank 1.*7, 1, 1.*precision=double"))'
    [[ $(cat c.npy) == earlier ]]
}

@test "bad files are refused before anything starts" {
    needs_numpy
    save a.npy 4x3x5 f8 C b.npy 4x5x2 f8 C three.npy 3x5x2 f8 C complex.npy 4x5x2 c8 C
    numpy <<<"b = np.load('b.npy'); b[3, 4, 1] = np.nan; np.save('nan.npy', b)"
    head -c 300 b.npy >short.npy
    local job=("$JOBS/matmul.yaml" device=cpu output=c.npy a=a.npy)
    refuses 'give both' "${job[@]}"
    refuses 'as many columns as b has rows' "${job[@]}" b=a.npy
    refuses 'same number of matrices' "${job[@]}" b=three.npy
    refuses 'complex numbers' "${job[@]}" b=complex.npy
    refuses '[3, 4, 1] is NaN' "${job[@]}" b=nan.npy
    refuses 'truncated' "${job[@]}" b=short.npy
    refuses 'batch is 9, but the files a and b make it 4' "${job[@]}" b=b.npy batch=9
    [[ ! -e c.npy && ! -e results ]]
}

gpu_agrees_with_cpu() {
    DEVICE=cpu,gpu matmul size=5,40 batch=20001 ranks=1 data=resident,streamed
    checksums_agree 1e-13
    cp "$WORK/.out" both.json
    needs_numpy
    DEVICE=gpu files_match_numpy "${SMALL_FILES[@]:1:2}" "${LARGE_FILES[@]}"
}

@test "the GPU agrees with the CPU and NumPy, and times its copies" {
    needs_gpu
    gpu_agrees_with_cpu
    holds '.nodes[0].gpus[0].integrated or ([.runs[] | select(.settings.device == "gpu")
        | (.ranks[0].seconds.transfer > 0) == (.settings.data == "streamed")] | all)' both.json
}

@test "so does a GPU that poses as a Nano, which makes no copies" {
    needs_gpu
    CLUSTERRUN_GPU_AS=nano gpu_agrees_with_cpu
    holds '[.runs[] | .stages.upload == null and .ranks[0].seconds.transfer == 0] | all' both.json
}
