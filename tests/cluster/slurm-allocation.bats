#!/usr/bin/env bats
# Inside salloc, a user's own batch script, and srun.
# shellcheck disable=SC2016,SC2154
load slurm

# rank_has HOST NAME=VALUE
rank_has() {
    vc exec "$1" grep -qxzF "$2" "/proc/$(ranks_on "$1" | head -n 1)/environ"
}

@test "salloc and a batch script of one's own use the allocation, with no ssh" {
    on head 'rm .ssh/id_ed25519; mkdir -p .config/clusterrun; cp cluster/ssh.yaml .config/clusterrun/cluster.yaml'
    on_head salloc -w 'n[2-3]' --exclusive clusterrun jobs/pi.yaml terms=1e6 ranks_per_node=1 --json
    exited 0
    holds '[.runs[0].ranks[].host] == ["n2", "n3"]'
    within 30 queue_is_empty # or Slurm would pass over a node that is still completing
    # Three CPUs, unevenly. The section must not send the job to the queue again.
    on_head salloc -N2 -n3 clusterrun jobs/pi.yaml terms=1e6 device=cpu oversubscribe=false \
        --cluster cluster/slurm.yaml --json
    exited 0
    holds '[.runs[0].ranks[].host] == if .nodes[0].cores > 1 then ["n1", "n1", "n2"] else ["n1", "n2"] end'
    [[ $(on head 'squeue -h -t all | wc -l') == 2 ]]

    within 30 queue_is_empty
    on head "cp -r bin jobs cluster $SHARED"
    on_head env -C "$SHARED" CLUSTERRUN=bin/clusterrun sbatch --wait cluster/job.sbatch \
        jobs/pi.yaml terms=1e6 ranks_per_node=1 --out own
    exited 0
    holds '.status == "ok" and [.runs[0].ranks[].host] == ["n1", "n2"]' "$SHARED/own/result.json"
    within 30 no_process_is_left
}

@test "a job keeps to the cores that it was granted, with and without task/affinity" {
    local cores plugin
    cores=$(lscpu -p=core,socket | grep -v '^#' | sort -u | wc -l)
    ((cores >= 2 && cores == $(nproc))) || skip 'needs all of two or more cores, with one thread each'
    for plugin in none affinity; do
        vc slurm "CPUs=$cores" "TaskPlugin=task/$plugin" >/dev/null
        # Two jobs side by side on one node.
        on_head salloc -w n1 -n1 sh -ec 'clusterrun "$@" --out "$0-a"
            env -u SLURM_JOB_ID salloc -w n1 -n1 clusterrun "$@" --out "$0-b"' \
            "$plugin" jobs/pi.yaml terms=1e6 device=cpu
        exited 0
        on head "cat $plugin-?/result.json" | jq -s 'map([.runs[0].ranks[].cpus])' >"$WORK/.out"
        holds 'map(length) == [1, 1] and .[0] != .[1]'
    done
    on_head salloc -w n1 -n1 clusterrun jobs/pi.yaml device=cpu ranks=2
    exited 2
    complains 'which has 1'
}

@test "ranks get the GPU that gres grants" {
    submits jobs/pi.yaml device=cpu terms=1e14 ranks_per_node=1 nodes=1 slurm.gres=gpu:1
    within 60 rank_has n1 CUDA_VISIBLE_DEVICES=0
}

@test "shards let jobs share a node" {
    [[ ! $(on head 'sinfo -V') =~ \ (1[0-9]|2[01])\. ]] || skip 'Slurm before 22.05 has no shards'
    local long=(jobs/pi.yaml device=cpu terms=1e14 ranks_per_node=1)
    submits "${long[@]}" --cluster cluster/slurm-shared.yaml
    within 60 rank_has n3 CUDA_VISIBLE_DEVICES=0
    succeeds "${long[@]:0:2}" terms=1e6 ranks_per_node=1 --cluster cluster/slurm-shared.yaml
    holds '.runs[0].settings.nodes == 3'
    [[ $(on head "squeue -h -j $id -o %T") == RUNNING ]]
    on head "scancel $id"
    within 30 no_process_is_left
}

@test "GPUs may be counted for the whole job, and scancel ends one in salloc as interrupted" {
    vc slurm gpu >/dev/null
    vc exec head salloc -N2 --gpus=2 clusterrun jobs/pi.yaml device=cpu terms=1e14 --out out \
        &>"$WORK/.err" </dev/null &
    within 60 computes_on n2
    rank_has n2 CUDA_VISIBLE_DEVICES=0
    on head 'scancel -u tester'
    within 30 no_process_is_left
    saved out
    holds '.status == "interrupted"'
}

# typed_into 'SRUN OPTIONS' 'COMMANDS': for the shell of `srun --pty bash`, in the shared folder.
typed_into() {
    printf '%s\n' "PATH=$SHARED/bin:\$PATH" "$2" 'exit $?' >"$SHARED/typed"
    # The terminal's input stays open, as a person's would.
    on_head env -C "$SHARED" sh -c 'rm -f /tmp/keys; mkfifo /tmp/keys; echo ". ./typed" >/tmp/keys &
        script -qec "srun $0 --pty bash --norc" /dev/null <>/tmp/keys' "$1"
}

@test "in the shell of srun --pty, clusterrun is typed once and uses the whole allocation" {
    on head "cp -r bin jobs $SHARED; rm .ssh/id_ed25519"
    local mpi job='clusterrun jobs/pi.yaml terms=1e6 device=cpu'
    for mpi in none pmix; do
        typed_into "-N3 --mpi=$mpi" "$job --out $mpi"
        exited 0
        holds '.status == "ok" and [.runs[0].ranks[].host] == ["n1", "n2", "n3"]' "$SHARED/$mpi/result.json"
        within 30 queue_is_empty
    done
    # Copies that are started from there are still copies.
    typed_into -N2 "SLURM_OVERLAP=1 srun --gres=none --mpi=none $job --out apart"
    exited 2
    prints '2 copies were started'
    within 30 no_process_is_left
}

@test "a step that holds the job's GPUs and memory does not keep them from the ranks" {
    vc slurm gpu SelectTypeParameters=CR_Core_Memory >/dev/null
    on head "cp -r bin $SHARED"
    # The rank's own variable, since a program for the CPU is shown no GPU.
    cat >"$SHARED/job.yaml" <<'END'
workload: command
command: [sh, -c, 'grep -qxz CUDA_VISIBLE_DEVICES=0 /proc/$PPID/environ']
device: cpu
END
    on_head env -C "$SHARED" srun -n1 --gres=gpu:1 --mem=500 bin/clusterrun job.yaml --json
    exited 0
    holds '.status == "ok" and [.runs[0].ranks[].host] == ["n1"]'
    within 30 queue_is_empty
    typed_into '-N2 --gres=gpu:1 --mem-per-cpu=500' 'clusterrun job.yaml --out two'
    exited 0
    holds '.status == "ok" and [.runs[0].ranks[].host] == ["n1", "n2"]' "$SHARED/two/result.json"
    within 30 no_process_is_left
}

@test "srun --mpi=pmix makes one job of its tasks, and unconnected copies are refused" {
    on head "cp -r bin jobs $SHARED"
    local job=(bin/clusterrun jobs/pi.yaml terms=1e6 device=cpu)
    vc dup on
    on_head env -C "$SHARED" srun --mpi=pmix -K -N3 "${job[@]}" --out joined --json
    exited 0
    holds '.status == "ok" and [.runs[0].ranks[].host] == ["n1", "n2", "n3"]'
    on_head env -C "$SHARED" srun --mpi=none -N2 "${job[@]}" --out apart
    exited 2
    complains 'srun --mpi=pmix'
    [[ ! -e $SHARED/apart ]]
    within 30 no_process_is_left
}
