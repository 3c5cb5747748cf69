# shellcheck shell=bash disable=SC2154,SC2016 # sourced by tests/bench/run
# What a run costs in sweeps of each size in RUNS: an empty program with 20 input files, over ssh.

on_head() { scripts/virtual-cluster exec head bash -ec "$@"; }

# Prints the launcher's bytes written and clock ticks, and the seconds. The launcher is read as a
# zombie, since its own counts would be mixed with ssh's once it is reaped.
measure_launcher() {
    local start=$SECONDS pid
    on_head 'rm -rf out requests launcher'
    on_head '(PATH=~/spy:$PATH exec clusterrun job.yaml --hosts n1 --out out &>log) &
        echo $! >launcher; exec sleep infinity' &
    until pid=$(on_head 'grep . launcher'); do sleep 1; done
    scripts/virtual-cluster root head sh -ec 'cd /proc/$0
        until grep -q zombie status; do sleep 1; done
        echo $(awk "/^wchar/ { print \$2 }" io) $(awk "{ print \$14 + \$15 }" stat)
        kill $(cut -d " " -f 4 stat)' "$pid" | tr '\n' ' '
    wait $! || true
    echo $((SECONDS - start))
}

if ((EUID == 0)) && command -v ssh >/dev/null; then
    export VC_DIR=$scratch/cluster
    chmod 755 "$scratch"
    CLUSTERRUN=$clusterrun scripts/virtual-cluster up 1 >/dev/null
    trap 'scripts/virtual-cluster down; rm -rf "$scratch"' EXIT
    on_head 'mkdir data spy; for i in {1..20}; do seq $i 1000 >data/$i; done
        cat >spy/ssh; chmod +x spy/ssh
        clusterrun jobs/pi.yaml device=cpu ranks=1 terms=10 --hosts n1 &>log' <<'END'
#!/bin/bash
exec /usr/bin/ssh "$@" < <(tee >(grep -ac '"verb":' >>~/requests))
END
    for count in ${RUNS:-100 1000}; do
        printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'command: ["true", "{n}"]' \
            'files: [data]' "vars: {n: [$(seq -s, "$count")]}" | on_head 'cat >job.yaml'
        read -r bytes ticks elapsed < <(measure_launcher 2>/dev/null)
        on_head 'grep -q "^Saved in" log && ! grep ^clusterrun: log'
        on_head 'cat requests' | awk -v runs="$count" -v bytes="$bytes" -v elapsed="$elapsed" \
            -v cpu="$((1000 * ticks / $(getconf CLK_TCK)))" '{ requests += $1 } END {
            printf "each of %d runs: %.1f kB written, %.2f round trips, %.1f ms of CPU, %.0f ms\n",
                runs, bytes / runs / 1e3, requests / runs, cpu / runs, 1e3 * elapsed / runs }'
    done
    scripts/virtual-cluster down
else
    skipped 'the cost of a run in a sweep' 'the virtual cluster needs root and ssh'
fi
