#!/usr/bin/env bats
# A sweep that is broken off at seeded moments, and resumed, ends with the files of an unbroken one.
# For a longer search: SEED=7 FAULTS=100 scripts/test tests/cluster/interruptions.bats
# shellcheck disable=SC2016
load helpers

setup() { cluster_setup 2; }

HOSTS=(--hosts 'n1,head,n2')
: "${SEED:=1}" "${FAULTS:=14}"

# sweep LINE...: each step adds to `state`, so a step that is lost or done twice shows in it.
sweep() {
    put steps.sh <<'END'
mine=rank-$OMPI_COMM_WORLD_RANK
mkdir -p "$mine/empty" && touch state
for step in 1 2 3; do
    grep -q "step $step" state && continue
    seq "$1" 100000 >"$mine/part-$step"
    { cat state; echo "run $1 step $step on $(hostname) with $(cat input)"; } >next && mv next state
    sleep 0.1
done
ln -sfn part-1 "$mine/link" && chmod 750 "$mine/part-2"
END
    echo original | put input
    printf '%s\n' 'workload: command' 'device: cpu' 'nodes: all' 'ranks_per_node: 1' 'files: [steps.sh, input]' \
        'command: [sh, steps.sh, "{run}"]' "vars: {run: [$(seq -s, $((FAULTS / 3 + 2)))]}" "$@" | put job.yaml
}

# listing FOLDER: every name in that result, and the modes and content of the runs' files.
listing() {
    on head "cd $1; { find . ! -path './logs/*' ! -path './plots*' ! -path './attempts*'
        find runs -printf '%p %m %l\n'; find runs -type f -exec cksum {} +; } | LC_ALL=C sort"
}

# kill_on HOST SIGNAL PATTERN: any of tester's processes there that match.
kill_on() {
    # shellcheck disable=SC2046
    vc root "$1" kill "-$2" $(vc root "$1" pgrep -U tester -f "$3") 2>/dev/null || true
}

LAUNCHER='^clusterrun (job.yaml|--resume)'

strike() {
    local node=n$((RANDOM % 2 + 1))
    case $1 in
    KILL | TERM | HUP) kill_on head "$1" "$LAUNCHER" ;;
    agent) kill_on "$node" KILL '^[^ ]*clusterrun _agent' ;;
    node) kill_on "$node" KILL . ;;
    head) kill_on head KILL . ;;
    cut) vc cut "$node" && kill_on head TERM "$LAUNCHER" ;;
    esac
    # The promise is 5 s. The rest is for a busy test machine.
    if [[ $1 == agent || $1 == node ]]; then finish; else PATIENCE=10 finish; fi
    [[ $1 != cut ]] || vc heal
}

has_result() {
    on head 'test -e out/result.json'
}

start_or_resume() {
    if has_result; then
        start --resume out "${HOSTS[@]}"
    else
        on head 'rm -rf out' && start job.yaml --out out "${HOSTS[@]}"
    fi
}

all_folders_are_named() {
    local host folder
    for host in n1 n2; do
        for folder in $(on $host 'find .cache -name "rank-*" 2>/dev/null | cut -d/ -f4 | sed s/.part$//'); do
            on head "grep -q '$folder\"' out/result.json" || die "the result does not name $folder on $host"
        done
    done
}

nodes_are_clean() {
    local host
    for host in head n1 n2; do
        [[ -z $(on $host 'find .cache/clusterrun /tmp /dev/shm -mindepth 1 -user tester \
            \( -name "clusterrun-*" -o -name "*.part" \) 2>/dev/null; true' | tee /dev/stderr) ]] || return
    done
}

survives_faults() {
    local faults=(KILL TERM agent node KILL head HUP cut) began=$(($(date +%s%N) / 1000000)) i
    succeeds job.yaml --out unbroken "${HOSTS[@]}"
    # Moments reach a little past the end of the first run that a launcher does.
    local span=$((($(date +%s%N) / 1000000 - began) * 2 / $(value '.runs | length')))
    RANDOM=$SEED
    for ((i = 0; i < FAULTS; i++)); do
        local fault=${faults[i % ${#faults[@]}]} moment=$((RANDOM * span / 32768))
        echo "$fault after $moment ms"
        start_or_resume
        sleep "$((moment / 1000)).$(printf %03d $((moment % 1000)))"
        strike "$fault"
        cat "$WORK/.err"
        within 40 no_process_is_left
        all_folders_are_named
    done
    start_or_resume && finish
    exited 0
    diff <(listing unbroken) <(listing out)
    saved out
    holds '[.runs[] | .files_left] | unique == [null]'
    within 30 nodes_are_clean
}

@test "a sweep loses no file and leaves none behind, whatever breaks it off and when" {
    sweep
    survives_faults
    # Only a file that no finished attempt has may be kept from an earlier one.
    [[ -z $(on head 'test ! -e out/attempts || find out/attempts ! -type d ! -name next' | tee /dev/stderr) ]]
}

@test "the same when programs go on from their own checkpoints" {
    sweep 'restart: true'
    SEED=$((SEED + 1000)) survives_faults
    on head 'test ! -e out/attempts'
}
