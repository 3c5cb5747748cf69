#!/usr/bin/env bats
# Several users without Slurm.
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

# holder NAME ARGUMENT...: a job that runs until its first node has /tmp/NAME, and prints to NAME.log.
holder() {
    "$CLUSTERRUN" device=cpu name="$1" --tag "${@:2}" -- sh -c 'echo up; until test -e /tmp/$0; do sleep 0.1; done' "$1" \
        &>"$WORK/$1.log" </dev/null 3>&- &
    within 60 grep -qE ': up|^Waiting' "$1.log"
}

@test "a new job takes free nodes and cores first, whoever holds the others" {
    local cores
    cores=$("$PROGRAM" plan pi device=cpu --json | jq '.nodes[0].cores')
    ((cores >= 2)) || skip 'fewer than 2 cores'
    add_user n1 other 2078
    holder first --hosts other@n1 -n 1
    succeeds pi terms=1e6 device=cpu --hosts 'n[1-2]' -n 1 busy=refuse
    holds '.runs[0].ranks[0].host == "n2"'
    holder second --hosts n2 -n 1
    succeeds pi terms=1e6 device=cpu --hosts 'n[1-2]' -n $((2 * cores - 2)) busy=refuse
    holds '[.runs[0].ranks[].host] | unique == ["n1", "n2"]'
    refuses "other's job first has CPUs" pi device=cpu --hosts n1 busy=refuse
    succeeds pi terms=1e6 device=cpu --hosts n1
    complains "warning: too few cores or GPUs are free: other's job first"
    holds '.runs[0].warnings | any(contains("job first"))'

    # The marks go with the processes, though only their owner can remove the files.
    vc root n1 kill -KILL "$(vc root n1 pgrep -U 2078 -f '^[^ ]*clusterrun _agent')"
    succeeds pi terms=1e6 device=cpu --hosts n1 busy=refuse
}

@test "jobs that start at the same moment get a node each" {
    local name
    for name in a b c; do
        "$CLUSTERRUN" device=cpu busy=refuse --hosts 'n[1-3]' nodes=1 -- sh -c \
            'uname -n; until test -e "$0"; do sleep 0.1; done' "$VC_DIR/shared/go" &>$name.log </dev/null 3>&- &
    done
    within 60 sh -c 'test "$(grep -hx "n[123]" a.log b.log c.log | sort -u | wc -l)" = 3'
}

@test "jobs that wait for each other's nodes all get their turn, one at a time" {
    local hosts pids=()
    holder first --hosts n1
    holder second --hosts n2
    for hosts in n1,n2 n2,n1 n1,n2; do
        "$CLUSTERRUN" device=cpu busy=wait --hosts $hosts -- sh -ec \
            'test $OMPI_COMM_WORLD_RANK != 0 || { mkdir "$0"; sleep 0.5; rmdir "$0"; }' "$VC_DIR/shared/turn" \
            &>>waiting.log </dev/null 3>&- &
        pids+=($!)
    done
    within 60 sh -c 'test "$(grep -c "^Waiting.*job first" waiting.log)" = 3'
    on n1 'touch /tmp/first'
    on n2 'touch /tmp/second'
    for launcher in "${pids[@]}"; do
        finish
        exited 0 || { cat waiting.log && false; }
    done
    within 30 no_process_is_left
}
