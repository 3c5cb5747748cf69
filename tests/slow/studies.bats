#!/usr/bin/env bats
# The example studies, with the real programs.
load ../helpers

@test "LAMMPS runs over a templated input, and its pressure rises with the heat" {
    succeeds "$JOBS/studies/melt.yaml" 'cells={from: 4, to: 6, step: 2}' repeat=2 --out out
    holds '[.runs[] | .verified and .rate.unit == "steps/s" and (.rate.value * .seconds.median / 200 - 1 | fabs < 0.3)] == [true, true, true, true]'
    holds '[.runs[].metrics.pressure.median] | .[1] > .[0] + 1 and .[3] > .[2] + 1'
    grep -q 'with 864 atoms' out/logs/004-output.log
    [[ $(grep -c '^# "heat=' out/plots/pressure.dat) == 2 && -s out/plots/rate.svg ]]
}

@test "NetPIPE's table becomes a series" {
    succeeds "$JOBS/studies/netpipe.yaml" repeat=1 oversubscribe=true --out out
    # It saves the same sizes in a file of its own.
    [[ $(value '.runs[0].series.latency[][0]' | xargs printf '%.0f\n') == "$(awk '{ print $1 }' out/runs/001/np.out)" ]]
    holds '.runs[0].series.bandwidth | .[0][0] == 1 and .[-1][0] == 1048576 and .[-1][1] > .[0][1]'
    grep -q 'set logscale x' out/plots/latency.gp
}
