#!/usr/bin/env bats
load helpers

JOB=(jobs/nbody.yaml device=cpu ranks=3 nodes=all oversubscribe=true)

has_checkpoint() {
    on head "grep -q '\"checkpoint\": *\"snapshot' $1/result.json"
}

@test "nbody across nodes gives the bits of one node, from a table that only the head has" {
    succeeds "${JOB[@]}" --hosts head bodies=8300 steps=0 output=start.csv
    succeeds "${JOB[@]}" --hosts head input=start.csv steps=2 output=here.npy
    succeeds "${JOB[@]}" --hosts n1,n2,n3 input=start.csv steps=2 output=there.npy
    holds '[.runs[0].ranks[].host] == ["n1", "n2", "n3"]'
    on head 'cmp here.npy there.npy'
}

@test "nbody resumes after losing the node that wrote its snapshots" {
    local job=("${JOB[@]}" bodies=600 precision=single steps=2000)
    stall_mpi n2
    start "${job[@]}" --hosts n1,n2,n3 snapshot_every=10 output=resumed.txt --out broken
    within 60 has_checkpoint broken
    vc cut n1
    finish
    exited 3
    release_mpi n2
    on head 'cp -r broken other'
    succeeds --resume other --hosts n2,n3 output=elsewhere.txt
    holds '.runs[0].warnings | tostring | contains("bits may differ")'
    vc heal
    succeeds --resume broken --hosts n1,n2,n3
    holds '.runs[0] | .resumed_from_step >= 10 and (.warnings | tostring | contains("bits") | not)'
    succeeds "${job[@]}" --hosts n1,n2,n3 output=unbroken.txt
    on head 'cmp resumed.txt unbroken.txt'
}

@test "snapshots that outrun the link hold the run back, and do not delay its end" {
    local job=(jobs/nbody.yaml device=cpu ranks=1 bodies=2000 precision=single snapshot_every=1)
    is_whole() { [[ $(on head "grep -vc '^#' out/runs/$1/$(value "$2")") == 2000 ]]; }
    vc rate 10mbit
    start "${job[@]}" steps=100000 timeout=3s,1h --hosts n1 --out out
    within 30 complains 'the timeout of 3 s passed'
    within 60 on head 'test -e out/runs/002/snapshot-000003.txt'
    (($(on n1 'du -sk .cache/clusterrun/n1/clusterrun-*/ | cut -f1') < 1500)) # of 300 kB each
    signal_launcher TERM
    PATIENCE=6 finish
    exited 143
    saved out
    holds '.runs[1] | .status == "interrupted" and .reason == "stopped by signal 15"'
    is_whole 002 '.runs[1].checkpoint'
    [[ -z $(on head 'find out -name "*.part"') ]]
    within 30 no_process_is_left

    succeeds "${job[@]}" steps=12 repeat=1 warmup=0 --hosts n1 --out all
    holds '.runs[0] | .verified and (.notes | tostring | contains("held back"))
        and .checkpoint == "snapshot-000012.txt" and .seconds.median < .phases.total / 3'
    [[ $(on head 'ls all/snapshot-* | wc -l') == 12 ]]
}

@test "a fault that is reported behind a snapshot is not blamed on another node" {
    is_arriving() { on head 'find out -name ".snapshot*" -size +300k | grep .'; }
    vc rate 10mbit
    start jobs/nbody.yaml device=cpu ranks_per_node=1 bodies=30000 precision=single \
        snapshot_every=1 steps=1000 --hosts n1,n2 --out out
    within 60 is_arriving
    vc root n1 kill -KILL "$(ranks_on n1)"
    PATIENCE=15 finish
    exited 3
    complains 'rank 0 on n1: it died'
    [[ -z $(on head 'find out -name "*.part"') ]]
}
