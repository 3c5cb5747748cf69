# shellcheck shell=bash
# One suite for every GPU driver. A test chooses the driver with `use_gpu`, and then runs each part.
# The sizes are small, since some of the drivers are CPUs and one is an interpreter.

# use_gpu API: sets the keys $GPU, and the $PRECISIONS that the GPU has.
use_gpu() {
    GPU=(device=gpu "api=$1" oversubscribe=true)
    succeeds plan "$JOBS/nbody.yaml" "${GPU[@]}" precision=single bodies=3 || return
    PRECISIONS=$(value 'if any(.nodes[0].gpus[]; .lacks_fp64) then "single" else "single,double" end')
}

# on_gpu JOB [KEY=VALUE...]: every run passes its check, on that driver.
on_gpu() {
    succeeds "$JOBS/$1.yaml" "${GPU[@]}" "${@:2}" &&
        holds "all(.runs[]; .verified and all(.ranks[]; .api == \"${GPU[1]#api=}\"))"
}

# agrees_with_cpu ANSWER SINGLE DOUBLE JOB [KEY=VALUE...]: to within these relative tolerances.
agrees_with_cpu() {
    succeeds "$JOBS/$4.yaml" device=cpu oversubscribe=true precision="$PRECISIONS" "${@:5}" || return
    local right
    right=$(value "[.runs[].answer$1]")
    on_gpu "$4" precision="$PRECISIONS" "${@:5}" || return
    holds "[.runs, $right] | transpose | length > 0 and all((.[0].answer$1 / .[1] - 1 | fabs)
            <= if .[0].settings.precision == \"single\" then $2 else $3 end)"
}

# The partial sum was worked out apart from the product.
pi_is_exact() {
    on_gpu pi terms=1000003 method=merged,plain ranks=2 streams=3
    holds 'all(.runs[]; .answer.pi - 3.1415936535867932472 | fabs < 2e-15)'
}

# Three ranks meet inside the second batch's matrices.
small_products_are_right() {
    agrees_with_cpu .checksum 1e-6 1e-13 matmul size=5,8 batch=203 ranks=1 repeat=2 data=resident,streamed
    agrees_with_cpu .checksum 1e-6 1e-13 matmul size=5 batch=2 ranks=3 repeat=1
    needs_numpy
    numpy <<'END'
a, b = np.random.randn(9, 7, 6).astype('f4'), np.random.randn(9, 6, 30).astype('f4')
a[1] = 0
a[2] *= 1e-25; b[2] *= 1e-19
a[3] *= 1e18; b[3] *= 1e18
np.save('a.npy', a); np.save('b.npy', b)
END
    on_gpu matmul a=a.npy b=b.npy output=c.npy ranks=1 repeat=2
    numpy <<'END'
a, b, c = np.load('a.npy').astype(float), np.load('b.npy').astype(float), np.load('c.npy')
assert (abs(c - a @ b) <= 1e-6 * (abs(a) @ abs(b)) + 1e-37).all()
END
}

large_products_are_right() {
    agrees_with_cpu .checksum 1e-6 1e-13 matmul size=40 batch=3 ranks=1 repeat=2 data=resident,streamed
    PRECISIONS=single agrees_with_cpu .checksum 1e-6 1e-13 matmul size=37 batch=1 ranks=2 repeat=1
}

# Two tiles in single precision, and three in double.
nbody_agrees_with_the_cpu() {
    awk 'BEGIN { for (i = 0; i < 300; i++) print (i < 260 ? 1 : rand()) / 300, rand(), rand(), rand(), 0, 0, 0 }' >bodies.txt
    agrees_with_cpu .energy_end 1e-7 1e-13 nbody input=bodies.txt bodies=300 steps=1 ranks="$1"
}

streams_change_no_bit() {
    on_gpu nbody bodies=1300 steps=2 precision=single ranks=1 streams=1,3 repeat=2 output=end.txt --out streams
    cmp streams/runs/00{1,2}/end.txt
    on_gpu nbody bodies=1300 steps=2 precision=single ranks=3 output=shared.txt
    awk -v moved="$(farthest_moved streams/runs/001/end.txt shared.txt)" 'BEGIN { exit !(moved < 1e-9) }'
}

# With so little mass, only the move is at work. These numbers are far outside a float's range.
bodies_move_in_double_precision() {
    local job=(input=far.txt precision=single gravity=1e-80 dt=3e14 steps=3 bodies=2 ranks=1)
    printf '%s\n' '2e42 3.00000001496e40 1e20 0 1.1 220e3 0.3' '1e41 3e40 0 7e30 0.1 -13058 1e-50' >far.txt
    succeeds "$JOBS/nbody.yaml" "${job[@]}" device=cpu output=cpu.txt
    on_gpu nbody "${job[@]}" output=gpu.txt
    [[ $(rows gpu.txt | cut -d ' ' -f 1-3) == "$(rows cpu.txt | cut -d ' ' -f 1-3)" ]]
    coincidence_on_the_way_is_an_error "${GPU[@]:0:2}" precision=single ranks=1
}

copy_and_triad_are_exact() {
    on_gpu memory bytes=2e5 ranks=1,2 repeat=1
}

linpack_passes() {
    on_gpu linpack size=70 block=20 precision=double,mixed ranks=1
    on_gpu linpack size=70 block=20 ranks=2 grid_rows=1,2
}

whole_suite() {
    [[ $PRECISIONS == single ]] || pi_is_exact
    copy_and_triad_are_exact
    [[ $PRECISIONS == single ]] || linpack_passes
    small_products_are_right
    large_products_are_right
    nbody_agrees_with_the_cpu 1,2
    streams_change_no_bit
    bodies_move_in_double_precision
}
