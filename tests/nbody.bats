#!/usr/bin/env bats
load helpers
load nbody
load numpy

@test "the example sphere is in standard units, and its step counts N squared" {
    succeeds "${SPHERE[@]}" device=cpu bodies=3000 steps=2
    near '.runs[0].answer.energy_start' -0.25 0.015
    holds '.runs[0].answer | .energy_drift < 1e-6 and .force_error > 0 and .force_error < 1e-14
        and .momentum_drift < 1e-14'
    holds '.runs[0].rate.unit == "interactions/s"'
    near '.runs[0] | .rate.value * .seconds.median' 18e6 1
}

@test "the example cube starts at rest and collapses, with the energy in each snapshot" {
    succeeds "$JOBS/nbody-cube.yaml" device=cpu bodies=500 output=end.txt --out out
    # A uniform cube of side 2 has the potential energy -0.9412 / 2.
    near '.runs[0].answer.energy_start' -0.4706 0.02
    [[ $(cd out && echo snapshot*) == "$(echo snapshot-000{1..5}00.txt)" ]]
    read -r _ _ step _ time _ energy _ <out/snapshot-000500.txt
    [[ $step == 500 && $time == 2.5 ]]
    holds ".runs[0].answer.energy_end == $energy"
    cmp <(rows out/snapshot-000500.txt) <(rows end.txt)
    rows out/snapshot-000300.txt | awk '{ sum += $2 ^ 2 + $3 ^ 2 + $4 ^ 2 } END { exit sum / NR > 0.5 }'
}

@test "the figure eight closes, with an error of second order" {
    figure_eight_is_right device=cpu
}

@test "public tables give their published energies" {
    needs_data
    succeeds "${FIGURE8[@]}" device=cpu input="$DATA/nbody/jovian5.txt" dt=0.01
    near '.runs[0].answer.energy_start' -0.169075164 5e-10
    near '.runs[0].answer.energy_end' -0.169075065 5e-10
    succeeds "${FIGURE8[@]}" device=cpu steps=0 input="$(echo "$DATA"/nbody/nbabel/input{16,128,1k} | tr ' ' ,)"
    holds '[.runs[].settings.bodies] == [16, 128, 1024]'
    near '.runs[].answer.energy_start' -0.25 1e-12
}

@test "the outer planets, from their published constants, give the published energy" {
    outer_planets >planets.txt
    succeeds "${FIGURE8[@]}" device=cpu input=planets.txt dt=0.01
    near '.runs[0].answer.energy_start' -0.169075164 5e-10
    near '.runs[0].answer.energy_end' -0.169075065 5e-10
}

@test "generated tables in NBabel's layout and standard units have the energy -1/4" {
    for count in 16 128 1024; do
        standard_cluster $count >input$count
    done
    succeeds "${FIGURE8[@]}" device=cpu steps=0 input=input16,input128,input1024
    holds '[.runs[].settings.bodies] == [16, 128, 1024]'
    near '.runs[].answer.energy_start' -0.25 1e-12
}

@test "any number of bodies on any number of ranks, some of them idle" {
    succeeds "${SPHERE[@]}" device=cpu ranks=3 bodies=1,2,257 precision=double,single softening=0 dt=1e-5
    holds '[.runs[].verified] | all'
    holds '[.runs[0].ranks[].idle] == [false, true, true]'
    holds '.runs[0].answer | .force_error == 0 and .energy_drift == 0'
}

@test "ranks and threads agree, and a layout repeats its bits" {
    local job=("${SPHERE[@]}" device=cpu bodies=8300 steps=1)
    succeeds "${job[@]}" ranks=1 threads=2 output=one.txt
    succeeds "${job[@]}" ranks=3 output=three.txt
    succeeds "${job[@]}" ranks=3 repeat=2 output=again.txt
    cmp three.txt again.txt
    awk -v moved="$(farthest_moved one.txt three.txt)" 'BEGIN { exit !(moved < 1e-14) }'
}

@test "ranks that see only some groups write all bodies in order, and read them back" {
    local job=("${SPHERE[@]}" device=cpu bodies=1100 steps=2 snapshot_every=1)
    succeeds "${job[@]}" ranks=1 output=one.txt
    succeeds "${job[@]}" ranks=8 output=eight.txt --out out
    awk -v moved="$(farthest_moved one.txt eight.txt)" 'BEGIN { exit !(moved < 1e-14) }'
    cmp <(rows out/snapshot-000002.txt) <(rows eight.txt)
    succeeds "${SPHERE[@]}" device=cpu ranks=8 input=out/snapshot-000001.txt steps=1 output=again.txt
    cmp eight.txt again.txt
}

@test "every instruction set passes the check" {
    for isa in sse2 avx2 avx512; do
        CLUSTERRUN_ISA=$isa succeeds "${SPHERE[@]}" device=cpu ranks=1 bodies=1100 steps=1 \
            softening=0 precision=double,single
    done
}

@test "SI units work in single precision, far from the origin too" {
    si_units_work device=cpu
}

@test "each output format reads back exactly, and so does a snapshot" {
    local job=("${SPHERE[@]}" device=cpu ranks=1)
    succeeds "${job[@]}" bodies=100 steps=8 snapshot_every=4 output=whole.txt --out whole
    succeeds "${job[@]}" bodies=100 steps=2 output=a.npy
    succeeds "${job[@]}" input=a.npy steps=3 output=b.csv
    [[ $(head -n 1 b.csv) == m,x,y,z,vx,vy,vz ]]
    succeeds "${job[@]}" input=b.csv steps=3 output=parts.txt
    cmp whole.txt parts.txt
    succeeds "${job[@]}" input=whole/snapshot-000004.txt steps=4 output=parts.txt
    cmp whole.txt parts.txt
}

@test "NumPy's tables are read, and its own leapfrog ends where ours does" {
    needs_numpy
    numpy <<'END'
a = np.random.rand(300, 7)
np.save("start.npy", np.asfortranarray(a))
np.savetxt("start.csv", a[:, [1, 2, 3, 4, 5, 6, 0]], delimiter=",", header="x,y,z,vx,vy,vz,mass")
np.save("wide.npy", np.zeros((7, 8)))
END
    succeeds "${SPHERE[@]}" device=cpu ranks=2 input=start.npy,start.csv gravity=0.3 output=end.npy --out out
    numpy out/runs/*/end.npy <<'END'
a = np.load("start.npy")
m, x, v = a[:, 0], a[:, 1:4], a[:, 4:]
def pull():
    d = x[None] - x[:, None]
    return 0.3 * (d * (m / ((d * d).sum(2) + 1e-4) ** 1.5)[..., None]).sum(1)
for step in range(10):
    v += 5e-4 * pull()
    x += 1e-3 * v
    v += 5e-4 * pull()
assert len(sys.argv) == 3 and all(abs(np.load(f) - a).max() < 1e-12 for f in sys.argv[1:])
END
    refuses 'the shape is (7, 8), but nbody takes (N, 7)' "${SPHERE[@]}" input=wide.npy
}

@test "bad tables are refused by line before anything starts" {
    printf '# stars\n1 0 0 0 0 0 0\n1 1 0 0 0 0\n' >short.txt
    refuses 'short.txt:3: there are 6 columns, but line 2 has 7' "${SPHERE[@]}" input=short.txt
    printf '1 0 0 0 0 0 0\n' | iconv -t UTF-16LE >wide.txt
    refuses 'wide.txt:1: this is not plain text' "${SPHERE[@]}" input=wide.txt
    refuses 'has 3; leave bodies out' "${FIGURE8[@]}" bodies=2
    refuses 'dt' "${SPHERE[@]}" dt=0
    [[ ! -e results ]]
}

@test "coincident bodies need softening" {
    printf '1 %s 0 0 0 0 0\n' 1 -1 1 >same.txt
    refuses 'the bodies of line 1 and line 3 coincide, so' "${FIGURE8[@]}" input=same.txt
    succeeds "${SPHERE[@]}" device=cpu input=same.txt
    printf '1 %s 0 0 0 0 0\n' 1 -2 1.000000000001 >close.txt
    refuses 'coincide in single precision' "${FIGURE8[@]}" input=close.txt precision=single
    coincidence_on_the_way_is_an_error device=cpu ranks=2
}

@test "a large drift is a warning, or past max_energy_drift a failure that writes nothing" {
    local job=("${SPHERE[@]}" device=cpu bodies=50 dt=0.5 output=end.txt)
    capture "$CLUSTERRUN" "${job[@]}" max_energy_drift=1e-4 --json
    exited 1
    holds '.runs[0] | .status == "wrong" and .answer.energy_drift > 1e-3'
    [[ ! -e end.txt ]]
    succeeds "${job[@]}"
    holds '.runs[0].warnings | tostring | contains("smaller dt")'
    succeeds "${job[@]}" max_energy_drift=1e6
    holds '.runs[0].warnings | tostring | contains("smaller dt") | not'
}

@test "past a drift of 0.1 the check line says so, and a sweep shows the drift" {
    local job=("${SPHERE[@]}" device=cpu ranks=1 bodies=50 softening=0)
    succeeds "${job[@]}" dt=0.5 --out one
    grep -E '^ +check +passed: the arithmetic is right, but the orbits are not.*smaller dt' one/report.txt
    succeeds "${job[@]}" dt=1e-4,0.5 --out two
    holds '[.runs[] | .verified and .check_remark != null] == [false, true]'
    grep -E '^ +1 .* energy_drift [0-9.e-]+ +-$' two/report.txt
    grep -E '^ +2 .* energy_drift [0-9.]+ +the arithmetic is right' two/report.txt
}

@test "the largest drift is kept, also by --resume, though the energy comes back" {
    # An eccentric binary, from apocentre to apocentre. Its energy is far off only at pericentre.
    printf '0.5 %s 0 0 0 %s 0\n' 0.95 0.11470786693528 -0.95 -0.11470786693528 >binary.txt
    succeeds "${FIGURE8[@]}" device=cpu ranks=1 input=binary.txt steps=400 dt=0.01570796 \
        snapshot_every=1 max_energy_drift=1 --out out
    holds '.runs[0] | .answer.energy_drift < 0.01 and .largest_energy_drift > 0.1
        and .check_remark != null'
    local largest
    largest=$(value '.runs[0].largest_energy_drift')
    near "$largest" "$(awk '$2 == "step" { print $9 }' out/snapshot-* | sort -g | tail -n 1)" 1e-3
    jq '.status = "interrupted" | .runs[0] += {status: "interrupted", checkpoint: "snapshot-000300.txt"}' \
        out/result.json >edited.json
    mv edited.json out/result.json
    succeeds --resume out
    holds ".runs[0] | .resumed_from_step == 300 and .largest_energy_drift == $largest"
}

@test "the check passes with no steps, one step, and a snapshot just before the last" {
    short_runs_pass device=cpu ranks=2
}

@test "a body between two stars, whose pulls cancel, passes among many distant ones" {
    printf '%s 0 0 0\n' '0 0.0001 0.0002 0.0003' '1 0.61 0.3 0.2' '1 -0.61 -0.3 -0.2' >between.txt
    awk 'BEGIN { for (i = 0; i < 30000; i++) print 0, 1000 + i % 31 * 30, i % 1009, i / 30, 0, 0, 0 }' >>between.txt
    succeeds "${SPHERE[@]}" device=cpu ranks=1 input=between.txt softening=0 steps=0 precision=single
}

@test "masses too small to have a reciprocal are no fault" {
    printf '1e-310 %s 0 0 0 1 0\n' -1 1 >dust.txt
    succeeds "${FIGURE8[@]}" device=cpu input=dust.txt steps=2 precision=double,single
}

@test "a job that cannot fit in memory is refused" {
    capture "$CLUSTERRUN" plan "${SPHERE[@]}" device=cpu ranks=64 bodies=1e8
    exited 2
    complains 'bodies'
}

@test "each of eight ranks needs under half of the memory of one" {
    succeeds plan "${SPHERE[@]}" device=cpu threads=1 ranks=1,8 bodies=2e6 precision=single
    holds '[.runs[].memory[]] | .[1] / 8 < 0.5 * .[0]'
}

@test "after a kill, resuming ends with the bits of an unbroken run" {
    resuming_gives_the_same_bits device=cpu ranks=2 precision=single
}

@test "resuming on another layout goes on, and says that the bits may differ" {
    break_a_run device=cpu ranks=2 precision=single
    succeeds --resume broken ranks=1
    holds '.runs[0] | .resumed_from_step >= 20 and (.warnings | tostring | contains("bits may differ"))'
}

@test "GPU: reference values, SI units and coincidence" {
    needs_gpu
    figure_eight_is_right device=gpu
    si_units_work device=gpu
    coincidence_on_the_way_is_an_error device=gpu
}

@test "GPU: the check passes with no steps, one step, and a snapshot just before the last" {
    needs_gpu
    short_runs_pass device=gpu ranks=1
    short_runs_pass device=gpu ranks_per_gpu=2
}

@test "GPU: streams change no bit, and ranks and a Nano's launches agree with the CPU" {
    needs_gpu
    local job=("${SPHERE[@]}" bodies=9001 steps=3)
    succeeds "${job[@]}" device=cpu output=cpu.txt
    CLUSTERRUN_GPU_AS=nano succeeds "${job[@]}" device=gpu streams=1,5 output=end.txt --out nano
    cmp nano/runs/*/end.txt
    succeeds "${job[@]}" device=gpu ranks_per_gpu=3 streams=1,5 output=end.txt --out shared
    cmp shared/runs/*/end.txt
    for file in {nano,shared}/runs/001/end.txt; do
        awk -v moved="$(farthest_moved cpu.txt "$file")" 'BEGIN { exit !(moved < 1e-13) }'
    done
}

@test "GPU: resuming gives the same bits" {
    needs_gpu
    resuming_gives_the_same_bits device=gpu ranks_per_gpu=2 precision=single
}

@test "GPU: so does resuming fused steps" {
    needs_gpu
    resuming_gives_the_same_bits device=gpu ranks=1 precision=double
}

@test "GPU: resuming with more multiprocessors, which fuse steps, says that the bits may differ" {
    needs_gpu
    [[ ! ${CLUSTERRUN_GPU_AS-} ]] || skip 'the GPU already poses as a board'
    CLUSTERRUN_GPU_AS=nano break_a_run device=gpu ranks=1 precision=single
    succeeds --resume broken
    holds '.runs[0] | .resumed_from_step >= 20 and (.warnings | tostring | contains("bits may differ"))'
}

@test "GPU: CPU ranks join in" {
    needs_gpu
    needs_cores 2
    succeeds "$JOBS/nbody.yaml" device=hybrid balance=even bodies=9001 steps=3 precision=double,single
    holds '[.runs[].ranks[] | select(.idle | not) | .device] | unique == ["cpu", "gpu"]'
}

@test "what the checks cannot see gets a warning" {
    printf '%s\n' '1.989e30 0 0 0 0 0 0' '1.303e22 5.9e12 0 0 0 4716 0' \
        '1.586e21 5.900019596e12 0 0 0 4939 0' '0 0 1e12 0 0 0 0' >pluto.txt
    job=("${FIGURE8[@]}" device=cpu input=pluto.txt gravity=6.674e-11 dt=1 steps=1)
    succeeds "${job[@]}" precision=single,double max_energy_drift=1
    holds '[.runs[].warnings | join("") | test("use precision=double")] == [true, false]'
    complains 'does not cover bodies of mass 0'
}
