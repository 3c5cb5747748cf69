# shellcheck shell=bash disable=SC2154 # sourced by tests/bench/run
# Speed-up over one node of scripts/sliced-cluster: slices of one GPU on shaped links, not boards.
#
#   ROWS='262144-single:8|pi'   only the rows whose NAME:NODES matches; each brings its one-node run
#   SLICE='3 none'              another percentage of the GPU and link rate than 3 and 1gbit
#
# It leaves its runs in build/scaling.json, and the data of scaling.gp's plot in build/scaling.dat.

# NAME, then NODES or NODES=TARGET, then the job.
scaling_rows='
nbody-262144-single  2,4,8=6.5,16=11  workload=nbody bodies=262144 precision=single steps=4
nbody-262144-double  8=6.5            workload=nbody bodies=262144 precision=double steps=3
nbody-65536-single   8=3              workload=nbody bodies=65536 precision=single steps=10
nbody-16384-single   8                workload=nbody bodies=16384 precision=single steps=40
pi-1e11              8,16             workload=pi terms=1e11
matmul-4096          8,16             workload=matmul size=4096 batch=1'

# A JSON object for each run. N-body's cluster has 8 nodes where that is enough, which leaves each
# node a core for its network. The others send nothing, so one cluster of 16 serves all their runs.
scaling_runs() {
    jq -Rc --arg wanted "${ROWS:-}" '
        [splits(" +")] | select(length > 2) | .[0] as $name
        | (.[2:] | map(split("=") | {(.[0]): (.[1] | tonumber? // .)}) | add) as $keys
        | [.[1] | split(",")[] | split("=") | map(tonumber) | select("\($name):\(.[0])" | test($wanted))]
        | select(length > 0) | ([1], .[])
        | {name: $name, target: .[1], keys: ($keys + {nodes: .[0]}),
           cluster: (if $keys.workload == "nbody" and .[0] <= 8 then 8 else 16 end)}' <<<"$scaling_rows"
}

# measure_together RUNS: as the cases of one job, since starting a cluster takes longer than a run.
measure_together() {
    local nodes
    nodes=$(jq '.[0].cluster' <<<"$1")
    jq '{workload: .[0].keys.workload, device: "gpu", repeat: 3, timeout: "60s",
         cases: map(.keys | del(.workload))}' <<<"$1" >"$scratch/scaling.yaml"
    rm -rf "$scratch/result"
    scripts/sliced-cluster "$nodes" "$percent" "$link_rate" "$clusterrun" "$scratch/scaling.yaml" \
        --hosts "s[1-$nodes]" --out "$scratch/result" </dev/null >"$scratch/log" 2>&1 ||
        { cat "$scratch/log" >&2 && return 1; }
    jq -c --argjson asked "$1" '[$asked, .runs] | transpose[] | .[0] + {run: .[1]}' \
        "$scratch/result/result.json"
}

# NAME NODES SECONDS SPEED-UP TARGET BYTES, and the bytes and speed-up by the boards' model.
# N-body's seconds are a step's, and its bytes are the most that a node sent, for a body and a step.
scaling_table() {
    jq -rs -L scripts/jetson --arg rate "$link_rate" 'include "nbody-step";
        map(.seconds = .run.seconds.median / (.keys.steps // 1)) | group_by(.name)[]
        | sort_by(.keys.nodes) | .[0].seconds as $alone | .[]
        | [.name, .keys.nodes, .seconds, $alone / .seconds, .target // "-",
           if .keys.bodies and .run.network
           then (.run.network | map(.sent) | max) / .keys.bodies / .keys.steps else "-" end,
           (.keys | if .bodies and .nodes > 1 and $rate == "1gbit"
            then nbody_bytes_a_body(.nodes), $alone / nbody_step($alone; .nodes) else "-", "-" end)]
        | map(tostring) | join(" ")' "$1"
}

read -r percent link_rate <<<"${SLICE:-3 1gbit}"
if ! has_gpu; then
    skipped 'scaling across nodes' 'no usable GPU'
elif ! why_not=$(scripts/sliced-cluster 1 "$percent" "$link_rate" true 2>&1); then
    skipped 'scaling across nodes' "$why_not"
elif [[ -z $(scaling_runs) ]]; then
    echo "no row of tests/bench/scaling.sh matches ROWS=$ROWS" >&2
    exit 2
else
    saved=${BUILD:-build}/scaling
    scaling_runs | jq -cs 'group_by([.keys.workload, .cluster])[]' |
        while read -r runs; do measure_together "$runs"; done >"$saved.json"
    scaling_table "$saved.json" >"$saved.dat"
    echo "Nodes are $percent% slices of one GPU, not boards; links: $link_rate. N-body's times are a step's."
    awk 'function figure(value, unit) { return value == "-" ? value : sprintf("%.2f%s", value, unit) }
        BEGIN { format = "%-20s %5s %9s %9s %8s %13s %20s %6s\n"
            printf format, "row", "nodes", "ms", "speed-up", "model", "target", "bytes a body a step", "model" }
        { printf format, $1, $2, figure(1e3 * $3), figure($4, "x"), figure($8, "x"),
            $5 == "-" ? $5 : $5 "x, " ($4 >= $5 ? "met" : "missed"), figure($6), figure($7) }' "$saved.dat"
fi
