#!/usr/bin/env bats
load helpers
load made-results

PAIR='[1, 2 | run({ranks: .}; 2 / . | steady)]'

# gives CODE [OPTION...]: for old.json and new.json.
gives() {
    capture "$CLUSTERRUN" compare old.json new.json --json "${@:2}"
    exited "$1"
}

@test "a format-1 result can be compared" {
    capture "$CLUSTERRUN" compare "$FIXTURE" "$FIXTURE"
    exited 0
    prints 'within noise'
    prints 'OLD and NEW are the same result'
}

@test "two real results pair up, whatever their names, order and repeats" {
    job=("$JOBS/pi.yaml" device=cpu terms=1e6 oversubscribe=true)
    succeeds "${job[@]}" ranks=1,2 repeat=3 --out old
    succeeds "${job[@]}" ranks_per_node=2,1 repeat=4 name=other --out new
    succeeds compare old new/result.json --threshold 1e9
    holds '[.runs[] | .old.run, .new.run] == [1, 2, 2, 1] and ([.runs[] | .low <= .ratio and .ratio <= .high] | all)'
}

@test "a slowdown must pass both the noise and the threshold" {
    made old.json "$PAIR"
    made new.json '[run({ranks: 1}; 1 | steady), run({ranks: 2}; 1.1 | steady)]'
    gives 1
    near '[.runs[].ratio]' '[0.5, 1.1]'
    holds '[.runs[].verdict] == ["faster", "slower"] and .status == "worse"'
    gives 0 --threshold 15%
    holds '.runs[1].verdict == "within the threshold"'
    gives 1 --threshold 9
    made new.json '[run({ranks: 1}; 2 | steady), run({ranks: 2}; [0.7, 0.8, 1.1, 1.5, 1.6])]'
    gives 0
    holds '.runs[1].verdict == "within noise"'
    complains 'their noise is larger still'
    made old.json '[run({}; [1, 1.01, 1.02])]'
    made new.json '[run({}; [2, 2.1, 3.2])]'
    gives 2
}

@test "one disturbed repeat hides no slowdown" {
    made old.json '[run({}; [1, 1.01, 9, 0.99, 1])]'
    made new.json '[run({}; 1.2 | steady)]'
    gives 1
}

@test "a run that passed and is now wrong, failed or missing is exit 1" {
    made old.json "$PAIR"
    for case in wrong:wrong failed:failed queued:missing skipped:missing; do
        made new.json "$PAIR" ".runs[1].status = \"${case%:*}\""
        gives 1
        holds ".runs[1].verdict == \"${case#*:}\""
    done
    made new.json '[run({}; [2])]'
    gives 1
    holds '[.runs[].verdict] == ["too few repeats", "missing"]'
    made old.json '[run({}; 2 | steady)]'
    made new.json "$PAIR"
    gives 0
    holds '.runs[1].verdict == "only in NEW"'
}

@test "with no pairs or too few repeats it cannot tell" {
    made old.json "$PAIR"
    for runs in '[run({terms: 5}; 1 | steady)]' '[]' '[run({}; 2 | steady), run({ranks: 2}; [1, 1])]' \
        '[run({}; 2 | steady), run({ranks: 2}; 1 | steady) | .seconds.samples = []]'; do
        made new.json "$runs"
        gives 2
        complains 'Cannot tell'
    done
    made old.json "$PAIR" '.runs[].status = "failed"'
    made new.json "$PAIR"
    gives 2
}

@test "a resumed run that did half the work in half the time is no faster" {
    made old.json '[run({}; 2 | steady)]'
    made new.json '[run({}; 1.5 | steady) | .work /= 2]'
    gives 1
    near '[.runs[].ratio]' '[1.5]'
}

@test "what differed between the machines is listed, and parts no pair" {
    shared='[run({device: "gpu", ranks: 2}; 1 | steady) + {sharing_is_auto: true}]'
    made old.json "$shared" '.nodes[0].board = {power_mode: "MAXN"} | .runs[0].settings.sharing = "mps"
        | del(.runs[0].settings.scaling)'
    made new.json "$shared" '.nodes[0] += {host: "n2", board: {power_mode: "5W"}, memory_available: 1}
        | .nodes[0].versions.mpi = "5.0.7" | .runs[0].settings.sharing = "timeslice"'
    gives 0
    holds '.differences == ["n2 takes the place of n1", "n2: power mode was MAXN, and is 5W",
        "n2: mpi version was 4.1.4, and is 5.0.7", "sharing was mps, and is timeslice",
        "scaling was not recorded, and is strong"]'
    complains 'differs: n2: power mode'
}

@test "programs of one name pair up by their folders, also after a move" {
    made old.json '[run({command: ["/old/fast/heat"]}; 1 | steady), run({command: ["/old/slow/heat"]}; 2 | steady)]'
    made new.json '[run({command: ["/new/slow/heat"]}; 2 | steady), run({command: ["/new/fast/heat"]}; 1 | steady)]'
    gives 0
    holds '[.runs[].new.run] == [2, 1] and .runs[0].label != .runs[1].label'
}

@test "a newer release's fields part no pair, but its word for a setting does" {
    made old.json "$PAIR"
    made new.json "$PAIR" "$NEWER | .runs[].settings.bind = \"cores\""
    gives 0
    holds '[.runs[].verdict] == ["within noise", "within noise"] and .differences == ["later was not recorded, and is 3"]'
    made new.json "$PAIR" "$NEWER"
    gives 2
    made old.json "$PAIR" "$NEWER"
    gives 0
    holds '[.runs[] | .new.run, .settings.bind] == [1, "sockets", 2, "sockets"]'
}

@test "bad usage is refused" {
    refuses 'two results' compare "$FIXTURE"
    for threshold in '' % fast -5 nan; do
        refuses 'a percentage such as 5%' compare "$FIXTURE" "$FIXTURE" "--threshold=$threshold"
    done
    refuses 'could mean 0.05% or 5%' compare "$FIXTURE" "$FIXTURE" --threshold 0.05
}

# older FOLDER FILTER: makes a result one from before pi had a method, and then changes it.
older() {
    jq "del(.runs[].settings.method) | $2" "$1/result.json" >older.json
    mv older.json "$1/result.json"
}

@test "a run from before a key that changed its speed is paired, but its time is not judged" {
    job=("$JOBS/pi.yaml" device=cpu terms=1e6 ranks=1 repeat=3)
    succeeds "${job[@]}" --out old
    older old '.runs[].seconds |= {median: 1e-9, min: 1e-9, max: 1e-9, samples: [1e-9, 1e-9, 1e-9]}'
    succeeds "${job[@]}" method=plain,merged --out new
    succeeds compare old new
    holds '[.runs[] | .new.run, .verdict] == [2, "not comparable", 1, "only in NEW"]'
    holds '.status == "ok" and .runs[0].ratio == null and (.warnings[0] | test("not comparable"))'
    succeeds compare old old
    holds '.runs[0].verdict == "within noise"'
    cp old/result.json old.json
    jq '.runs[1].status = "wrong"' new/result.json >new.json
    gives 1
}

@test "a sweep from before such a key is resumed, with the old times kept out of the study" {
    job=("$JOBS/pi.yaml" device=cpu terms=1e6 "ranks=1,2,3" oversubscribe=true)
    succeeds "${job[@]}" --out old
    older old '.runs[1, 2].status = "queued"'
    capture "$CLUSTERRUN" "${job[@]}" method=plain --resume old
    exited 2
    complains 'method is not what it was'
    succeeds "${job[@]}" --resume old
    holds '[.runs[].study.baseline] == [null, 2, 2] and (.runs[0].warnings | any(test("not comparable")))'
}
