#!/usr/bin/env bats
# shellcheck disable=SC2016
load helpers
load numpy
load linpack

@test "it reports HPL's rate and residual, and what it chose" {
    linpack size=600 ranks=2
    holds '.runs[0] | .rate.unit == "flop/s" and .work == 144540000 and .answer.residual > 0
        and (.grid | test("^(1x2|2x1)$")) and .block > 0 and (has("refinements") | not)'
    capture "$CLUSTERRUN" linpack size=600 precision=mixed device=cpu
    exited 0
    prints 'precision=mixed'
    prints 'refinements'
}

@test "any grid works" {
    any_grid_works
}

@test "seeded sizes, blocks and grids give the solution that one rank does" {
    needs_numpy
    local ranks rows case=0
    RANDOM=7
    for ranks in 2 5 6 6; do
        until rows=$((1 + RANDOM % ranks)) && ((ranks % rows == 0)); do :; done
        printf '%s\n' 'workload: linpack' "size: $((20 + RANDOM % 300))" "seed: $RANDOM" 'output: x.npy' 'cases:' \
            '- {ranks: 1, threads: 2}' "- {ranks: $ranks, grid_rows: $rows, block: $((1 + RANDOM % 40))}" >job.yaml
        succeeds job.yaml device=cpu oversubscribe=true --out "case$((++case))"
        numpy "case$case" <<'END'
one, many = (np.load(f'{sys.argv[1]}/runs/{run}/x.npy') for run in ('001', '002'))
assert abs(one - many).max() < 1e-9 * abs(one).max()
END
    done
}

@test "a matrix of several strips and parts" {
    linpack size=4500 ranks=2 grid_rows=1,2 precision=mixed
    holds 'all(.runs[]; .refinements > 0 and .refinements < 10)'
}

@test "the user's system has NumPy's solution" {
    files_match_numpy
}

@test "b may be a column or integers, x has its shape, and units do not make a matrix singular" {
    needs_numpy
    numpy <<'END'
np.save('a.npy', np.array([[0, 2e-40], [4e30, 1e-10]]))
np.save('b.npy', np.array([[2], [1]]))
np.save('zeros.npy', np.zeros(2))
END
    linpack size=auto a=a.npy b=b.npy output=x.npy
    numpy <<<"np.testing.assert_allclose(np.load('x.npy'), [[-0.25], [1e40]])"
    linpack size=auto a=a.npy b=zeros.npy output=x.npy
    numpy <<<"assert np.load('x.npy').tolist() == [0, 0]"
}

@test "a singular matrix is named, and its answer replaces no file" {
    singular_matrices_are_named
}

@test "mixed precision refines what plain correction could not, and says when it cannot" {
    needs_numpy
    numpy <<'END'
u, v = (np.linalg.qr(np.random.randn(400, 400))[0] for _ in 'uv')
np.save('few.npy', u * np.r_[np.ones(397), 1e-9, 2e-9, 3e-9] @ v)
np.save('many.npy', u * np.logspace(0, -11, 400) @ v)
np.save('b.npy', np.random.randn(400))
END
    linpack size=auto a=few.npy b=b.npy precision=mixed
    linpack size=auto a=many.npy b=b.npy
    is_wrong 'precision=double' a=many.npy b=b.npy precision=mixed
}

@test "mixed precision reaches double's accuracy where one row or unknown dwarfs the others" {
    mixed_copes_with_scales
}

@test "a solution past the largest double is named" {
    needs_numpy
    numpy <<<"np.save('a.npy', 1e-200 * np.eye(2)); np.save('b.npy', [1e200, 1])"
    is_wrong 'overflowed' a=a.npy b=b.npy precision=double,mixed
}

@test "a sweep says that it is mixed" {
    linpack size=100,200 precision=mixed --out out
    grep -q 'the precision is mixed' out/report.txt
    linpack size=100,200 --out double
    [[ $(<double/report.txt) != *mixed* ]]
}

@test "a sweep and compare say that size=auto follows the free memory" {
    mkdir -p root/proc
    export CLUSTERRUN_SYSROOT=$WORK/root
    for free in 70000 90000; do
        echo "MemAvailable: $free kB" >root/proc/meminfo
        linpack size=auto ranks=1 block=32,64 --out $free
    done
    grep -q 'each run takes its own size' 70000/report.txt
    capture "$CLUSTERRUN" compare 70000 90000
    exited 2
    grep -q 'follows the free memory' "$WORK/.out" "$WORK/.err"
}

@test "a matrix whose elements grow past all accuracy fails the test" {
    needs_numpy
    numpy <<'END'
a = np.eye(100) - np.tril(np.ones((100, 100)), -1)
a[:, -1] = 1
np.save('a.npy', a)
np.save('b.npy', np.random.randn(100))
END
    is_wrong 'the scaled residual is' a=a.npy b=b.npy ranks=1
}

@test "bad input is refused" {
    needs_numpy
    numpy <<'END'
np.save('a.npy', np.eye(3)); np.save('wide.npy', np.ones((3, 4))); np.save('b.npy', np.ones(3))
np.save('long.npy', np.ones(4)); np.save('nan.npy', np.array([1, np.nan, 1]))
np.save('infinite.npy', np.diag([1, 1, np.inf]))
END
    refuses 'b is missing' linpack a=a.npy
    refuses 'a is missing' linpack b=b.npy
    refuses 'shape (3, 4) is not one square matrix' linpack a=wide.npy b=b.npy
    refuses 'shape (4,) does not go with the (3, 3)' linpack a=a.npy b=long.npy
    refuses 'b must be one vector' linpack a=a.npy b=wide.npy
    refuses 'element [1] is NaN' linpack a=a.npy b=nan.npy
    refuses 'element [2, 2] is infinite' linpack a=infinite.npy b=b.npy
    refuses 'size is 5, but' linpack a=a.npy b=b.npy size=5
    refuses 'would replace the input' linpack a=a.npy b=b.npy output=b.npy
    refuses 'cannot form a grid of 2 rows' linpack size=10 ranks=1 grid_rows=2
    refuses 'weak scaling needs the size' linpack scaling=weak
    refuses 'would fit' linpack size=1000000
}

@test "a signal stops the reading of a huge matrix" {
    needs_numpy
    numpy <<'END'
np.lib.format.open_memmap('a.npy', 'w+', 'f8', (200000, 200000))  # a file of holes
np.save('b.npy', np.ones(200000))
END
    capture timeout --preserve-status 2 "$CLUSTERRUN" plan linpack a=a.npy b=b.npy device=cpu
    exited 143
    complains 'stopped by signal'
}

@test "size=auto fills most of the memory, and plan gives that and a rough time" {
    succeeds plan linpack device=cpu precision=double,mixed
    holds '.nodes[0].memory_available as $free | all(.runs[];
        (.memory[] / $free | . > 0.6 and . < 0.9) and .rough_seconds > 0 and .size_is_auto)'
    holds '.runs | map(.settings.size) | .[0] > 1.1 * .[1]'
    capture "$CLUSTERRUN" plan linpack device=cpu
    prints 'time: roughly'
}

@test "the memory that is planned does not depend on the launcher's own CPU" {
    local job=(plan linpack device=cpu 'size=2000,8000' 'ranks=2,4' oversubscribe=true) planned
    succeeds "${job[@]}"
    planned=$(value '[.runs[].memory[]] | add')
    CLUSTERRUN_ISA=sse2 succeeds "${job[@]}"
    holds "[.runs[].memory[]] | add == $planned"
}

@test "GPU: any grid works, and the user's system is solved or named as singular" {
    needs_gpu
    ON=(device=gpu api=cuda)
    any_grid_works
    files_match_numpy
    mixed_copes_with_scales
    singular_matrices_are_named
}

@test "GPU: emulated products pass the same test, give the same bits again, and are named" {
    needs_gpu
    ON=(device=gpu api=cuda)
    "$CLUSTERRUN" plan linpack size=100 "${ON[@]}" fp64=emulated &>/dev/null || skip 'no usable GPU'
    linpack size=2001 fp64=emulated,native ranks=2 grid_rows=2 output=x.npy --out first
    holds '.runs[0].emulated_share > 0.95 and .runs[1].emulated_share == 0 and .runs[1].fp64_method == "native"'
    holds '.runs[0].answer.residual < 3 * .runs[1].answer.residual'
    linpack size=2001 fp64=emulated ranks=2 grid_rows=2 output=x.npy
    cmp x.npy first/runs/001/x.npy
    linpack size=3,203 block=7 fp64=emulated ranks=1
}

@test "GPU: large matrices, beside CPU ranks, and as on a Nano" {
    needs_gpu
    ON=(device=gpu api=cuda)
    linpack size=9001 precision=double,mixed ranks=2 grid_rows=1,2
    holds 'all(.runs[]; .refinements < 10)'
    CLUSTERRUN_GPU_AS=nano linpack size=1500 precision=double,mixed ranks=2 grid_rows=1,2
    ON=(device=hybrid)
    linpack size=700 ranks=2 grid_rows=1,2 precision=mixed
}
