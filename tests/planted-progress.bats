#!/usr/bin/env bats
# What the progress line says while a planted pause holds a run at one point.
load helpers
load planted

PAUSE='{ int pause(void); for (;;) pause(); }'
CHECKING=': 100% after .*; now checking the answer'

# pauses_at 'PATTERN' ARGUMENT...: of a detached job with the planted pause.
pauses_at() {
    local planted
    planted=$(build_planted)
    capture "$planted" "${@:2}" --detach --out out device=cpu ranks=1
    exited 0
    within 60 fetch_shows out "$1"
    succeeds cancel out
}

@test "a check is shown as one, even where it computes the answer again" {
    plant matmul/worker.c 'worker->task->progress(worker->task, 0);' "$PAUSE"
    pauses_at "$CHECKING\$" "$JOBS/matmul.yaml" data=streamed repeat=1
}

@test "in a sweep, the time for the other runs follows" {
    plant matmul/worker.c 'worker->task->progress(worker->task, 0);' "if (worker->problem->seed == 2) $PAUSE"
    pauses_at "run 2 of 3.*$CHECKING, then about .* for the rest" "$JOBS/matmul.yaml" batch=10 seed=1,2,3
}

@test "the check of an earlier step or repeat leaves the percentage where it was" {
    plant nbody/reference.c 'task->progress(task, 0);' "task->progress(task, 0); $PAUSE"
    pauses_at ': 50% after' "$JOBS/nbody.yaml" bodies=100 steps=2
    rm -r out
    plant linpack/check.c 'task->progress(task, 0);' "task->progress(task, 0); $PAUSE"
    pauses_at ': 50% after' linpack size=100 repeat=2
}

@test "a rank that has finished is not said to be checking while another computes" {
    plant pi/pi.c 'static bool run(void *opaque, Task *task, Error *error) {' \
        "static bool run(void *opaque, Task *task, Error *error) { if (task->rank == 1) $PAUSE"
    local planted
    planted=$(build_planted)
    mpi_run -np 2 --bind-to none "$planted" "$JOBS/pi.yaml" device=cpu terms=1e6 repeat=1 timeout=13s
    exited 3
    complains ': 99% after'
    never_complains 'now checking'
}
