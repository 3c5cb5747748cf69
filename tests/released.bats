#!/usr/bin/env bats
# What release 0.1.0 wrote and offered keeps working: see released/README.md.

load helpers
load released/released

setup() {
    common_setup
    lay_out "$WORK"
    # No test here has a reason to reach another machine.
    mkdir .bin
    for program in ssh sinfo squeue; do ln -s /bin/false ".bin/$program"; done
    PATH=$WORK/.bin:$PATH
}

# invokes CODE SETTING 'ARGUMENTS'
invokes() {
    capture ./invoke "$2" "$3"
    exited "$1" || { echo "from: $3" >&2 && false; }
}

# runs_again PATTERN: the jobs with such names.
runs_again() {
    needs_cores 2
    local count=0
    while read -r name code setting arguments; do
        invokes "$code" "$setting" "$arguments --out fresh/$name"
        keeps fresh "results/$name/result.json" "fresh/$name/result.json"
        keeps folder "results/$name" "fresh/$name"
        count=$((count + 1))
    done < <(lines results here | grep -E "^($1)")
    ((count > 0))
}

# prints_again PATTERN: the commands with such names.
prints_again() {
    local count=0
    while read -r name code setting arguments; do
        invokes "$code" "$setting" "$arguments"
        keeps_printed "$name"
        count=$((count + 1))
    done < <(lines printed here | grep -E "^($1)")
    ((count > 0))
}

# pairs_up NAME: the stored and the fresh result. With this threshold, the times do not matter.
pairs_up() {
    capture "$CLUSTERRUN" compare "results/$1" "fresh/$1" --threshold 1e9 --json
    holds '.status != "worse" and (.runs | length > 0 and all(.old.run == .new.run))'
    holds '.runs | all(.old.status == .new.status)'
}

@test "every command, option, key and default is still offered" {
    prints_again 'help|keys|init|refused|fetch'
    cmp <(grep -v '^#' new.yaml) <(echo "nodes: ['n[1-3]']")
    for words in -h help 'help pi' 'help command' 'help cluster' 'help slurm' 'help run' --version; do
        invokes 0 - "$words"
        [[ -s $WORK/.out ]]
    done
    prints 'clusterrun '
    invokes 2 - ''
    invokes 2 - 'own/pi.yaml --no-such-option'
    invokes 2 - 'own/pi.yaml --out results/pi'
    invokes 2 - 'report no-such-result'
    invokes 2 - 'fetch results/pi'
}

@test "the release's job and cluster files give the same plans" {
    prints_again plan
}

@test "doctor has the same fields and exit codes" {
    unset "${!OMPI_MCA_@}" # doctor would add a note on them
    prints_again doctor
}

@test "pi and matmul give the same fields and answers, and pair with the stored runs" {
    runs_again 'pi|matmul|gemm'
    for name in pi pi-study pi-weak matmul matmul-weak gemm; do pairs_up $name; done
    # pi's kernel has been replaced, so its times are no evidence of a slowdown.
    succeeds compare {results,fresh}/pi-study --threshold 0
    holds '.status == "ok" and (.warnings | length > 0) and (.runs | all(.ratio == null))'
    cmp "$RELEASED/results/matmul/runs/002/products.npy" fresh/matmul/runs/002/products.npy
}

@test "eigen and nbody give the same fields and answers, and pair with the stored runs" {
    runs_again 'eigen|nbody'
    for name in eigen eigen-one nbody nbody-study nbody-weak nbody-input; do pairs_up $name; done
    keeps bodies results/nbody/snapshot-000020.txt fresh/nbody/snapshot-000020.txt
    keeps bodies results/nbody/snapshot-000040.txt own/end.csv
}

@test "commands give the same fields, figures and files, and pair with the stored runs" {
    runs_again 'command|names|before|slower|board|mixed'
    for name in command names before board mixed; do pairs_up $name; done
    local figures='[.runs[] | .seconds, .speedup, .efficiency, .study.serial_fraction]'
    holds "$figures == $(value "$figures" results/command/result.json)" fresh/command/result.json
    diff -r results/command/runs fresh/command/runs
    cmp results/command/logs/004-output.log fresh/command/logs/004-output.log
}

@test "runs that are wrong, fail, are skipped or are stopped leave the same fields and exit codes" {
    runs_again 'endings|interrupted|killed'
    pairs_up endings
    invokes 130 STOP=INT 'own/mixed.yaml --json'
    keeps fresh results/interrupted/result.json "$WORK/.out"
}

@test "report gives every stored result's fields, columns and figures again" {
    for folder in results/*; do
        [[ $folder != */killed ]] || continue # it has no report to go by
        succeeds report "$folder" --out "again/$folder"
        keeps stored "$folder/result.json" "$WORK/.out"
        keeps csv "$folder/results.csv" "again/$folder/results.csv"
        for file in "$folder"/report.txt "$folder"/plots/*.dat; do
            [[ ! -e $file ]] || keeps figures "$file" "again/$file"
        done
    done
    diff -r results "$RELEASED/results"
    prints_again report
}

@test "compare gives the same verdicts, figures and exit codes" {
    prints_again compare
}

@test "resuming a finished job, whose files have moved, keeps its runs as they are" {
    while read -r name code _ arguments; do
        invokes "$code" - "$arguments --resume results/$name"
        keeps resumed "$RELEASED/results/$name/result.json" "results/$name/result.json"
    done < <(lines results here | grep -vE '^(interrupted|killed) ')
}

@test "a stored job.yaml is enough to resume, and to run the job again" {
    for name in pi pi-weak matmul-weak eigen-one nbody-study names nodes energy; do
        succeeds --resume "results/$name"
        keeps resumed "$RELEASED/results/$name/result.json" "$WORK/.out"
        keeps csv "$RELEASED/results/$name/results.csv" "results/$name/results.csv"
    done
    succeeds results/names/job.yaml
    holds '.runs[0].verified'
}

@test "an interrupted or killed sweep goes on, and ends as an unbroken one does" {
    needs_cores 2
    for name in interrupted killed; do
        invokes 0 - "own/mixed.yaml --resume results/$name --json"
        keeps resumed "$RELEASED/results/$name/result.json" "$WORK/.out"
        holds '.status == "ok" and (.runs | length == 6 and all(.status == "ok"))'
        # Only the runs that were left: the first two are from another machine.
        keeps rest results/mixed/result.json "$WORK/.out"
        succeeds report "results/$name"
    done
}

@test "resuming still refuses a changed problem or input" {
    refuses terms --resume results/pi terms=5
    echo 33 >own/data/number.txt
    refuses 'number.txt has changed' own/mixed.yaml --resume results/interrupted
    cmp {.,"$RELEASED"}/results/interrupted/result.json
}

@test "N-body goes on from the release's snapshot to the release's answer" {
    invokes 0 CLUSTERRUN_ISA=sse2 '--resume results/snapshot nodes=1 ranks=1 output=end.txt --json'
    holds '.runs[0] | .verified and .resumed_from_step == 2000 and (.work + 0.5 | floor) == 4000 * 12 * 12'
    local right
    right=$(value '.runs[0].answer' results/unbroken/result.json)
    holds ".runs[0].answer | .energy_start == $right.energy_start"
    holds ".runs[0].answer | .energy_end - $right.energy_end | fabs < 1e-12"
    keeps bodies results/unbroken/end.txt end.txt
    keeps bodies results/{unbroken,snapshot}/snapshot-004000.txt

    succeeds jobs/nbody.yaml device=cpu ranks=1 input=results/unbroken/snapshot-002000.txt \
        steps=4000 dt=1e-4 softening=0.1 output=other.txt
    keeps bodies results/unbroken/end.txt other.txt
}

@test "a result from another architecture is reported, compared, and resumed on one core" {
    cp -r results/interrupted arm
    sed -i -E 's/("architecture": )"[^"]*"/\1"aarch64"/; s/("isa": )"[^"]*"/\1"neon"/
        s/("cores": )[0-9]+/\16/' arm/result.json
    cp arm/result.json before.json
    succeeds report arm
    keeps stored before.json "$WORK/.out"
    capture "$CLUSTERRUN" compare results/interrupted arm --json
    holds '.runs | length == 6 and all(.old.run == .new.run)'
    capture taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" \
        "$CLUSTERRUN" own/mixed.yaml --resume arm --json
    exited 0
    keeps resumed before.json "$WORK/.out"
    holds '[.nodes[] | select(.host == "head") | .architecture, .cores] == ["aarch64", 6]'
}
