#!/usr/bin/env bats
# clusterrun started by mpirun. tests/cluster has the same for srun.
load helpers

@test "the processes become the ranks, and make one result" {
    mpi_run -np 3 --bind-to none "$CLUSTERRUN" "$JOBS/pi.yaml" terms=1e6,10 --json
    exited 0
    holds '[.runs[] | .verified and .settings.ranks == 3 and (.ranks | length) == 3] == [true, true]'
    holds '.nodes | length == 1'
    [[ $(find results -name result.json | wc -l) == 1 ]]
}

@test "standard output waits until mpirun has read standard error, but not for ever" {
    cat >late-reader <<'END'
{ "$@" --out out >output; } 2>&1 | {
    until grep -qs '^  "status": "ok"' out/result.json; do sleep 0.05; done
    sleep 0.3
    cp output early
    while [ "$NEVER" ] && [ ! -s output ]; do sleep 0.05; done
    cat >&2
}
END
    job=(-np 1 sh late-reader "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu 'terms=10,100')
    mpi_run "${job[@]}"
    [[ -e early && ! -s early ]]
    grep -q '^Saved in out' output
    rm -r out early
    NEVER=yes mpi_run "${job[@]}" --json
    exited 0
    [[ -e early && ! -s early ]]
    cmp output out/result.json
}

@test "ranks keep to the cores that they were given, and divide those they share" {
    needs_cores 2
    succeeds plan "$JOBS/pi.yaml" device=cpu ranks=2
    first=$(value '.runs[0].ranks[0].cpus') second=$(value '.runs[0].ranks[1].cpus')
    job=("$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu terms=100 --json)
    # One program, since Debian 13's mpirun crashes on `a : b`.
    # shellcheck disable=SC2016
    mpi_run --bind-to none -np 2 sh -c 'cpus=$0; [ "$OMPI_COMM_WORLD_RANK" = 0 ] || cpus=$1
        shift; exec taskset -c "$cpus" "$@"' "$second" "$first" "${job[@]}"
    holds "[.runs[0].ranks[].cpus] == [\"$second\", \"$first\"]"
    mpi_run --bind-to none -np 2 "${job[@]}"
    holds "[.runs[0].ranks[].cpus] == [\"$first\", \"$second\"]"
}

@test "ranks on one GPU take turns, and start no MPS" {
    needs_gpu
    CUDA_VISIBLE_DEVICES=0 CUDA_MPS_PIPE_DIRECTORY=$WORK \
        mpi_run -np 2 "$CLUSTERRUN" "$JOBS/pi.yaml" device=gpu --json
    holds '.runs[0] | .verified and .settings.sharing == "timeslice" and [.ranks[].gpu] == [0, 0]'
}

@test "a bad job is reported once" {
    mpi_run -np 2 "$CLUSTERRUN" "$JOBS/pi.yaml" trems=1
    exited 2
    [[ $(grep -ac 'unknown key' .err) == 1 && ! -e results ]]
}

@test "a timeout ends the ranks and is recorded" {
    mpi_run -np 2 "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu terms=1e15 timeout=1s --out out
    exited 3
    holds '.status == "failed" and (.runs[0].reason | test("timeout"))' out/result.json
}

@test "copies that MPI does not connect are an error" {
    SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_PROCID=1 refuses 'srun --mpi=pmix' "$JOBS/pi.yaml"
    PMI_SIZE=4 PMI_RANK=0 refuses '4 copies' "$JOBS/pi.yaml"
    [[ ! -e results ]]
}
