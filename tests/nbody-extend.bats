#!/usr/bin/env bats
# --resume with more steps.
load helpers
load nbody

SMALL=("${SPHERE[@]}" bodies=300 device=cpu ranks=2)

# ends_as_unbroken FOLDER STEPS OUTPUT KEY=VALUE...
ends_as_unbroken() {
    succeeds "${SPHERE[@]}" bodies=300 steps="$2" output=unbroken.txt "${@:4}"
    cmp "$3" unbroken.txt
    [[ $(value '.runs[0].answer') == "$(value '.runs[0].answer' "$1/result.json")" ]]
}

# is_refused 'TEXT' KEY=VALUE...: and leaves the folder "out" as it was.
is_refused() {
    local before
    before=$(find out -type f -exec cksum {} + | sort)
    refuses "$1" --resume out "${@:2}"
    [[ $(find out -type f -exec cksum {} + | sort) == "$before" ]]
}

extending_twice_gives_the_same_bits() {
    succeeds "${SPHERE[@]}" bodies=300 steps=25 snapshot_every=10 output=end.txt --out out "$@"
    cp -r out first && cp end.txt first
    succeeds --resume out steps=40
    holds '.runs[0] | .resumed_from_step == 20 and (.work | round) == 300 * 300 * 20'
    succeeds --resume out steps=77
    holds '.runs[0] | .resumed_from_step == 40 and .verified and (.warnings | tostring | contains("bits") | not)'
    ends_as_unbroken out 77 end.txt "$@"
}

@test "a finished run is extended to the bits of an unbroken one, and nothing is lost" {
    extending_twice_gives_the_same_bits device=cpu ranks=2
    for file in first/snapshot-*; do cmp "$file" "out/${file#*/}"; done
    cmp first/end.txt out/earlier/1/end.txt
    cmp first/job.yaml out/earlier/1/job.yaml
    [[ $(jq -S . first/result.json) == "$(jq -S . out/earlier/1/result.json)" ]]
    succeeds report out/earlier/2
    holds '.status == "ok" and .runs[0].settings.steps == 40'
}

@test "GPU: so is one on a GPU" {
    needs_gpu
    extending_twice_gives_the_same_bits device=gpu ranks=1
}

@test "job.yaml is that of the extended run" {
    succeeds "${SMALL[@]}" steps=4 snapshot_every=2 --out out
    succeeds --resume out steps=6
    local extended
    extended=$(value '.runs[0]')
    succeeds --resume out
    [[ $(value '.runs[0]') == "$extended" && ! -e out/earlier/2 ]]
    succeeds out/job.yaml
    holds ".runs[0].answer == $extended.answer"
}

@test "a run that was killed is extended too" {
    break_a_run device=cpu ranks=2
    # shellcheck disable=SC2154 # break_a_run sets $steps
    succeeds --resume broken steps=$((steps + 7))
    holds '.runs[0].resumed_from_step >= 20'
    ends_as_unbroken broken $((steps + 7)) resumed.txt device=cpu ranks=2
}

@test "in a sweep, the runs that already have so many steps are kept" {
    succeeds "${SMALL[@]}" steps=4,8 snapshot_every=2 output=end.txt --out out
    local kept
    kept=$(value '.runs[0].seconds')
    succeeds --resume out steps=4,12
    holds "[.runs[].resumed_from_step] == [null, 8] and .runs[0].seconds == $kept"
    [[ $(rows out/runs/002/end.txt) == "$(rows out/runs/002/snapshot-000012.txt)" ]]
    [[ $(rows out/earlier/1/runs/002/end.txt) == "$(rows out/runs/002/snapshot-000008.txt)" ]]
}

@test "fewer steps, another change and a lost snapshot are refused" {
    succeeds "${SMALL[@]}" steps=4 snapshot_every=2 --out out
    is_refused 'steps is 3, but was 4; a run can only be extended' steps=3
    is_refused 'dt is not what it was' steps=8 dt=0.1
    rm out/snapshot-000004.txt
    is_refused 'snapshot-000004.txt, cannot be read' steps=8
}

@test "a run without snapshots, or with a wrong answer, is not extended" {
    succeeds "${SMALL[@]}" steps=4 --out out
    is_refused 'left no snapshot from which to go on to more steps; start a new job, with snapshot_every set' steps=8
    rm -r out
    capture "$CLUSTERRUN" "${SMALL[@]}" steps=4 snapshot_every=2 max_energy_drift=0 --out out
    exited 1
    is_refused 'it failed its check' steps=8
}
