#!/usr/bin/env bats
# shellcheck disable=SC2154
# power_command, with scripts that stand in for a meter.

load helpers

# meter 'SHELL COMMANDS': in a folder of its own, where the cluster file's paths start.
meter() {
    mkdir -p lab
    printf '#!/bin/sh\n%s\n' "$1" >lab/meter
    chmod +x lab/meter
    printf 'nodes: [localhost]\npower_command: [./meter]\n' >lab/cluster.yaml
    export CLUSTERRUN_CLUSTER=$WORK/lab/cluster.yaml
}

shell_job() {
    printf 'workload: command\ndevice: cpu\nranks: 1\ncommand: [sh, -c, "%s"]\n' "$1" >job.yaml
}

meter_is_gone() {
    local pid
    while read -r pid; do
        [[ $(ps -o stat= -p "$pid") != [^Z]* ]] || return 1
    done <lab/pids
}

@test "a node without sensors gets wall power from the timed work alone, and every report says so" {
    meter 'if test -e warm; then printf "12,5 W\r\n"; else echo 500; fi'
    shell_job "sleep 1.6; touch $WORK/lab/warm"
    succeeds job.yaml warmup=1 --out first
    holds '.runs[0] | .energy.watts == 12.5 and .energy.readings >= 1
        and (.energy.joules / .seconds.median - 12.5 | fabs < 1e-9)
        and .energy.source == "wall power, from power_command"'
    complains '12.5 W of wall power'
    never_complains 'less than the power at the wall'
    for file in report.txt report.html results.csv; do grep -q 'wall power' "first/$file"; done
}

@test "the meter replaces a board's rails, even when it fails, and compare warns of the two kinds" {
    "$ROOT/tests/make-board" orin-nano root
    export CLUSTERRUN_SYSROOT=$WORK/root
    shell_job 'sleep 1.3'
    succeeds job.yaml --out rails
    meter 'echo 31'
    succeeds job.yaml --out wall
    holds '.runs[0] | .energy.watts == 31 and (.sensors[0].watts - 10 | fabs < 1e-6)'
    capture "$CLUSTERRUN" compare rails wall
    prints 'the energy in NEW is wall power'
    meter 'echo "no route to the plug" >&2; exit 7'
    succeeds job.yaml
    holds '.runs[0].energy == null'
    complains 'warning: no energy figure from power_command: it failed with exit code 7: no route to the plug'
}

@test "a meter that hangs, floods or prints nonsense costs only the figure, and leaves no process" {
    shell_job 'sleep 1.3'
    while IFS='|' read -r script why; do
        meter "sleep 600 & echo \$! >>pids; echo \$\$ >>pids; $script"
        succeeds job.yaml
        holds '.runs[0] | .status == "ok" and .energy == null and .phases.total < 9'
        complains "$why"
        within 2 meter_is_gone
    done <<'EOF'
trap '' TERM; wait|it had not ended after
exec yes 12|it printed more than 16 KiB
echo 230 V|it printed '230 V', and not one number of watts
EOF
}

@test "a short run, and runs side by side, get no figure and a note" {
    meter 'echo 20'
    succeeds pi device=cpu ranks=1 terms=1000
    holds '.runs[0].energy == null'
    complains 'too short for power_command'
    shell_job 'sleep 1.2'
    succeeds job.yaml concurrent=true timeout=1m,2m
    holds '[.runs[].energy] == [null, null]'
    complains 'there is no energy figure'
}

@test "Ctrl-C ends a meter that hangs" {
    meter 'sleep 600 & echo $! >>pids; wait'
    shell_job 'sleep 600'
    start job.yaml
    within 30 test -s lab/pids
    kill -TERM "$launcher"
    finish
    exited 143
    within 2 meter_is_gone
}

@test "doctor tries the meter, and a power_command that cannot be meant is refused" {
    meter 'echo 1.5 kW'
    capture "$CLUSTERRUN" doctor
    prints 'power_command shows 1500 W'
    rm lab/meter
    capture "$CLUSTERRUN" doctor
    exited 1
    prints 'FAULT: power_command gives no watts'
    printf 'nodes: [localhost]\npower_command: plug --watts\n' >lab/cluster.yaml
    refuses 'cluster.yaml:2:16: make each word of power_command an item' pi
    printf 'nodes: [localhost]\npower_command: []\n' >lab/cluster.yaml
    refuses 'names no program' pi
}
