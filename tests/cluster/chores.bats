#!/usr/bin/env bats
# exec, status and cancel, across nodes.
# shellcheck disable=SC2016,SC2154
load slurm

setup() { cluster_setup 3; }

logins_on() {
    grep -c 'Accepted publickey' "$VC_DIR/state/$1.sshd.log"
}

@test "exec folds equal output, and goes on past a node that fails or is off" {
    capture "$CLUSTERRUN" exec --hosts 'n[1-3]' 'echo same; test $(uname -n) != n2 || exit 5'
    exited 3
    prints_only '== n1,n3' same '== n2' same
    complains 'n2: exit code 5'
    root_on n3 'kill $(cat /run/sshd.pid)'
    capture "$CLUSTERRUN" exec --hosts 'n[1-3]' 'nohup sleep 600 >/dev/null 2>&1 & touch made'
    exited 3
    prints_only '== n1,n2 (no output)'
    complains 'clusterrun: n3: '
    on n2 'test $(stat -c %a made) = 644; pgrep -x sleep'
}

@test "status has a row for a node that is off, and --watch shows a detached job over one login" {
    root_on n3 'kill $(cat /run/sshd.pid)'
    succeeds pi --hosts n2 --detach --out out device=cpu ranks=1 terms=1e14
    succeeds status --hosts 'n[1-3]'
    holds '.nodes | map([.host, .error != null, (.jobs | map(.user + " " + .name))])
        == [["n1", false, []], ["n2", false, ["tester pi"]], ["n3", true, []]]'
    local before
    before=$(logins_on n2)
    start status --watch --hosts 'n[1-3]'
    within 60 prints 'tester: pi'
    prints 'n3    unreachable'
    "$CLUSTERRUN" cancel out 3>&-
    within 60 grep -q '^n2 .* -$' "$WORK/.out"
    (($(logins_on n2) == before + 1))
    signal_launcher TERM
    finish
    within 30 no_process_is_left
}

@test "with Slurm: the chores work in an allocation, and a batch job shows its progress and is cancelled" {
    vc slurm >/dev/null
    on_head salloc -Q -N 2 clusterrun exec uname -n
    exited 0
    prints_only '== n1' n1 '== n2' n2
    on_head salloc -Q -N 2 clusterrun status --json
    holds '[.nodes[] | .load >= 0] == [true, true]'
    succeeds pi --cluster cluster/slurm.yaml --detach --out out device=cpu ranks=1,5 terms=1e14
    complains 'it asks for 2 nodes, though a run may use fewer: the largest run'
    within 60 sh -c '"$CLUSTERRUN" fetch out | grep "run 1 of 2 .* left"'
    succeeds cancel out
    holds '.status == "interrupted"'
    queue_is_empty
    capture "$CLUSTERRUN" fetch out
    exited 143
    no_copy_is_left
}
