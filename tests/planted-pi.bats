#!/usr/bin/env bats
# Faults planted in pi, each of which its check must catch.
load helpers
load planted

@test "pi: a rank's share that is lost on the way to rank 0" {
    plant pi/pi.c 'team_reduce(task, &state->total, sizeof state->total, join);' ''
    ends_wrong "$JOBS/pi.yaml" terms=1e6 device=cpu ranks=2
}
