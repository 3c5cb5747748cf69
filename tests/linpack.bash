# shellcheck shell=bash
# For linpack's tests on any device, which $ON holds the keys for.

ON=(device=cpu)

linpack() {
    succeeds "$JOBS/linpack.yaml" "${ON[@]}" oversubscribe=true "$@" &&
        holds 'all(.runs[]; .verified and .answer.residual < 2)'
}

# is_wrong 'TEXT' KEY=VALUE...: every run fails its check, for that reason.
is_wrong() {
    capture "$CLUSTERRUN" linpack "${ON[@]}" oversubscribe=true "${@:2}" --json
    exited 1 && holds "all(.runs[]; .status == \"wrong\" and (.reason | contains(\"$1\")))"
}

# With one block in all, most ranks hold nothing. The last block is ragged.
any_grid_works() {
    linpack size=5,203 precision=double,mixed block=16 ranks=1 repeat=2
    linpack size=5,203 precision=double,mixed block=16 ranks=4 grid_rows=2
    linpack size=203 block=7 ranks=3 grid_rows=1,3
}

# In the second matrix, one rank holds all the first pivots and so runs out of rows early.
files_match_numpy() {
    needs_numpy
    numpy <<'END'
np.save('random.npy', np.asfortranarray(1e60 * np.random.randn(150, 150)))
order = np.argsort(np.arange(150) // 8 % 2, kind='stable')
lopsided = np.random.randn(150, 150)
lopsided[order, np.arange(150)] = 100
np.save('lopsided.npy', lopsided)
np.save('b.npy', np.random.randn(150))
END
    local matrix
    for matrix in random lopsided; do
        linpack size=auto a=$matrix.npy b=b.npy output=x.npy precision=double,mixed block=8 ranks=2 grid_rows=2 --out $matrix
        numpy $matrix <<'END'
right = np.linalg.solve(np.load(sys.argv[1] + '.npy'), np.load('b.npy'))
for run in '001', '002':
    x = np.load(f'{sys.argv[1]}/runs/{run}/x.npy')
    assert x.shape == (150,) and abs(x - right).max() < 1e-11 * abs(right).max()
END
    done
}

singular_matrices_are_named() {
    needs_numpy
    numpy <<'END'
a = np.random.randn(60, 60)
a[:, 41] = 0
np.save('zero.npy', a)
np.save('rounded.npy', np.random.randn(60, 59) @ np.random.randn(59, 60))
np.save('b.npy', np.ones(60))
END
    echo old >x.npy
    is_wrong 'singular, or too nearly so for double precision: its column 41,' a=zero.npy b=b.npy output=x.npy block=16 ranks=2
    is_wrong 'is singular' a=rounded.npy b=b.npy precision=double,mixed block=16 ranks=1
    [[ $(<x.npy) == old ]]
}

mixed_copes_with_scales() {
    needs_numpy
    numpy <<'END'
a, b = np.random.randn(200, 200), np.random.randn(200)
np.save('b.npy', b)
np.save('column.npy', a * np.r_[1e-12, np.ones(199)])
np.save('rows.npy', a * np.logspace(-60, 60, 200)[:, None])
a[0, 0] = 1e20
np.save('row.npy', a)
END
    local matrix
    for matrix in row rows column; do
        linpack size=auto a=$matrix.npy b=b.npy output=x.npy precision=mixed block=32
        numpy $matrix <<'END'
np.testing.assert_allclose(np.load('x.npy'), np.linalg.solve(np.load(sys.argv[1] + '.npy'), np.load('b.npy')), rtol=1e-9, atol=1e-20)
END
    done
}
