#!/usr/bin/env bats
# Submitted jobs that are cut short.
# shellcheck disable=SC2016,SC2154
load slurm

# A sweep whose first run is over at once, and whose second takes hours.
LONG=(jobs/pi.yaml device=cpu nodes=2 ranks=2 'terms=1e6,1e14')

second_run_computes() {
    computes_on n2 && on n1 'grep -rq "1/2" .cache/clusterrun/*/.jobs/*/logs '"$SHARED"
}

was_interrupted() {
    holds '.status == "interrupted" and [.runs[].status] == ["ok", "interrupted"]' "$@"
}

@test "scancel leaves an interrupted result, before the start too" {
    submits "${LONG[@]}" --out "$SHARED/out"
    within 60 second_run_computes
    on head "scancel $id"
    within 30 queue_is_empty
    was_interrupted "$SHARED/out/result.json"
    within 30 no_process_is_left

    submits jobs/pi.yaml terms=1e6 nodes=1 slurm.options=--hold
    on head "scancel $id"
    capture "$CLUSTERRUN" fetch "$folder" --json
    exited 143
    holds '.status == "interrupted" and (.error | test("cancelled before it began"))'
    no_copy_is_left
    succeeds submit --resume "$folder" slurm.options= --wait
    holds '.status == "ok" and .error == null'
}

@test "the time limit leaves an interrupted result, which fetch brings home" {
    submits "${LONG[@]}" slurm.time=10m
    within 60 second_run_computes
    succeeds fetch "$folder"
    holds '.status == "running" and .runs[0].status == "ok"'
    complains '1 of 2 runs are done'
    root_on head "scontrol update JobId=$id TimeLimit=0"
    capture "$CLUSTERRUN" fetch --wait --json "$folder"
    exited 143
    was_interrupted
    complains 'time limit'
    within 30 no_process_is_left
}

@test "Ctrl-C cancels a job that is waited for, and --resume submits the rest" {
    start submit --wait --json "${LONG[@]}" --out out
    within 60 second_run_computes
    within 30 complains '[1/2]'
    signal_launcher INT
    PATIENCE=6 finish
    exited 130
    # On a busy machine, Slurm may take longer to end the job than a signal allows.
    if grep -qF "is cancelled; 'clusterrun fetch --wait out'" "$WORK/.err"; then
        capture "$CLUSTERRUN" fetch --wait --json out
    fi
    was_interrupted
    queue_is_empty
    local samples
    samples=$(value '.runs[0].seconds.samples')

    capture "$CLUSTERRUN" --resume out timeout=1s --json
    exited 3
    complains 'Submitted batch job'
    holds "[.runs[].status] == [\"ok\", \"failed\"] and .runs[0].seconds.samples == $samples"
    no_copy_is_left
}

@test "a signal does not wait for a Slurm that is silent, and says how to cancel" {
    start submit --wait jobs/pi.yaml nodes=1 slurm.options=--hold --out "$SHARED/out"
    within 60 complains 'is queued'
    root_on head 'kill -STOP $(pgrep -x slurmctld)'
    signal_launcher TERM
    PATIENCE=6 finish
    exited 143
    complains "may go on; 'scancel "
}

@test "a lost terminal leaves the job, and after a requeue the last attempt counts" {
    start submit --wait "${LONG[@]}" --out out
    within 60 second_run_computes
    signal_launcher HUP
    finish
    exited 129
    complains 'clusterrun fetch out'
    running=$(on head 'squeue -h -t running -o %i')

    root_on head "scontrol update NodeName=n1 State=DRAIN Reason=test; scontrol requeue $running"
    within 30 no_process_is_left
    within 30 root_on head 'squeue -h -t pending | grep .'
    sleep 2 # n2 would refuse the job within the second in which it revoked its credential
    root_on head "scontrol update JobId=$running StartTime=now"
    within 90 on n2 'grep -rq "1/2" .cache/clusterrun/*/.jobs/*/logs'
    within 30 computes_on n3
    root_on n2 'kill -KILL $(pgrep -U tester -f "^submission/clusterrun _batch")'
    capture "$CLUSTERRUN" fetch --wait --json out
    exited 3
    holds '.status == "failed" and .runs[0].status == "ok" and .runs[0].ranks[0].host == "n2"'
    complains 'cut short on n2'
    holds ".warnings | any(contains(\"requeued/$running-n1\"))"
    succeeds report "out/requeued/$running-n1"
    was_interrupted
    holds '.runs[0].ranks[0].host == "n1"'
    within 30 no_process_is_left
}

@test "nbody goes on after the time limit, to the bits of an unbroken run" {
    local job=(jobs/nbody.yaml device=cpu ranks=2 nodes=2 bodies=600 precision=single steps=2000)
    stall_mpi n2
    submits "${job[@]}" snapshot_every=10 output=resumed.txt slurm.time=10m --out out
    within 60 on n1 'grep -q "checkpoint.: *.snapshot" .cache/clusterrun/*/.jobs/*/result.json'
    root_on head "scontrol update JobId=$id TimeLimit=0"
    capture "$CLUSTERRUN" fetch --wait --json out
    exited 143
    complains 'time limit'
    holds '.runs[0] | .status == "interrupted" and .checkpoint != null'
    on head 'test ! -e resumed.txt'
    release_mpi n2

    succeeds --resume out
    complains 'Submitted batch job'
    holds '.runs[0] | .verified and .resumed_from_step >= 10 and (.warnings | tostring | contains("bits") | not)'
    succeeds "${job[@]}" --hosts n1,n2 output=unbroken.txt
    on head 'cmp resumed.txt unbroken.txt'

    succeeds submit --resume out steps=2015 --wait
    holds '.runs[0] | .verified and .resumed_from_step == 2000'
    on head 'grep -q 2015 out/job.yaml && grep -q 2000 out/earlier/1/job.yaml'
    on head 'cmp out/earlier/1/resumed.txt unbroken.txt'
    succeeds report out/earlier/1
    holds '.status == "ok" and .runs[0].settings.steps == 2000'
    succeeds "${job[@]/steps=2000/steps=2015}" --hosts n1,n2 output=unbroken.txt
    on head 'cmp resumed.txt unbroken.txt'
}
