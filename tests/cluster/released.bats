#!/usr/bin/env bats
# What release 0.1.0 left on a cluster keeps working: see ../released/README.md.
# shellcheck disable=SC2016,SC2154
load slurm
load ../released/released

setup() {
    cluster_setup 3
    lay_out_cluster "$WORK/home"
    STORED=$RELEASED/slurm
    COPY=.jobs/$(value .token "$STORED/head/submission/record.json")
}

# invokes CODE SETTING 'ARGUMENTS'
invokes() {
    on_head ./invoke "$2" "$3"
    exited "$1" || { echo "from: $3" >&2 && false; }
}

# prints_again cluster|slurm
prints_again() {
    while read -r name code setting arguments; do
        invokes "$code" "$setting" "$arguments"
        keeps_printed "$name"
    done < <(lines printed "$1")
}

# give HOST FOLDER THERE: with this program in the place of the release's, which is not stored.
give() {
    on "$1" "rm -rf $3; mkdir -p $3"
    tar -C "$2" -c . | vc exec "$1" tar -C "$3" -x
    vc exec "$1" sh -c "cat >$3/submission/clusterrun; chmod +x $3/submission/clusterrun" <"$PROGRAM"
}

# as_submitted queued|finished: the head's folder, and the nodes' copies.
as_submitted() {
    give head "$STORED/head" results/fetched
    give n1 "$STORED/$1" ".cache/clusterrun/n1/$COPY"
    for host in n2 n3; do give $host "$STORED/queued" ".cache/clusterrun/$host/$COPY"; done
}

files_came_home() {
    on head 'cat results/fetched/runs/002/values.npy' | cmp - "$RELEASED/results/fetched/runs/002/values.npy"
    [[ $(on head 'cat results/fetched/runs/004/given.txt') == 'given 10 2' ]]
    no_copy_is_left
}

@test "the release's cluster files give the same fields and answers, and its snapshot goes on" {
    while read -r name code setting arguments; do
        invokes "$code" "$setting" "$arguments --json"
        keeps fresh "$RELEASED/results/$name/result.json" "$WORK/.out"
    done < <(lines results cluster)
    prints_again cluster

    on head 'rm own/end.txt'
    succeeds --resume results/snapshot --cluster own/hostfile
    holds '.runs[0] | .verified and .resumed_from_step == 2000 and [.ranks[].host] == ["n1", "n2"]'
    on head 'cat own/end.txt' >end.txt
    keeps bodies "$RELEASED/results/unbroken/end.txt" end.txt
}

@test "a job that the release queued runs from its batch script, and is fetched" {
    local id
    id=$(value .job "$STORED/head/submission/record.json")
    vc slurm "FirstJobId=$id" >/dev/null
    as_submitted queued
    [[ $(on head 'sbatch --parsable results/fetched/submission/job.sbatch') == "$id" ]]
    succeeds fetch results/fetched
    keeps stored "$RELEASED/printed/submit.json" "$WORK/.out"
    refuses 'still queued' submit --resume results/fetched

    on head "scontrol release $id"
    succeeds fetch --wait results/fetched
    keeps fresh "$RELEASED/results/fetched/result.json" "$WORK/.out"
    files_came_home
}

@test "a job that the release ran is fetched after Slurm has forgotten it" {
    vc slurm >/dev/null
    as_submitted finished
    succeeds fetch results/fetched
    keeps stored "$RELEASED/results/fetched/result.json" "$WORK/.out"
    files_came_home
    on head 'cat results/fetched/results.csv' >results.csv
    keeps csv "$RELEASED/results/fetched/results.csv" results.csv
}

@test "submit asks for the same, has the same fields, and goes on with the release's sweep" {
    vc slurm >/dev/null
    prints_again slurm
    invokes 0 slurm 'submit own/queued.yaml slurm.options=--hold --out again --json'
    sed -i 's|/again"|/results/fetched"|' "$WORK/.out"
    keeps_printed submit.json

    succeeds submit --resume results/interrupted --wait
    keeps resumed "$RELEASED/results/interrupted/result.json" "$WORK/.out"
    holds '.status == "ok" and .runs[2].answer.number == 32 and .runs[4].answer.largest == 5'
}
