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
    on_two_nodes network repeat=3 >"$scratch/ours"
    printf '%s\n' 'workload: command' 'command: [NPopenmpi, -u, 4194304, -p, 0]' 'device: cpu' \
        'ranks_per_node: 1' 'series: {usec: "(\\d+) bytes .* in +(\\S+) usec"}' |
        scripts/virtual-cluster exec head sh -c 'cat >netpipe.yaml'
    on_two_nodes netpipe.yaml >"$scratch/netpipe"
    for size in 1 1024 65536 4194304; do
        row "network, ping-pong of $size bytes / NetPIPE" \
            "$(jq ".runs[0].series.latency[] | select(.[0] == $size)[1]" "$scratch/ours")" \
            "$(jq ".runs[0].series.usec[] | select(.[0] == $size)[1] / 1e6" "$scratch/netpipe")"
    done
    scripts/virtual-cluster down
else
    skipped 'network' 'it needs root, ssh and netpipe-openmpi'
fi
