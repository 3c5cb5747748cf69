#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
load helpers

# job LINE...: job.yaml, for one CPU rank unless overridden.
job() {
    printf '%s\n' 'workload: command' 'device: cpu' 'ranks: 1' 'oversubscribe: true' "$@" >job.yaml
}

# script 'SHELL COMMANDS' LINE...: the same, running those commands as ./program.
script() {
    printf '#!/bin/sh\n%s\n' "$1" >program
    chmod +x program
    job 'command: [./program]' "${@:2}"
}

# fails CODE 'TEXT' ARGUMENT...
fails() {
    capture "$CLUSTERRUN" "${@:3}" --json
    exited "$1" && complains "$2"
}

# logged 'LINE' [RUN]
logged() {
    grep -aqxF -- "$1" "results/job-latest/logs/${2:-001}-output.log" ||
        die "the log lacks: $1" "$(head -c 2000 "results/job-latest/logs/${2:-001}-output.log")"
}

heat_job() {
    mpi_compile -o heat "$ROOT/tests/programs/heat.c"
    job "$@" "metrics: {seconds: 'TIME *: *([0-9.]+)', residual: 'residual = (\\S+)'}" 'expect: converged'
}

is_sleeping() {
    [[ -s pid ]] && ! is_gone "$(cat pid)"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

@test "an MPI program is swept over a var and ranks, and its own time is used" {
    heat_job 'command: [./heat, "{size}"]' 'vars: {size: [6, 12]}'
    succeeds job.yaml ranks=1,3
    holds '[.runs[] | [.settings.ranks, .settings.vars.size, .seconds.median, .answer.residual, .verified]]
        == [[1, "6", 6, 1, true], [1, "12", 12, 1, true], [3, "6", 2, 6, true], [3, "12", 4, 6, true]]'
    holds '[.runs[] | .rate == null and .wall_samples[0] > 0] | all'
    logged 'TIME  : 4' 004
    nothing_is_left
}

@test "every repeat is a fresh start in a fresh folder, and warm-ups are not counted" {
    heat_job 'command: [./heat, 4]'
    succeeds job.yaml ranks=2 repeat=2
    holds '.runs[0].seconds.samples == [2, 2]'
    script 'echo x >>"$COUNT"; echo x >>own; echo "took $(wc -l <"$COUNT")"' \
        "env: {COUNT: $WORK/count}" "metrics: {seconds: 'took (\\d+)'}"
    succeeds job.yaml warmup=1 repeat=2
    holds '.runs[0] | .seconds.samples == [2, 3] and .answer.seconds == 3'
    [[ $(cat results/job-latest/runs/001/own) == x ]]
}

@test "with no expect nothing is verified, and the time is the slowest rank's" {
    script 'sleep "0.$((OMPI_COMM_WORLD_RANK * 3))"'
    capture "$CLUSTERRUN" job.yaml ranks=2
    exited 0
    holds '.runs[0] | .status == "ok" and .verified == null and .answer == {} and .seconds.median >= 0.3' \
        results/job-latest/result.json
    [[ $(cat .out) != *passed* ]]
}

@test "words arrive as written, and vars as typed" {
    job 'vars: {a: 1e3, b: 007, c: "{ranks} $HOME", d: yes}' \
        'command: [printf, "<%s>\n", "$HOME; ls *", "", "{a}/{b}/{c}/{d}", "{{a}} }", "{ranks} {nodes} {threads}", 1.50]'
    succeeds job.yaml threads=2
    [[ $(cat results/job-latest/logs/001-output.log) == '<$HOME; ls *>
<>
<1e3/007/{ranks} $HOME/yes>
<{a} }>
<1 1 2>
<1.50>' ]]
}

@test "vars and env are overridden and swept one by one, also across cases" {
    job 'command: ["./{name}", "{size}"]' 'vars: {size: 1, name: a}' 'env: {A: 1, B: 2}' \
        'cases: [{}, {vars: {name: b}}]'
    install /dev/null a && install /dev/null b
    succeeds plan job.yaml size=2,03 env.B=x
    holds '[.runs[].settings | [(.command[0] | sub(".*/"; "")), .vars.size, .env]]
        == ([["a", "2"], ["a", "03"], ["b", "2"], ["b", "03"]] | map(. + [{A: "1", B: "x"}]))'
    succeeds plan job.yaml vars.name=b vars.size=5
    holds '[.runs[].settings.vars] == [{size: "5", name: "b"}]'
    refuses "unknown key 'sise'" job.yaml sise=3
}

@test "an override sets both a var and a built-in workload's key of that name" {
    printf '%s\n' 'cases: [{workload: pi}, {workload: command, command: [echo, "{terms}"], vars: {terms: 1}}]' >job.yaml
    succeeds plan job.yaml terms=1e3
    holds '.runs[0].settings.terms == 1000 and .runs[1].settings.vars.terms == "1e3"'
}

@test "each rank is bound, sees no GPU on the CPU, and has its environment" {
    needs_cores 2
    script 'echo "$OMPI_COMM_WORLD_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)" \
        "$OMP_NUM_THREADS <${CUDA_VISIBLE_DEVICES-unset}> $MODE ${CLUSTERRUN_AGENT-unset}"' 'env: {MODE: "of {ranks}"}'
    succeeds job.yaml ranks=2 oversubscribe=false
    holds '.runs[0].ranks | .[0].cpus != .[1].cpus'
    logged "0 $(value '.runs[0].ranks[0].cpus') 1 <> of 2 unset"
    logged "1 $(value '.runs[0].ranks[1].cpus') 1 <> of 2 unset"
    succeeds job.yaml threads=2
    logged "0 $(value '.runs[0].ranks[0].cpus') 2 <> of 1 unset"
}

@test "a program is found on the user's PATH, ahead of mpirun's own folder" {
    mkdir venv
    printf '#!/bin/sh\necho "mine, with ${LD_LIBRARY_PATH%%%%:*}"\n' >venv/ls
    chmod +x venv/ls
    job 'command: [ls]'
    PATH=$WORK/venv:$PATH LD_LIBRARY_PATH=$WORK/venv${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} succeeds job.yaml
    logged "mine, with $WORK/venv"
    succeeds job.yaml "env.PATH=$WORK/venv" expect=mine
}

@test "ranks that share a GPU each see only it" {
    needs_gpu
    script 'echo "$OMPI_COMM_WORLD_RANK sees $CUDA_VISIBLE_DEVICES"'
    CUDA_VISIBLE_DEVICES=0 succeeds job.yaml device=gpu ranks_per_gpu=2 sharing=auto,timeslice
    logged '0 sees 0'
    logged '1 sees 0'
    nothing_is_left
}

@test "files are copies under their own names, and only what the program wrote comes back" {
    mkdir -p 'my {job}/data/deep' 'my {job}/empty' && cd 'my {job}'
    echo one >data/deep/a && echo two >notes && echo three >../above
    script 'cat data/deep/a above >empty/joined; echo more >>notes; echo "{}" >result.json' \
        'files: [data/deep/a, notes, empty/, ../above]'
    cd ..
    succeeds 'my {job}/job.yaml' --out first
    succeeds first/job.yaml --out again
    for out in first again; do
        [[ $(cd "$out/runs/001" && find . -mindepth 1 | sort | xargs) == './empty ./empty/joined ./notes ./result.json' ]]
        [[ $(cat "$out/runs/001/empty/joined" "$out/runs/001/notes" | xargs) == 'one three two more' ]]
        holds '.runs[0] | .files == "runs/001" and .log == "logs/001-output.log"' "$out/result.json"
    done
    [[ $(cat 'my {job}/notes') == two ]]
}

@test "an input that is replaced by one of the same size and time comes back" {
    echo one >a && echo two >b && touch -r a b
    script 'mv a b' 'files: [a, b]'
    succeeds job.yaml --out out
    [[ $(cd out/runs/001 && grep -r .) == b:one ]]
}

@test "resuming keeps an interrupted program's files until others replace them" {
    script 'test ! -e checkpoint || exit 7
        case $(cat "$TEST_MARK/mode") in
        wait) echo old >checkpoint; echo only >notes; touch "$TEST_MARK/ready"; exec sleep 1000 ;;
        fail) exit 1 ;;
        pass) echo new >checkpoint ;;
        esac'
    echo wait >mode
    start job.yaml --out out
    within 60 test -e ready
    kill -TERM "$launcher" && finish
    echo fail >mode
    fails 3 'exit code 1' --resume out
    [[ $(cd "out/$(value '.runs[0].earlier_attempts[0].files')" && cat checkpoint notes | xargs) == 'old only' ]]
    echo pass >mode
    succeeds --resume out
    holds '.runs[0].partial != true'
    [[ $(cd out && grep -r . runs attempts | xargs) == 'runs/001/checkpoint:new attempts/001/1/notes:only' ]]
}

@test "a --resume that cannot save leaves the files where the result says" {
    script 'test ! -e checkpoint || exit 0; echo old >checkpoint; exit 1' 'restart: true'
    fails 3 'exit code 1' job.yaml --out out
    mkdir -p out/attempts/001
    mv out/runs/001 out/attempts/001/1 # as far as --resume gets before it saves
    succeeds report out
    [[ $(cat "out/$(value '.runs[0].files')/checkpoint") == old && ! -e out/attempts ]]
    succeeds --resume out
}

@test "a list of inputs cannot have files removed outside the result" {
    script 'echo >file; ln -s "$TEST_MARK" link; exit 1'
    fails 3 'exit code 1' job.yaml --out out
    touch -d @1000 precious
    echo '{"inputs": {"../../../precious": {"modified_at": 1000}, "link/precious": {"modified_at": 1000}}}' \
        >out/runs/001.inputs
    fails 3 'exit code 1' --resume out
    [[ -e precious && ! -e out/runs/001.inputs ]]
}

@test "a folder that holds no result keeps files that are named like temporary ones" {
    job 'command: ["true"]'
    touch .notes.1.part
    fails 2 result.json report .
    echo '{}' >result.json
    fails 2 result.json report .
    [[ -e .notes.1.part ]]
}

@test "with restart, a program goes on from its files, and its time stays out of the study" {
    script 'test "$OMPI_COMM_WORLD_RANK" = 1 || exit 0
        echo step >>state; test "$(wc -l <state)" = 3' 'files: [input]'
    echo original >input
    fails 3 'exit code 1' job.yaml ranks=1,2,3 --out out
    fails 3 'exit code 1' --resume out restart=true
    succeeds --resume out restart=true
    holds '[.runs[] | .partial == true] == [false, true, true] and .runs[1].seconds.median > 0'
    holds '[.runs[1:][] | .speedup, .efficiency] | unique == [null]'
    [[ $(cd out && grep -r . runs/002 | uniq -c | xargs) == '3 runs/002/state:step' && ! -e out/attempts ]]
}

@test "the job's own folder is copied without the results that lie in it" {
    mkdir -p project/results && cd project
    echo mine >results/notes
    script 'find . -type f | sort | xargs' 'files: [.]'
    succeeds job.yaml --out earlier
    for job in job.yaml earlier/job.yaml; do
        succeeds $job
        logged './job.yaml ./program ./results/notes'
        holds '.runs[0].files == null'
    done
}

@test "the saved job still finds a program and files that vars name" {
    mkdir -p here/data && cd here
    echo found >data/a
    script 'cat data/a'
    job 'command: ["{program}"]' 'files: ["{file}"]' 'vars: {program: ./program, file: data/a}' 'expect: found'
    cd ..
    succeeds here/job.yaml --out first
    succeeds first/job.yaml --out again
    succeeds --resume first
}

@test "resuming refuses a changed program or file by name, but not one that was touched or moved" {
    mkdir -p first/data && cd first
    echo 1 >data/a && echo 2 >notes
    script "test \$OMPI_COMM_WORLD_SIZE = 1 || test -e $WORK/mended" 'files: [notes, data]'
    fails 3 'exit code 1' job.yaml ranks=1,2 --out ../out
    cp ../out/result.json ../before
    for file in program notes data/a; do
        cp -p $file ../kept
        echo '#' >>$file && touch -r ../kept $file
        refuses "/$file has changed since the job began" --resume ../out
        cp ../kept $file
    done
    mv data/a ../kept
    refuses 'data/a is gone' --resume ../out
    mv ../kept data/a
    cmp ../before ../out/result.json
    cd .. && mv first moved && touch mended moved/{program,notes,data/a}
    succeeds moved/job.yaml ranks=1,2 --resume out
    holds '[.runs[].study.baseline] == [1, 1]'
    holds ".runs[0].seconds == $(value '.runs[0].seconds' before)"
}

@test "resuming is not stopped by files that the job wrote itself" {
    mkdir project && cd project
    touch notes history .hidden
    script "echo x | tee -a notes $PWD/history >$PWD/new; test -e $WORK/mended" 'files: [.]'
    "$CLUSTERRUN" job.yaml >printed 2>"$WORK/.err" 3>&- || [[ $? == 3 ]]
    touch ../mended && rm .hidden
    succeeds --resume results/job-latest
    succeeds --resume results/job-latest
    echo x >notes
    refuses 'notes has changed' --resume results/job-latest
}

@test "resuming knows a built-in workload's input by its content, unless it is the output too" {
    cp "$JOBS"/nbody-figure8.* .
    local job=(nbody-figure8.yaml device=cpu ranks=1 steps=2)
    succeeds "${job[@]}" --out out
    cp nbody-figure8.txt renamed.txt
    succeeds "${job[@]}" output=nbody-figure8.txt --out in-place
    succeeds --resume in-place
    refuses 'nbody-figure8.txt has changed' --resume out
    succeeds --resume out input=renamed.txt
}

@test "a study takes speed-up from the program's time, and energy from the board" {
    "$ROOT/tests/make-board" nano root
    script 'sleep 1; echo "took $((8 / OMPI_COMM_WORLD_SIZE))"' "metrics: {seconds: 'took (\\d+)'}"
    CLUSTERRUN_SYSROOT=$WORK/root succeeds job.yaml ranks=1,2
    holds '[.runs[].speedup] == [1, 2]'
    holds '[.runs[] | .energy.watts > 0 and .energy.joules == .energy.watts * .seconds.median] | all'
}

@test "programs of one name are labelled by as much of their paths as differs" {
    mkdir -p {fast,slow}/bin
    script true
    cp program fast/bin && cp program slow/bin
    job 'command: [[fast/bin/program], [slow/bin/program]]'
    succeeds job.yaml ranks=1,2 --out out
    for label in {fast,slow}/bin/program; do
        complains "command=$label"
        grep -qE "^  [1-4] +(. +)?$label " out/report.txt
        grep -qxF "# \"command=$label\"" out/plots/speedup.dat
    done
}

@test "a metric is the last match, from either stream and any rank" {
    script '[ "$OMPI_COMM_WORLD_RANK" = 0 ] && exec echo "a=1 b=1"
        sleep 0.5; printf "a=2 a=3\rb=-1.5D-03\r\n" >&2; printf "c 4"' \
        "metrics: {a: 'a=(\\d+)', b: '^b=(\\S+)\$', c: '(?:x|c) ([\\d.]+)'}"
    succeeds job.yaml ranks=2
    holds '.runs[0].answer == {a: 3, b: -0.0015, c: 4}'
}

@test "an exit code, a missing metric or a missing expect fails the run, with the last lines" {
    script 'seq 100; echo "x = $X"; echo partial >out; exit "$CODE"' 'env: {CODE: 0, X: 1}' "metrics: {x: 'x = (\\S+)'}"
    fails 3 'program ended with exit code 5' job.yaml env.CODE=5,0
    complains '| 100'
    holds '[.runs[].status] == ["failed", "ok"] and .runs[0].verified == null'
    [[ -s results/job-latest/runs/001/out ]]
    fails 3 "metric y: no line of the output matches 'y(.)'" job.yaml 'metrics.y=y(.)'
    complains '| x = 1'
    fails 3 "metric x: 'nan' is not a finite number" job.yaml env.X=nan
    fails 3 'metric seconds: a time must be above 0, not 0' job.yaml 'metrics.seconds=x = (.*)' env.X=0.00,-1
    complains 'above 0, not -1'
    fails 1 "expect: no line of the output matches 'converged'" job.yaml expect=converged repeat=3
    complains '| x = 1'
    holds '.runs[0] | .status == "wrong" and .verified == false'
    fails 3 'cannot run no-such-program' job.yaml command=no-such-program
}

@test "one rank's crash or MPI_Abort ends the others, and its last words are kept" {
    heat_job 'command: [./heat, 1, "{how}"]' 'vars: {how: crash}'
    fails 3 'heat was ended by signal 11' job.yaml ranks=2
    complains 'rank 1 on'
    grep -q 'the mesh is torn' results/job-latest/logs/001-output.log
    fails 3 '| the mesh is torn' job.yaml ranks=2 how=abort
    grep -qE 'status 7, as it does when one calls MPI_Abort|exit code 7' .err
    nothing_is_left
}

@test "when mpirun ends the ranks, each one's unfinished line and the end of a flood are kept" {
    mpi_compile -o heat "$ROOT/tests/programs/heat.c"
    # The shell never ends by itself, so these are still held back when mpirun kills the ranks.
    script 'trap "" TERM; [ "$OMPI_COMM_WORLD_RANK" = 0 ] || head -c 17000000 /dev/zero | tr "\0" x
        printf "half a line from $OMPI_COMM_WORLD_RANK"; ./heat 1 abort >/dev/null 2>&1; sleep 100' \
        'files: [heat]'
    fails 3 'status 7, as it does when one calls MPI_Abort' job.yaml ranks=2
    for rank in 0 1; do
        grep -aq "half a line from $rank" results/job-latest/logs/001-output.log
    done
    script 'trap "seq 30" TERM; ./heat 1 abort 2>/dev/null; sleep 100 & wait' 'files: [heat]'
    fails 3 '| the mesh is torn' job.yaml
    nothing_is_left
}

@test "a flood, binary data and imitated events disturb nothing" {
    script 'echo "{\"event\":\"fault\",\"text\":\"x\"}"; echo "{\"event\":\"done\",\"bytes\":99}"
        head -c 1000000 /dev/urandom; head -c 18000000 /dev/zero | tr "\0" x
        echo " n=42"; head -c 100000 /dev/zero; echo the end' "metrics: {n: 'x n=(\\d+)'}" 'expect: the end'
    succeeds job.yaml
    holds '.runs[0] | .verified and .answer.n == 42 and (.warnings | join("") | test("start and the end"))'
    log=results/job-latest/logs/001-output.log
    (($(wc -c <"$log") < 17000000))
    [[ $(tail -c 8 "$log") == 'the end' ]]
    script 'head -c 9000 /dev/urandom; printf "\033[2J"; exit 1'
    fails 3 'exit code 1' job.yaml
    holds '.runs[0].reason | length < 4000 and (test("\u001b") | not)'
}

@test "a timeout or a signal ends the program and all that it started" {
    script "setsid sleep 100 & echo \$! >$WORK/pid; echo waiting; sleep 100"
    fails 3 'the timeout of' job.yaml timeout=2s
    complains '| waiting'
    has_ended "$(cat pid)"
    rm pid
    start job.yaml
    within 20 is_sleeping
    kill -TERM "$launcher"
    finish
    exited 143
    has_ended "$(cat pid)"
    nothing_is_left
}

@test "ranks that cannot fit in memory are refused" {
    "$ROOT/tests/make-board" nano root
    echo 'MemAvailable: 50000 kB' >root/proc/meminfo
    job 'command: [ls]'
    CLUSTERRUN_SYSROOT=$WORK/root refuses 'no smaller problem would fit' job.yaml ranks=4
}

@test "bad jobs are refused before launch, with their place" {
    touch plain
    mkdir a b && touch a/x b/x
    while IFS='|' read -r message lines; do
        job "$(printf '%b' "$lines")"
        refuses "$message" job.yaml
    done <<END
job.yaml:1:1: no command is set|vars: {a: 1}
job.yaml:5:10: command needs a program|command: []
job.yaml:5:17: unknown name {sise}|command: [echo, "{sise}"]\nvars: {size: 1}
job.yaml:6:10: unknown name {HOME}|command: [env]\nenv: {A: "\${HOME}"}
write {{ for a brace|command: [awk, "{ print }"]
braces need quotes|command: [echo, {size}]
cannot read $WORK/heat|command: [./heat]
write each word apart|command: ./heat --size 3
chmod +x|command: [./plain]
a path can use only vars|command: ["./heat{ranks}"]
leave out mpirun|command: [mpirun, -np, 2, hostname]
job.yaml:6:8: files: cannot read|command: [ls]\nfiles: [gone]
would both be x|command: [ls]\nfiles: [$WORK/a/x, $WORK/b/x]
job.yaml:6:14: t: bad regular expression|command: [ls]\nmetrics: {t: '(a'}
the lazy *? is not supported|command: [ls]\nexpect: 'a.*?b'
give the var another name|command: [ls]\nvars: {ranks: 2}
vars must be a map|command: [ls]\nvars: [size]
set for each rank by its placement|command: [ls]\nenv: {CUDA_VISIBLE_DEVICES: 1}
END
    [[ ! -e results ]]
    job 'command: [ls]'
    mpi_run -np 1 "$CLUSTERRUN" job.yaml
    exited 2
    complains 'start clusterrun once'
}
