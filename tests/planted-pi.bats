#!/usr/bin/env bats
# Faults planted in pi, each of which its check must catch with both methods.
load helpers
load planted

# On two ranks, the second slice starts at an odd term and neither ends on a whole vector.
JOB=("$JOBS/pi.yaml" "method=merged,plain" terms=1000002 oversubscribe=true)

@test "pi: skipped work on the CPU" {
    plant pi/cpu_simd.c 'hop < PI_GROUP_PAIRS; hop += 2' 'hop < PI_GROUP_PAIRS - 2; hop += 2'
    plant pi/cpu_simd.c 'join_lanes(sums), k, terms.end)' 'join_lanes(sums), k + 1, terms.end)'
    ends_wrong "${JOB[@]}" device=cpu ranks=2
}

@test "pi: a group's pairs all take the central denominator on the CPU" {
    plant pi/cpu_simd.c 'hops[hop] = 8 * PI_UNIT * hop;' 'hops[hop] = 0;'
    ends_wrong "$JOBS/pi.yaml" terms=1e6,1e9 device=cpu ranks=1
}

@test "pi: a wrong sign on the CPU, in a slice that starts at an odd term" {
    plant pi/cpu_simd.c 'pi_group_factor(terms.begin)' 'pi_group_factor(0)'
    plant pi/cpu_simd.c 'pi_numerator(terms.begin + lane)' 'pi_numerator(lane)'
    ends_wrong "${JOB[@]}" device=cpu ranks=2
}

@test "pi: a stale result from an earlier repeat" {
    plant pi/pi.c 'Range slice = state->slice;' \
        'static int runs; if (runs++) return true; Range slice = state->slice;'
    ends_wrong "${JOB[@]}" device=cpu ranks=1 repeat=2
}

@test "pi: a repeat in the middle does nothing" {
    plant pi/pi.c 'Range slice = state->slice;' \
        'static int runs; if (++runs == 2) return true; Range slice = state->slice;'
    ends_wrong "${JOB[@]}" device=cpu ranks=1 repeat=3
}

@test "pi: a rank's share that is lost on the way to rank 0" {
    plant pi/pi.c 'team_reduce(task, &state->total, sizeof state->total, join);' ''
    ends_wrong "${JOB[@]}" device=cpu ranks=2
    if has_gpu; then ends_wrong "${JOB[@]}" device=gpu ranks=2; fi
}

@test "pi: skipped work on the GPU" {
    needs_gpu
    plant pi/kernels.cu 'hop < PI_GROUP_PAIRS;' 'hop < PI_GROUP_PAIRS - 1;'
    plant pi/kernels.cu 'k < terms.end; k += threads,' 'k < terms.end - 1; k += threads,'
    ends_wrong "${JOB[@]}" device=gpu ranks=1
}

@test "pi: a group's pairs all take the central denominator on the GPU" {
    needs_gpu
    plant pi/kernels.cu 'd += 8 * PI_UNIT * hop *' 'd += 0 *'
    ends_wrong "$JOBS/pi.yaml" terms=1e6,1e9,1e11 device=gpu ranks=1
}

@test "pi: a wrong sign on the GPU, in a slice that starts at an odd term" {
    needs_gpu
    plant pi/kernels.cu 'pi_group_factor(terms.begin)' 'pi_group_factor(0)'
    plant pi/kernels.cu 'pi_numerator(terms.begin + thread)' 'pi_numerator(thread)'
    ends_wrong "${JOB[@]}" device=gpu ranks=2
}

@test "pi: a stale result from an earlier launch" {
    needs_gpu
    plant pi/kernels.cu 'if (method == PI_PLAIN)' \
        'static Range last; if (terms.begin == last.begin && terms.end == last.end) return true;
        last = terms; if (method == PI_PLAIN)'
    ends_wrong "${JOB[@]}" device=gpu ranks=1 streams=1 repeat=3
}

@test "pi: a warp's share that is lost on the GPU" {
    needs_gpu
    plant pi/kernels.cu 'int warp = 1;' 'int warp = 2;'
    ends_wrong "${JOB[@]}" device=gpu ranks=1
}
