# shellcheck shell=bash disable=SC2154 # helpers.bash sets $launcher and $status
# For tests/nbody*.bats. The checks that take keys are run on both the CPU and the GPU.

FIGURE8=("$JOBS/nbody-figure8.yaml" oversubscribe=true)
SPHERE=("$JOBS/nbody.yaml" oversubscribe=true)

# near VALUE RIGHT TOLERANCE: jq expressions.
near() {
    holds "[($1) - ($2) | fabs <= $3] | length > 0 and all"
}

# rows FILE: the numbers of a text table.
rows() {
    grep -E '^[-0-9]' "$1"
}

# farthest_moved BEFORE AFTER: prints the largest distance between a body's two places.
farthest_moved() {
    paste <(rows "$1") <(rows "$2") | awk '
        { d = sqrt(($2 - $9) ^ 2 + ($3 - $10) ^ 2 + ($4 - $11) ^ 2); if (d > most) most = d }
        END { printf "%.3g\n", NR ? most : 1e300 }'
}

# The Sun and the four giant planets, with G = 1, in AU and years and with no total momentum. The
# constants, in solar masses, AU and days, are those of the Computer Language Benchmarks Game.
outer_planets() {
    awk 'BEGIN { OFMT = "%.17g"; sun = 4 * atan2(0, -1) ^ 2; year = 365.24 }
        {
            print $1 * sun, $2, $3, $4, $5 * year, $6 * year, $7 * year
            for (k = 5; k <= 7; k++) recoil[k] -= $1 * $k * year
        }
        END { print sun, 0, 0, 0, recoil[5], recoil[6], recoil[7] }' <<'END'
0.000954791938424 4.84143144246 -1.16032004403 -0.103622044471 0.00166007664274 0.0076990111842 -6.90460016972e-05
0.000285885980666 8.34336671824 4.12479856412 -0.403523417114 -0.00276742510727 0.00499852801235 2.30417297574e-05
4.36624404335e-05 12.8943695621 -15.1111514017 -0.223307578893 0.00296460137565 0.00237847173959 -2.9658956854e-05
5.15138902047e-05 15.3796971149 -25.91931461 0.17925877295 0.0026806777249 0.00162824170038 -9.5159225452e-05
END
}

# standard_cluster COUNT: random stars of total mass 1, scaled to the kinetic energy 1/4 and the
# potential energy -1/2. As NBabel writes them: every id is -1, and the last line is empty.
standard_cluster() {
    awk -v n="$1" 'BEGIN {
        srand(n)
        for (i = 0; i < n; i++) {
            x[i] = rand(); y[i] = rand(); z[i] = rand()
            u[i] = rand() - 0.5; v[i] = rand() - 0.5; w[i] = rand() - 0.5
            kinetic += (u[i] ^ 2 + v[i] ^ 2 + w[i] ^ 2) / 2 / n
            for (j = 0; j < i; j++)
                depth += 1 / sqrt((x[i] - x[j]) ^ 2 + (y[i] - y[j]) ^ 2 + (z[i] - z[j]) ^ 2) / n ^ 2
        }
        size = 2 * depth; speed = sqrt(0.25 / kinetic)
        for (i = 0; i < n; i++)
            printf "-1 %.17g %.18g  %.18g  %.18g %.18g  %.18g  %.18g\n", 1 / n,
                x[i] * size, y[i] * size, z[i] * size, u[i] * speed, v[i] * speed, w[i] * speed
        print ""
    }'
}

figure_eight_is_right() {
    succeeds "${FIGURE8[@]}" output=1000.txt "$@"
    near '.runs[0].answer.energy_start' -1.2871419917663 1e-13
    succeeds "${FIGURE8[@]}" steps=2000 dt=0.00316295699 output=2000.txt "$@"
    [[ $(farthest_moved "$JOBS/nbody-figure8.txt" 1000.txt) == 8.13e-05 ]]
    [[ $(farthest_moved "$JOBS/nbody-figure8.txt" 2000.txt) == 2.04e-05 ]]
}

# The Sun, the Earth and Jupiter, a kiloparsec from the origin and moving at 220 km/s. Masses times
# distances, and the cubes of distances, are far outside single precision's range.
si_units_work() {
    cat >si.txt <<'END'
Sun     1.989e30 3e19             0        0 0      0     220e3
Earth   5.972e24 3.00000001496e19 0        0 0      29785 220e3
Jupiter 1.898e27 3e19             7.785e11 0 -13058 0     220e3
END
    succeeds "${FIGURE8[@]}" input=si.txt gravity=6.6743e-11 dt=21600 steps=1461 \
        precision=double,single output=year.txt --out si "$@"
    near '.runs[1].answer.energy_end / .runs[0].answer.energy_end' 1 1e-8
    awk -v moved="$(farthest_moved si/runs/*/year.txt)" 'BEGIN { exit !(moved < 1e7) }'
}

short_runs_pass() {
    succeeds "${SPHERE[@]}" bodies=130 softening=0 steps=0,1,3 snapshot_every=2 precision=double,single "$@"
    holds '[.runs[].verified] == [true, true, true, true, true, true]'
}

coincidence_on_the_way_is_an_error() {
    printf '1e-300 %s 0 0 %s 0 0\n' -1 1 1 -1 >head-on.txt
    capture "$CLUSTERRUN" "${FIGURE8[@]}" input=head-on.txt dt=0.25 steps=9 output=end.txt "$@"
    exited 3
    complains 'the force on body 1 (counting from 1) is not finite at step 4'
    [[ ! -e end.txt ]]
}

# True once the run has a checkpoint, and rank $1 is killed if it still exists.
kill_after_a_snapshot() {
    grep -q '"checkpoint": *"snapshot' broken/result.json || is_gone "$launcher" || return
    kill -KILL "$(rank_pid "$1")" || true
}

# Leaves the result folder "broken", of a job of $steps steps: the first that does not end before the kill.
break_a_run() {
    local victim=1
    [[ " $* " != *' ranks=1 '* ]] || victim=0
    for steps in 1500 10000 70000; do
        rm -rf broken resumed.txt
        start "${SPHERE[@]}" bodies=300 snapshot_every=20 steps=$steps output=resumed.txt --out broken "$@"
        within 60 kill_after_a_snapshot "$victim"
        finish
        [[ $status == 0 ]] || break
    done
    exited 3
}

resuming_gives_the_same_bits() {
    break_a_run "$@"
    succeeds --resume broken
    holds '.runs[0] | .resumed_from_step >= 20 and (.warnings | tostring | contains("bits") | not)'
    local resumed
    resumed=$(value '.runs[0].answer')
    succeeds "${SPHERE[@]}" bodies=300 steps="$steps" output=unbroken.txt "$@"
    cmp resumed.txt unbroken.txt
    [[ $(value '.runs[0].answer') == "$resumed" ]]
}
