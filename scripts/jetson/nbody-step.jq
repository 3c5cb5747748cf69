# A model of one N-body step on equal nodes with one rank each, after src/workloads/nbody/division.c.
# scripts/estimate uses it for the boards, and tests/bench/scaling.sh sets it beside what it measures:
#
#   jq -n -L scripts/jetson 'include "nbody-step";
#       {bodies: 262144, precision: "single"} | nbody_step(0.33; 8), nbody_bytes_a_body(8)'

# Assumed: gigabit Ethernet, and a time for each message. A group travels in up to 16 chunks.
def network: {bytes: 117e6, latency: 100e-6, message: 20e-6, chunk_bytes: 24576, most_chunks: 16};

# The groups that a node needs, counted from its own: what src/workloads/nbody/cover.c finds.
def cover($nodes):
    {"2": [0, 1], "4": [0, 1, 2], "8": [0, 1, 2, 4], "16": [0, 1, 2, 5, 8],
     "32": [0, 1, 2, 3, 7, 11, 19], "64": [0, 1, 2, 5, 14, 16, 34, 42, 59]}["\($nodes)"]
    // error("the model has no cover for \($nodes) nodes");

# A node's pairs of groups in order, by their places in the cover. Opposite groups meet on two nodes.
def group_pairs($nodes):
    cover($nodes) as $cover |
    reduce (range(1; $cover | length) as $late | range($late) as $turn |
            (if $late + 1 < ($cover | length) then $turn else ($turn + 1) % $late end) as $early |
            ($cover[$late] - $cover[$early]) as $apart |
            {late: $late, early: $early, distance: ([$apart, $nodes - $apart] | min),
             part: (if 2 * $apart == $nodes then 0.5 else 1 end)}) as $pair
        ([]; if any(.[]; .distance == $pair.distance) then . else . + [$pair] end);

def vector_bytes: if .precision == "single" then 12 else 24 end;

# A node sends its positions to some nodes, and their sums to as many. On 2 nodes this is too
# much, since they share their one pair of groups.
def nbody_bytes_a_body($nodes): 2 * (cover($nodes) | length - 1) * vector_bytes / $nodes;

# Input: {bodies, precision}. $alone: the seconds of a step on one node.
# Positions arrive group after group, and a pair of groups can start with the later one's first chunk.
# A group's sums leave after its last pair, or chunk by chunk if it is that pair's later group. Half
# of the node's own pairs come before all this, and half after.
def nbody_step($alone; $nodes):
    (.bodies / $nodes * vector_bytes) as $bytes |
    ([($bytes / network.chunk_bytes | ceil), network.most_chunks] | min) as $chunks |
    ($bytes / network.bytes + $chunks * network.message) as $group |
    (2 * $alone / $nodes / $nodes) as $work | (cover($nodes) | length - 1) as $others |
    reduce group_pairs($nodes)[] as $pair ({computed: ($work / 4), sums: []};
        ($pair.late * $group + network.latency) as $arrived | ($pair.part * $work) as $seconds |
        ([.computed, $arrived - $group + $group / $chunks] | max) as $began |
        .computed = ([$began + $seconds, $arrived + $seconds / $chunks] | max) |
        .sums[$pair.early] = {first: .computed, last: .computed} |
        .sums[$pair.late] = {first: ($began + $seconds / $chunks), last: .computed}) |
    (reduce (.sums[1:] | sort_by(.first)[]) as $sums ($others * $group;
        [([., $sums.first] | max) + $group, $sums.last + $group / $chunks] | max)) as $sent |
    [.computed + $work / 4, $sent + network.latency] | max;
