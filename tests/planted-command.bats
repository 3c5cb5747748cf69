#!/usr/bin/env bats
# Faults planted in a user's program, each of which its job's `expect` must catch.
load helpers

build() {
    "$(dirname "$(command -v "${TEST_MPIRUN:-mpirun}")")/mpicc" -o integral -x c - <<<"$1"
}

# caught 'OLD' 'NEW' KEY=VALUE...: the job passes, and is wrong once OLD has become NEW.
caught() {
    local source
    source=$(<"$ROOT/tests/programs/integral.c")
    [[ $source == *"$1"* ]]
    cat >job.yaml <<'END'
workload: command
command: [sh, -c, './integral && touch answer.txt && cat answer.txt']
files: [integral]
device: cpu
ranks: 2
oversubscribe: true
expect: '^integral = 3\.141592654$'
END
    build "$source"
    succeeds job.yaml "${@:3}"
    holds '.runs[0].verified'
    build "${source%%"$1"*}$2${source#*"$1"}"
    capture "$CLUSTERRUN" job.yaml "${@:3}" --json
    exited 1
    holds '.status == "wrong" and .runs[0].status == "wrong" and .runs[0].verified == false'
}

@test "command: one step of 100,000 that is left out" {
    caught 'i < STEPS;' 'i < STEPS - 1;'
}

@test "command: one step with a wrong sign" {
    caught 'sum += 4' 'sum += (i == 777 ? -4 : 4)'
}

@test "command: a rank's share that is lost on the way to rank 0" {
    caught 'MPI_SUM' 'MPI_MAX'
}

# The program counts its starts in a file outside the run's folder.
@test "command: a repeat in the middle that does nothing, and counts on the last one's file" {
    caught 'FILE *file =' "FILE *starts = fopen(\"$WORK/starts\", \"a\");
        fputc('x', starts);
        if (ftell(starts) == 2) return 0;
        FILE *file =" repeat=3
    [[ $(cat starts) == xx* ]]
}
