#!/usr/bin/env bats

load helpers
load numpy

# eigen KEY=VALUE...: on the CPU unless $DEVICE says otherwise; every run must pass its check.
eigen() {
    succeeds "$JOBS/eigen.yaml" device="${DEVICE:-cpu}" oversubscribe=true "$@"
    holds '[.runs[].verified] | all'
}

# answers_agree TOLERANCE: among all the runs of a sweep.
answers_agree() {
    holds "[.runs[].answer] | (map(.smallest) | max - min) < $1 and (map(.largest) | max - min) < $1"
}

# save_symmetric FILE SHAPE DTYPE ORDER
save_symmetric() {
    numpy "$@" <<'END'
a = np.random.randn(*map(int, sys.argv[2].split('x')))
np.save(sys.argv[1], np.asarray(a + a.swapaxes(-1, -2), dtype=sys.argv[3], order=sys.argv[4]))
END
}

# matches_eigh INPUT DTYPE [FOLDER]: of w.npy and v.npy, and of the answer.
matches_eigh() {
    numpy "$1" "$2" "${3:-.}" "$(value '.runs[0].answer.smallest')" \
        "$(value '.runs[0].answer.largest')" <<'END'
a = np.load(sys.argv[1]).astype(float)
w, v = np.load(sys.argv[3] + '/w.npy'), np.load(sys.argv[3] + '/v.npy')
true_w, true_v = np.linalg.eigh(a)
assert w.shape == true_w.shape and v.shape == true_v.shape, (w.shape, v.shape)
assert w.dtype == v.dtype == np.dtype(sys.argv[2]) and v.flags.c_contiguous
assert w.min() == float(sys.argv[4]) and w.max() == float(sys.argv[5])
size, w, v, eps = a.shape[-1], w.astype(float), v.astype(float), np.finfo(w.dtype).eps
tolerance, norm = 256 * size ** 0.5 * eps, abs(true_w).max(axis=-1, keepdims=True)
assert (abs(w - true_w) <= tolerance * norm).all()
assert (abs(a @ v - v * w[..., None, :]) <= tolerance * norm[..., None]).all()
assert abs(v.swapaxes(-1, -2) @ v - np.eye(size)).max() <= tolerance
END
}

# The last two cases take several chunks: of many matrices, and of one.
files_match_numpy() {
    needs_numpy
    local case shape dtype order ranks
    for case in '40x40 f8 C 2' '1x1 f4 C 1' '1x9x9 >f8 C 1' '7x33x33 f4 F 3' '9000x12x12 f8 F 2' \
        '750x750 f8 F 1'; do
        read -r shape dtype order ranks <<<"$case"
        save_symmetric a.npy "$shape" "$dtype" "$order"
        eigen input=a.npy output=w.npy vectors=v.npy ranks="$ranks"
        holds ".runs[0].settings | .size == ${shape##*x} and
            .precision == {f4: \"single\", f8: \"double\"}.${dtype#>}"
        matches_eigh a.npy "${dtype#>}"
    done
}

# hard_matrices_pass SIZE [KEY=VALUE...]
hard_matrices_pass() {
    needs_numpy
    numpy "$1" <<'END'
for dtype, far in ('f4', 1e30), ('f8', 1e200):
    n = int(sys.argv[1])
    i, a = np.arange(n), np.random.randn(n, n)
    q, grade = np.linalg.qr(a)[0], 10.0 ** -(12 * i / n)
    wilkinson = np.diag(abs(i - n / 2)) + np.eye(n, k=1) + np.eye(n, k=-1)
    np.save(dtype, np.array([
        0 * a, np.eye(n), 0 * a + 1, np.diag(-i), 1 / (1 + i + i[:, None]), wilkinson,
        q @ np.diag(i // 8) @ q.T, (a + a.T) * grade * grade[:, None], (a + a.T) * far,
        (a + a.T) / far], dtype))
END
    local dtype
    for dtype in f4 f8; do
        eigen input=$dtype.npy output=w.npy vectors=v.npy ranks=1 "${@:2}"
        matches_eigh $dtype.npy $dtype
    done
}

@test "eigen: the example job passes, with the spectrum of a random matrix" {
    eigen size=400 repeat=2
    # Wigner's semicircle ends at 2 sqrt(size / 3) = 23.1.
    holds '.runs[0].answer | .smallest > -24 and .smallest < -22 and .largest > 22 and .largest < 24'
    holds '.runs[0].answer | [.residual, .orthogonality] | min > 0 and max < 1e-13'
    holds '.runs[0] | .rate.unit == "matrices/s" and .method == "LAPACK syevd"'
}

@test "eigen: the answer depends on the seed, and not on ranks, threads or precision" {
    eigen size=20 batch=7 ranks=1,3 threads=1,2
    answers_agree 1e-13
    eigen size=20 batch=7 ranks=1 precision=double,single
    answers_agree 1e-4
    holds '.runs[1].answer.residual > 1e-9'
    eigen size=20 batch=7 ranks=1 seed=1,2
    holds '.runs[0].answer.largest != .runs[1].answer.largest'
}

@test "eigen: ranks without a matrix are idle" {
    eigen size=10 batch=2 ranks=3
    holds '[.runs[0].ranks[] | .idle == true] == [false, false, true]'
}

@test "eigen: spare cores become threads, unless ranks or threads are set" {
    local case
    for case in 'batch=1 [1,8]' 'batch=4 [4,2]' 'batch=100 [8,1]' 'ranks=2 [2,1]' 'threads=4 [2,4]'; do
        succeeds plan "$JOBS/eigen.yaml" device=cpu --topology 'core:8 pu:1' "${case% *}"
        holds ".runs[0].settings | [.ranks, .threads] == ${case#* }"
    done
}

@test "eigen: the result names OpenBLAS's kernels, and warns of old ones" {
    grep -qw avx2 /proc/cpuinfo || skip 'needs an x86 CPU with AVX2'
    OPENBLAS_CORETYPE=Nehalem eigen size=10
    holds '.runs[0].openblas_kernels == "Nehalem"'
    holds '.runs[0].warnings | any(contains("Nehalem kernels, which are older than this CPU"))'
    CLUSTERRUN_ISA=avx2 OPENBLAS_CORETYPE=Haswell eigen size=10
    holds '.runs[0].warnings | any(contains("OpenBLAS")) | not'
}

@test "eigen: files match numpy.linalg.eigh" {
    files_match_numpy
}

@test "eigen: singular, clustered, graded, huge and tiny matrices pass" {
    hard_matrices_pass 24
}

@test "eigen: the job's precision wins over the file's, and a sweep keeps each run's files" {
    needs_numpy
    save_symmetric a.npy 3x20x20 f8 C
    eigen input=a.npy output=w.npy vectors=v.npy precision=single,double ranks=1 --out result
    local runs=(result/runs/*)
    matches_eigh a.npy f4 "${runs[0]}"
    numpy "${runs[1]}/w.npy" <<<'assert np.load(sys.argv[1]).dtype == np.float64'
}

@test "eigen: generated matrices give files of NumPy's shapes" {
    needs_numpy
    eigen size=6 output=w.npy vectors=v.npy
    eigen size=6 batch=3 ranks=2 output=ws.npy vectors=vs.npy
    numpy <<'END'
w, v, ws, vs = (np.load(name + '.npy') for name in ('w', 'v', 'ws', 'vs'))
assert (w.shape, v.shape, ws.shape, vs.shape) == ((6,), (6, 6), (3, 6), (3, 6, 6))
assert np.allclose(ws[0], w) and not np.allclose(ws[1], w) and not np.allclose(ws[2], ws[1])
END
}

@test "eigen: bad files are refused before anything starts, and the old output stays" {
    needs_numpy
    numpy <<'END'
good = np.ones((3, 4, 4))
def save_with(name, at, value):
    a = good.copy(order='F')
    a[at] = value
    np.save(name, a)
np.save('good', good)
np.savez('archive', good)
np.save('booleans', good.astype(bool))
np.save('oblong', good[:, 1:])
np.save('vector', good[0, 0])
np.savetxt('text.npy', good[0])
save_with('nan', (2, 0, 3), np.nan)
save_with('skew', (1, 3, 2), 1.001)
save_with('huge', (0, 1, 1), 1e300)
END
    head -c -1 good.npy >short.npy
    echo old >w.npy
    local job=("$JOBS/eigen.yaml" output=w.npy)
    refuses 'short.npy: the file is truncated' "${job[@]}" input=short.npy
    refuses 'save one array with numpy.save' "${job[@]}" input=archive.npz
    refuses 'not a .npy file' "${job[@]}" input=text.npy
    refuses 'holds booleans' "${job[@]}" input=booleans.npy
    refuses 'shape (3, 3, 4) is not square' "${job[@]}" input=oblong.npy
    refuses 'has 1 dimension' "${job[@]}" input=vector.npy
    refuses 'element [2, 0, 3] is NaN' "${job[@]}" input=nan.npy
    refuses 'not symmetric: element [1, 2, 3] is 1, but [1, 3, 2] is 1.001' "${job[@]}" input=skew.npy
    refuses 'too large for single precision' "${job[@]}" input=huge.npy precision=single
    refuses 'size is 5, but' "${job[@]}" input=good.npy size=5
    refuses 'batch is 2, but' "${job[@]}" input=good.npy batch=2
    refuses 'absent.npy' "${job[@]}" input=absent.npy
    refuses 'would replace the input' "${job[@]}" input=good.npy vectors=./good.npy
    [[ $(<w.npy) == old && ! -e results ]]
}

@test "eigen: an answer that overflows fails its check, and replaces no file" {
    needs_numpy
    numpy <<<'np.save("a", np.full((8, 8), 1e38, "f4"))'
    echo old >w.npy
    capture "$CLUSTERRUN" "$JOBS/eigen.yaml" device=cpu input=a.npy output=w.npy --json
    exited 1
    holds '.status == "wrong" and .runs[0].verified == false'
    [[ $(<w.npy) == old ]]
}

@test "eigen: a job that cannot fit is refused, with a size that would" {
    refuses 'would fit' "$JOBS/eigen.yaml" device=cpu size=30000 batch=10000
}

@test "eigen: sizes past a solver's limit are refused" {
    local plan=(plan "$JOBS/eigen.yaml" --topology 'core:4 pu:1' --gpus 1)
    refuses 'cuSOLVER takes sizes up to 23000' "${plan[@]}" size=23001
    refuses 'solver=jacobi is for sizes up to 128' "${plan[@]}" size=129 solver=jacobi
    refuses '32000' "${plan[@]}" size=32001 device=cpu
    succeeds "${plan[@]}" size=32000 device=cpu
}

@test "eigen: the GPU agrees with the CPU, by either method and on any streams" {
    needs_gpu
    DEVICE=cpu,gpu eigen size=24 batch=50 ranks=1 solver=auto,syevd,jacobi streams=3 repeat=2
    answers_agree 1e-12
    holds '.runs | map({(.settings.solver // "none"): .method}) | add
        | .syevd == "cuSOLVER syevd" and .jacobi == "cuSOLVER syevjBatched"'
    CLUSTERRUN_GPU_AS=nano DEVICE=cpu,gpu eigen size=300 ranks=1 precision=double,single
    answers_agree 1e-3
}

@test "eigen: the GPU's files match numpy.linalg.eigh" {
    needs_gpu
    DEVICE=gpu files_match_numpy
}

@test "eigen: hard matrices pass on the GPU by either method" {
    needs_gpu
    DEVICE=gpu hard_matrices_pass 24 solver=syevd
    DEVICE=gpu hard_matrices_pass 24 solver=jacobi
    DEVICE=gpu hard_matrices_pass 128 solver=jacobi
}

@test "eigen and matmul do not write NumPy's format under a text file's name" {
    refuses 'name it *.npy' "$JOBS/eigen.yaml" size=4 vectors=v.csv
    refuses 'name it *.npy' "$JOBS/matmul.yaml" batch=4 output=c.txt
}
