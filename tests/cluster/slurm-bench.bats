#!/usr/bin/env bats
load slurm

@test "bench runs on one node and on all, over ssh and through Slurm, with wall power" {
    echo 'nodes: [n1, n2]
power_command: [echo, 40 W]' | put ssh.yaml
    succeeds bench time=2s workload=pi --cluster ssh.yaml --out direct
    holds '[.runs[] | .settings.nodes, .verified] == [1, true, 2, true]'
    on head '(cat ssh.yaml; echo "slurm: {}") >slurm.yaml'
    succeeds bench time=2s workload=pi --cluster slurm.yaml --out queued
    on head 'grep -q "2 nodes" queued/card.md && grep -q terms queued/job.yaml'
    on_head clusterrun compare direct queued --threshold 99%
    exited 0
    prints 'pi, CPU, 2 nodes'
    on_head clusterrun submit --json --wait --cluster slurm.yaml -n 2 nodes=2 device=cpu sleep 1.5
    exited 0
    holds '.runs[0].energy.watts == 40'
}

@test "a submitted linpack takes its size from the memory that is free when it starts" {
    on head "mkdir -p $SHARED/root/proc && echo 'MemAvailable: 2000000 kB' >$SHARED/root/proc/meminfo"
    on head 'echo "{nodes: [n1, n2], slurm: {options: [--hold]}}" >slurm.yaml'
    on_head env CLUSTERRUN_SYSROOT="$SHARED/root" \
        clusterrun submit linpack device=cpu ranks=1 --cluster slurm.yaml --out out --json
    exited 0
    on head "echo 'MemAvailable: 90000 kB' >$SHARED/root/proc/meminfo && scontrol release $(value .slurm.job)"
    succeeds fetch --wait out
    holds '.runs[0] | .verified and .settings.size > 100 and 8 * .settings.size * .settings.size < 90e6'
}
