#!/usr/bin/env bats
# shellcheck disable=SC2016
# What reports say about the network, from made results. tests/cluster/network.bats has real counts.
load helpers
load made-results

# across(SECONDS; BYTES): a run with a node for each of BYTES, which it sends on a link of 1e8 bytes a second.
ACROSS='def across($seconds; $bytes): run({ranks: ($bytes | length), nodes: ($bytes | length)}; $seconds | steady)
    | .network = [$bytes | keys[] as $i | {host: "n\($i + 1)", sent: $bytes[$i], received: 1024, link_rate: 1e8}];
    def alone: run({ranks: 1}; 4 | steady);'

# finds 'JQ LIST OF RUNS' ['JQ FILTER FOR THE RESULT']
finds() {
    made r.json "($ACROSS $1)" "${2:-.}"
    succeeds report r.json
}

@test "findings say how busy the links were, and when that is the limit" {
    finds '[alone, across(2; [1.2e8, 1.2e8]), across(2; [1.88e8, 1.87e8, 1.88e8, 1.6e8])]'
    near '[.runs[].study.link_busy]' '[null, 0.6, 0.94]'
    holds '.findings[-1] == "In run 3 the links were 94% busy, so the network is its limit. "
        + "A link was also busy for at least half the time in run 2."'
    complains 'link busy'
    holds '.findings | tostring | contains("would pay") | not'
    finds '[alone, (across(2; [1e6, 1e6, 1e6, 1e6]) | .network[2].received = 1.3e8)]'
    holds '.findings[-1] == "In run 2 n3\u0027s link was 65% busy."'
}

@test "idle links, an unknown rate and a rate that was exceeded give no finding" {
    finds '[alone, across(2; [9e7, 9e7]), (across(2; [2e8, 2e8, 2e8]) | .network[].link_rate = null),
        across(2; [4e8, 4e8, 4e8, 4e8])]'
    near '[.runs[].study.link_busy]' '[null, 0.45, null, null]'
    holds '.findings | tostring | contains("busy") | not'
}

@test "a program's links are judged by its wall time, not by the time that it printed" {
    finds '[across(1; [1e8, 1e8]) | .wall_samples = [9, 4]]'
    near '[.runs[].study.link_busy]' '[0.25]'
}

@test "the summary and CSV have the bytes" {
    finds '[across(2; [1048576, 94371840])]'
    complains 'a node sent up to 90 MiB and received up to 1 KiB; the busiest link was 47% busy'
    capture "$CLUSTERRUN" report r.json --format csv
    prints ,most_bytes_sent,most_bytes_received,link_busy,
    prints ,94371840,1024,0.4718592,
}

@test "N-body's findings say from what size the nodes would pay" {
    local nbody='.runs[].settings |= del(.terms) + {workload: "nbody", bodies: 10000, steps: 10}'
    # The work is 1 s on each of 4 nodes, and the links take 2.45 s.
    finds '[alone, across(2.5; [2.45e8, 2.45e8, 2.45e8, 2.45e8])]' "$nbody"
    holds '.findings | any(. == "Going by run 2, 4 nodes would pay from about bodies=25000, where computing "
        + "takes as long as the exchange.")'
    # With no rate for the links, the time in MPI tells: 3.05 s.
    finds '[alone, (across(4.05; [1, 1, 1, 1]) | .network[].link_rate = null
        | .ranks[].seconds += {compute: 1, mpi: 3.05})]' "$nbody"
    complains 'would pay from about bodies=31000'
    # Neither a hidden exchange nor waiting for a slow rank is a matter of size.
    finds '[alone, across(1.1; [9e7, 9e7, 9e7, 9e7])]' "$nbody"
    holds '.runs[1].speedup > 3 and (.findings | tostring | contains("would pay") | not)'
    finds '[alone, (across(4; [1, 1, 1, 1]) | .ranks[1:][].seconds += {compute: 1, mpi: 3})]' "$nbody"
    holds '.runs[1].speedup == 1 and (.findings | tostring | contains("would pay") | not)'
}
