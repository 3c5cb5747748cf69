#!/usr/bin/env bats
# Sweeps that are large, lose their launcher, or have their files changed under them.
# shellcheck disable=SC2154,SC2016 # `start` sets $launcher; the programs expand their own variables
load helpers

# gated COUNT LINE...: project/job.yaml, whose Nth run waits for as long as the file hold-N is there.
gated() {
    mkdir -p project
    printf '#!/bin/sh\n%s\n' "touch $WORK/began-\$1; while test -e $WORK/hold-\$1; do sleep 0.05; done" \
        >project/program
    chmod +x project/program
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'command: [./program, "{n}"]' \
        "vars: {n: [$(seq -s, "$1")]}" "${@:2}" >project/job.yaml
}

# start_until N ARGUMENT...: starts the job, which then waits in its Nth run.
start_until() {
    touch "hold-$1"
    start project/job.yaml "${@:2}"
    within 60 test -e "began-$1"
}

kill_launcher() {
    kill -KILL "$launcher"
    wait "$launcher" || true
}

@test "the bytes written for each run do not grow with the sweep" {
    written() { awk '/^wchar/ { print $2 }' "/proc/$launcher/io"; }
    for count in 40 1000; do
        gated $count
        touch hold-4
        start_until 1 --out out-$count
        before=$(written)
        rm hold-1
        within 60 test -e began-4
        bytes[count]=$(($(written) - before))
        kill_launcher
        rm began-*
    done
    ((bytes[1000] < 2 * bytes[40]))
}

@test "a kill loses no finished run of a large sweep, and the result reads as interrupted" {
    gated 40
    start_until 3 --out out
    "$CLUSTERRUN" report out --json >live.json
    holds '.status == "running" and [.runs[:2][].status] == ["ok", "ok"]' live.json
    kill_launcher
    printf '{"index":3,"run":{"sta' >>out/result.journal
    cp -r out killed
    touch out/.result.json.1.part out/logs/.001.log.77.part out/.notes.part
    succeeds report out
    for file in "$WORK/.out" out/result.json; do
        holds '.status == "interrupted" and (.runs[2].reason | test("launcher has gone"))
            and [.runs[:4][].status] == ["ok", "ok", "interrupted", "queued"]' "$file"
    done
    [[ $(find out -name '*.part' -o -name '*.journal') == out/.notes.part ]]

    # A journal says nothing about a result.json that someone else has written since.
    cp -r killed rewritten
    jq '.runs[0].status = "failed"' killed/result.json >rewritten/result.json
    succeeds report rewritten
    holds '.runs[0].status == "failed" and .runs[1].status != "ok"'

    rm began-* hold-3
    start_until 4 --resume killed
    kill -TERM "$launcher" && finish
    holds '[.runs[:4][].status] == ["ok", "ok", "ok", "interrupted"]' killed/result.json
    [[ $(echo began-*) == 'began-3 began-4' && ! -e killed/result.journal ]]
}

@test "only a launcher that is known to be dead is taken for dead, and readers do not block --resume" {
    gated 2
    start_until 2 --out out
    holds '.runs[0].status == "ok"' out/result.json
    "$CLUSTERRUN" --resume out 2>&1 | grep -q 'in use by a job that is still running'
    kill_launcher
    cp out/result.json copy.json
    succeeds report copy.json
    holds '[.status, .runs[].status] == ["interrupted", "ok", "interrupted"]'
    cmp copy.json out/result.json
    jq '.launcher = "another-machine"' copy.json >out/result.json
    succeeds report out
    holds '.status == "running"'
    jq 'del(.launcher)' copy.json >out/result.json # as release 0.1.0 wrote it
    succeeds report out
    holds '.status == "interrupted"'
    rm hold-2
    flock --shared out sh -c 'touch reading; sleep 1' 3>&- &
    within 10 test -e reading
    succeeds --resume out
}

@test "a changed program or input stops the sweep, which goes on once that is put back" {
    for file in program input; do
        rm -rf out began-*
        gated 3 'files: [input]'
        echo 1 >project/input
        start_until 2 --out out --json
        cp -p project/$file kept
        sed -i '$a #' project/$file
        rm hold-2 && finish
        exited 3
        complains "project/$file has changed since the job began"
        holds "[.runs[].status] == [\"ok\", \"ok\", \"queued\"] and (.runs[1].warnings | any(test(\"$file changed\")))"
        cp kept project/$file
        succeeds --resume out
    done
}

@test "touching changes nothing, and a job that writes its own inputs goes on with warnings" {
    for files in . notes; do
        gated 3 "files: [$files]"
        echo "touch \$0; echo x >>$WORK/project/notes" >>project/program
        touch project/notes
        succeeds project/job.yaml
        holds '.runs[1:] | all(.warnings | any(test("notes has changed")))'
        holds '.runs | tostring | test("program (has )?changed") | not'
    done
}

@test "a named file that the first run writes does not block --resume" {
    gated 2 'files: [notes]'
    echo "echo x >>$WORK/project/notes" >>project/program
    touch project/notes
    start_until 2 --out out
    kill_launcher
    rm hold-2
    succeeds --resume out
}

@test "a new clusterrun is noticed in the middle of a sweep" {
    cp "$CLUSTERRUN" clusterrun
    gated 3
    touch hold-2
    CLUSTERRUN=$WORK/clusterrun start_until 1 --out out --json
    cp clusterrun new && mv new clusterrun && rm hold-1
    within 60 test -e began-2
    cp clusterrun new && echo >>new && mv new clusterrun && rm hold-2
    finish
    exited 3
    complains '/clusterrun has changed since the job began'
    holds '[.runs[].status] == ["ok", "ok", "queued"]'
}

@test "the job file may be edited before --resume, though it is among the files" {
    gated 1 'files: [.]' 'timeout: 1ms'
    capture "$CLUSTERRUN" project/job.yaml --out out
    exited 3
    cp -r out released
    jq '.inputs["run 1, files: job.yaml"] = "0123456789abcdef-1"' out/result.json >released/result.json
    sed -i s/1ms/5m/ project/job.yaml
    succeeds --resume out timeout=5m
    succeeds project/job.yaml --resume released
}
