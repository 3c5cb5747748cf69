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

# Leaves the result folder "broken", of a job of $steps steps: the first too long to outrun the kill.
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
