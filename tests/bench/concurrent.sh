# shellcheck shell=bash disable=SC2154,SC2016 # sourced by tests/bench/run
# Forty-eight runs of `sleep 1` side by side on three nodes of two cores, over ssh: 8 s is ideal.

if ((EUID == 0)) && command -v ssh >/dev/null; then
    export VC_DIR=$scratch/cluster
    chmod 755 "$scratch"
    CLUSTERRUN=$clusterrun scripts/virtual-cluster up 3 >/dev/null
    trap 'scripts/virtual-cluster down; rm -rf "$scratch"' EXIT
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'concurrent: true' \
        'command: [sh, -c, "exec sleep 1", "{n}"]' 'vars: {n: {from: 1, to: 48}}' |
        scripts/virtual-cluster exec head bash -ec 'cat >job.yaml
            TIMEFORMAT="48 one-second runs on 6 cores, the whole command: %1R s"
            for _ in 1 2 3; do time clusterrun job.yaml --hosts n1:2,n2:2,n3:2 &>log; done' 2>&1
    scripts/virtual-cluster down
else
    skipped 'runs side by side' 'the virtual cluster needs root and ssh'
fi
