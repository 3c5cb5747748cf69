# shellcheck shell=bash disable=SC2154,SC2016 # sourced by tests/bench/run
# Ping-pong beside NetPIPE's, between two nodes whose links are shaped to 1 Gbit/s. Times are one way.

if ((EUID == 0)) && command -v ssh >/dev/null && command -v NPopenmpi >/dev/null; then
    export VC_DIR=$scratch/cluster
    chmod 755 "$scratch"
    CLUSTERRUN=$clusterrun scripts/virtual-cluster up 2 >/dev/null
    trap 'scripts/virtual-cluster down; rm -rf "$scratch"' EXIT
    scripts/virtual-cluster rate 1gbit
    # Bound, both nodes' ranks would take this machine's first core.
    on_two_nodes() {
        scripts/virtual-cluster exec head clusterrun "$@" --hosts n1,n2 bind=none --json 2>"$scratch/log"
    }
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks_per_node: 1' 'vars: {size: 1, rounds: 1}' \
        'command: [NPopenmpi, -l, "{size}", -u, "{size}", -n, "{rounds}", -p, 0]' \
        'metrics: {usec: "bytes .* in +(\\S+) usec"}' |
        scripts/virtual-cluster exec head sh -c 'cat >netpipe.yaml'
    # The two take turns, so that both meet the same noise. NetPIPE gets about the rounds that it
    # chooses in a whole run: a tenth of a second's worth. Our repeats add up to about as many.
    for case in 1:10000:100 1024:10000:100 65536:200:6 4194304:3:3; do
        IFS=: read -r size rounds repeat <<<"$case"
        for _ in {1..7}; do
            on_two_nodes network smallest="$size" largest="$size" repeat="$repeat" | jq '.runs[0].answer.latency'
            on_two_nodes netpipe.yaml size="$size" rounds="$rounds" repeat=1 warmup=0 | jq '.runs[0].answer.usec / 1e6'
        done | paste - - >"$scratch/turns"
        row "network, ping-pong of $size bytes / NetPIPE" \
            "$(cut -f 1 "$scratch/turns" | sort -g | sed -n 4p)" "$(cut -f 2 "$scratch/turns" | sort -g | sed -n 4p)"
    done
    scripts/virtual-cluster down
else
    skipped 'network' 'it needs root, ssh and netpipe-openmpi'
fi
