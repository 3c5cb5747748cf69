#!/usr/bin/env bats
# Faults in the second run of a sweep over n1 and n2.
load helpers

start_sweep() {
    start jobs/pi.yaml device=cpu terms=10,1e15,20 ranks_per_node=1 --hosts n1,n2 --out out
    within 60 complains '[1/3]'
    within 60 computes_on n2
    deadline=$((SECONDS + 30))
}

# ends_with CODE 'STATUS OF THE JOB AND OF EACH RUN'
ends_with() {
    PATIENCE=$((deadline - SECONDS)) finish
    exited "$1"
    saved out
    holds "[.status, .runs[].status] | join(\" \") == \"$2\""
    within $((deadline - SECONDS)) no_process_is_left
}

@test "a killed rank fails its run only" {
    start_sweep
    vc root n2 kill -KILL "$(ranks_on n2)"
    ends_with 3 'failed ok failed ok'
    complains 'rank 1 on n2: it died'
}

@test "a stopped rank is stuck" {
    start_sweep
    vc root n2 kill -STOP "$(ranks_on n2)"
    ends_with 3 'failed ok failed ok'
    complains 'rank 1 on n2: it is stuck'
}

@test "a node that is cut off ends the sweep, and cleans up by itself" {
    start_sweep
    vc cut n2
    ends_with 3 'failed ok failed queued'
    complains 'rank 1 on n2: the node is lost'
}

@test "Ctrl-C works while the node with mpirun is cut off" {
    start_sweep
    vc cut n1
    signal_launcher INT
    # shellcheck disable=SC2154
    within 6 is_gone "$launcher"
    ends_with 130 'interrupted ok interrupted queued'
    complains 'rank 0 on n1'
}

@test "a killed launcher leaves no process, and its finished runs" {
    start_sweep
    signal_launcher KILL
    within 30 no_process_is_left
    saved out
    holds '.runs[0].status == "ok"'
}

@test "a rank that is paused most of the time is slow, not stuck" {
    start_sweep
    rank=$(ranks_on n2)
    for _ in 1 2 3; do
        vc root n2 kill -STOP "$rank"
        sleep 6
        vc root n2 kill -CONT "$rank"
        sleep 0.5
    done
    signal_launcher TERM
    deadline=$((SECONDS + 30))
    ends_with 143 'interrupted ok interrupted queued'
}

@test "the next run removes a killed agent's temporary folders, and no others" {
    folders() { on n2 'find /tmp /dev/shm -mindepth 1 -maxdepth 1 -name "clusterrun-*" | sort'; }
    only_these_remain() { [[ $(folders) == "$1" ]]; }
    agent_is_alone() { [[ $(on n2 'pgrep -cf "^[^ ]*clusterrun _agent"') == 1 ]]; }
    local tiny=(jobs/pi.yaml device=cpu terms=10 ranks=1 --hosts n2) before
    on n2 'mkdir /tmp/clusterrun-master && touch /tmp/clusterrun-master/.agent-lock-n1'
    start_sweep
    before=$(folders)
    [[ $(wc -l <<<"$before") == 3 ]]
    vc exec head clusterrun "${tiny[@]}" &>/dev/null
    within 30 agent_is_alone
    kill_agent_on n2
    finish
    within 30 no_process_is_left
    only_these_remain "$before"
    succeeds "${tiny[@]}"
    within 30 only_these_remain /tmp/clusterrun-master
}

@test "losing a node that the run does not use ends the sweep after that run" {
    printf 'workload: command\ncommand: [sh, -c, "touch ~/begun; until test -e ~/go; do sleep 0.1; done"]\n' | put job.yaml
    start job.yaml device=cpu ranks=1 repeat=1,2 --hosts n1,n2 --out out
    within 60 on n1 'test -e begun'
    kill_agent_on n2
    one_login_is_left() { [[ $(on head 'ps -C ssh -o stat= | grep -vc Z') == 1 ]]; }
    within 30 one_login_is_left
    on n1 'touch go'
    deadline=$((SECONDS + 30))
    ends_with 3 'failed ok queued'
    complains 'n2: the node is lost'
}
