#!/usr/bin/env bats
# shellcheck disable=SC2016
# The bytes on the links: counts, and never times.
load helpers

CPUS=(device=cpu oversubscribe=true --hosts 'n[1-3]')

# job.yaml: of two ranks a node, the last on n1 sends 3 MB to the last on n2. The others end at once.
sending_job() {
    put send.pl <<'END'
use IO::Socket::INET;
my ($rank, $peer) = $ENV{OMPI_COMM_WORLD_RANK};
if ($rank == 1) {
    select undef, undef, undef, 0.05 until $peer = IO::Socket::INET->new('n2:7000');
    print $peer 'x' x 3e6;
    <$peer>;
} elsif ($rank == 3) {
    $peer = IO::Socket::INET->new(LocalPort => 7000, Listen => 1, ReuseAddr => 1)->accept;
    read($peer, my $all, 3e6) == 3e6 or die;
}
END
    on head 'head -c 2000000 /dev/zero >ballast'
    put job.yaml <<<'{workload: command, command: [perl, send.pl], files: [send.pl, ballast], ranks_per_node: 2}'
}

# Headers add up to 5%, and acknowledgements go the other way.
three_megabytes_were_counted() {
    holds '.runs[0].network | map(.host) == ["n1", "n2", "n3"]
        and all(.[0].sent, .[1].received; . >= 3e6 and . < 3.3e6)
        and all(.[0].received, .[1].sent, .[2].sent, .[2].received; . < 2e5)'
}

@test "a program's bytes are counted once for each node, for one start, and without its files" {
    sending_job
    vc dup on
    succeeds job.yaml nodes=3 warmup=1 repeat=2 "${CPUS[@]}"
    three_megabytes_were_counted
    complains 'a node sent up to'
    # A veth claims 10 Gbit/s.
    holds '.runs[0] | all(.network[]; .link_rate == null) and .study.link_busy == null'
    vc rate 100mbit
    succeeds job.yaml nodes=3 "${CPUS[@]}"
    three_megabytes_were_counted
    holds '.runs[0] | all(.network[]; .link_rate == 12.5e6)
        and .study.link_busy * 12.5e6 * .seconds.median / ([.network[] | .sent, .received] | max) > 0.95'
}

@test "a short built-in run counts none of its set-up, check or output, and one node has no count" {
    succeeds jobs/matmul.yaml batch=30000 repeat=1 output=c.npy nodes=1,3 "${CPUS[@]}"
    holds '.runs[0] | has("network") and .network == null'
    holds '.runs[1].network | length == 3 and all(.[] | .sent, .received; . > 0 and . < 1000)'
}

@test "built-in ranks count what the link's own counters show, for one repeat" {
    local job=(jobs/nbody.yaml bodies=4096 precision=single nodes=3 ranks_per_node=2 "${CPUS[@]}") sent=()
    # The first job also copies the program. The other two differ only by 20 timed steps: they
    # are too short to take frames for the report.
    for steps in 0 10 30; do
        succeeds "${job[@]}" steps=$steps --out "steps-$steps"
        sent+=("$(on n2 'cat /sys/class/net/eth0/statistics/tx_bytes')" "$(value '.runs[0].network[1].sent')")
    done
    holds "(${sent[5]} - ${sent[3]}) / ((${sent[4]} - ${sent[2]}) - (${sent[2]} - ${sent[0]})) | . > 0.8 and . < 1.05"
    holds '.runs[0].network | (map(.sent) | add) / (map(.received) | add) - 1 | fabs < 0.01'
    succeeds "${job[@]}" steps=10 warmup=1 repeat=3
    holds ".runs[0].network[1].sent / ${sent[3]} - 1 | fabs < 0.02"
}

@test "the bytes are counted under the user's own mpirun too" {
    vc rate 1gbit
    capture "$ROOT/scripts/virtual-cluster" exec head sh -c 'cp bin/clusterrun jobs/nbody.yaml "$0" &&
        mpirun -H head,n1 --bind-to none --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1 \
            "$0/clusterrun" "$0/nbody.yaml" device=cpu bodies=4096 steps=2 --json' "$VC_DIR/shared"
    exited 0
    holds '.runs[0].network | map(.host) == ["head", "n1"] and all(.sent > 4096 and .link_rate == 125e6)'
}

@test "N-body's snapshots are not counted" {
    succeeds jobs/nbody.yaml bodies=4096 precision=single steps=6 snapshot_every=1,100 nodes=3 ranks=3 "${CPUS[@]}"
    holds '[.runs[] | [.network[] | .sent, .received]] | transpose | all(.[0] / .[1] - 1 | fabs < 0.02)'
}

@test "on 8 nodes N-body sends at most 11 bytes a body a step, and four ranks no more than one" {
    start_again_with 8
    vc rate 1gbit
    succeeds jobs/nbody.yaml device=cpu oversubscribe=true --hosts 'n[1-8]' bodies=16384 precision=single \
        steps=4 nodes=8 ranks_per_node=1,4
    holds '[.runs[].study.most_sent / 16384 / 4] | .[0] > 8 and max <= 11 and .[1] <= 1.02 * .[0]'
}

@test "the network workload times every pair of nodes, and names the one on a slow cable" {
    vc root n3 tc qdisc add dev eth0 root tbf rate 20mbit burst 32kb limit 4mb
    succeeds network --hosts 'n[1-3]' smallest=2^20 largest=2^20 warmup=0 --out out
    holds '.runs[0] | .verified and [.ranks[].host] == ["n1", "n2", "n3"] and .pair_hosts == [.ranks[].host]'
    # Only one way is slowed, so the mean of both is at most twice its 2.5 MB/s.
    holds '.runs[0] | .pair_bandwidth as $grid | $grid == ($grid | transpose) and $grid[0][0] == null
        and ($grid[2][:2] | max < 5.5e6) and .answer.bandwidth == ($grid[2][:2] | min)'
    holds '.runs[0].warnings | any(startswith("n3 reaches at most"))'
    holds '.runs[0] | ([.network[].sent] | add) / .work | . >= 1 and . < 1.01'
    on head 'grep -q "^  MB/s  *n1  *n2  *n3" out/report.txt && grep -q ">MB/s<" out/report.html'
    vc root n3 tc qdisc del dev eth0 root
    succeeds network --hosts 'n[1-3]' pattern=allreduce,alltoall largest=64 warmup=0
    holds '[.runs[] | .verified and .settings.nodes == 3] == [true, true]'
}

@test "the memory workload gives each node's rates, and their sum" {
    succeeds memory --hosts 'n[1-3]' ranks=4 nodes=3 oversubscribe=true bytes=1e6 repeat=1
    holds '.runs[0] | .verified and [.by_node[].host] == ["n1", "n2", "n3"] and .work == 4 * 10 * 5 * 40 * 8192'
    holds '.runs[0] | ([.by_node[].triad] | add) / .answer.triad - 1 | fabs < 1e-9'
}
