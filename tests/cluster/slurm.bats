#!/usr/bin/env bats
# submit, fetch and --wait.
# shellcheck disable=SC2016,SC2154
load slurm
load ../numpy

@test "the script is sized for the largest run, and --print and plan touch nothing" {
    script_for jobs/pi.yaml
    asks_for --nodes=3 --exclusive --job-name=pi
    sh -n "$WORK/.out"
    script_for jobs/pi.yaml device=cpu ranks=1,5,2 slurm.time=90s slurm.account=lab
    asks_for --nodes=2 --time=00:02:00 --account=lab
    never_asks_for --gres
    script_for jobs/pi.yaml device=gpu ranks=2 --cluster cluster/slurm.yaml slurm.time=26h
    asks_for --nodes=2 --gres=gpu:1 --partition=main --time=26:00:00
    script_for jobs/pi.yaml device=cpu ranks=1,3 --cluster cluster/slurm-shared.yaml
    asks_for --nodes=1 --cpus-per-task=3 --gres=shard:1
    never_asks_for --exclusive
    script_for jobs/pi.yaml nodes=doubling --hosts n1,n3
    asks_for --nodes=2 --exclude=n2

    succeeds plan jobs/pi.yaml device=cpu ranks=6 --cluster cluster/slurm.yaml
    holds '[.runs[0].ranks[].host] | unique == ["n1", "n2"]'
    succeeds plan jobs/pi.yaml device=cpu --topology 'core:8 pu:1' --cluster cluster/slurm.yaml
    holds '.runs[0].settings.ranks == 24'
    on head 'test ! -e results && test -z "$(squeue -h -t all)"'
    on n1 'test ! -e .cache'

    # Spelled differently, since a setting that is given twice is replaced.
    vc slurm no-gres 'NodeName=n[1-2] CPUs=2' 'Nodename=n3 CPUs=8' >/dev/null
    script_for jobs/pi.yaml device=cpu ranks=3
    asks_for --nodes=2
    script_for jobs/pi.yaml device=cpu ranks=1 threads=8
    asks_for --nodes=1 --exclude=n1,n2
    script_for jobs/pi.yaml device=gpu ranks=3
    asks_for --nodes=3
    never_asks_for --gres
    root_on head 'mount --bind /dev/null "$(command -v sinfo)"'
    script_for jobs/pi.yaml device=gpu --cluster cluster/ssh.yaml
    asks_for --nodes=3
    complains 'taken to be like this machine'
}

@test "with a slurm section, run goes through the queue and returns the job's exit code" {
    succeeds jobs/pi.yaml terms=1e6 device=cpu nodes=1,3 --cluster cluster/slurm.yaml --out out
    holds '.status == "ok" and .slurm.job > 0 and ([.runs[1].ranks[].host] | unique | length) == 3'
    complains 'Submitted batch job'
    complains '[2/2] nodes=3'
    on head 'grep -q "2/2" out/logs/slurm.log && test -s out/report.txt && test ! -e out/submission/clusterrun'
    no_copy_is_left

    capture "$CLUSTERRUN" submit --wait --json jobs/pi.yaml device=cpu nodes=1 terms=1e14 timeout=1s
    exited 3
    holds '.status == "failed"'
    complains 'timeout'
    # Only the node can tell that this will not fit.
    capture "$CLUSTERRUN" submit --wait --json jobs/eigen.yaml device=cpu nodes=1 size=30000 batch=1e4
    exited 2
    holds '.status == "failed" and (.error | test("memory"))'
    within 30 no_process_is_left
}

@test "a queued job is frozen, and its files come home after Slurm has forgotten it" {
    needs_numpy
    numpy <<<'np.save("in.npy", np.diag([3.0, 1.0, 2.0]))'
    put data/in.npy <in.npy
    printf 'workload: eigen\ndevice: cpu\nnodes: 1\ninput: ../data/in.npy\noutput: values.npy\n' |
        put work/job.yaml
    submits work/job.yaml slurm.options=--hold
    holds '.status == "queued"'
    succeeds fetch "$folder"
    holds '.status == "queued"'
    complains 'is queued (JobHeldUser)'
    refuses 'still queued' submit --resume "$folder"

    on head 'echo broken | tee work/job.yaml >data/in.npy; mv bin/clusterrun bin/moved'
    for host in n1 n2 n3; do on "$host" 'rm -r .cache/clusterrun/*/*'; done # as after a week
    on head "scontrol release $id"
    within 60 queue_is_empty
    on head 'mv bin/moved bin/clusterrun; test ! -e work/values.npy'
    vc slurm >/dev/null
    # Other jobs now have its id.
    on head 'for i in 1 2 3; do sbatch -Q --hold -o /dev/null --wrap true; done'

    root_on n1 'chmod 0 /home/tester/.ssh/authorized_keys'
    capture "$CLUSTERRUN" fetch "$folder"
    exited 3
    complains 'The result may be there'
    root_on n1 'chmod 600 /home/tester/.ssh/authorized_keys'
    for _ in 1 2; do
        succeeds fetch "$folder"
        holds '.status == "ok" and .runs[0].answer.largest == 3'
        holds '.runs[0].settings.output == "/home/tester/work/values.npy"'
    done
    on head 'cat work/values.npy' >values.npy
    numpy <<<'assert list(np.load("values.npy")) == [1, 2, 3]'
    no_copy_is_left
    refuses 'not the folder of a submitted job' fetch jobs
}

@test "a command's program and files are frozen too, whichever vars name them" {
    printf '#!/bin/sh\necho "sum $(cat data/*/n "$1" | paste -sd "")"\n' | put work/sum
    on head 'cd work; chmod +x sum; mkdir -p data/a; echo 1 >data/a/n; echo 2 >two; echo 3 >three'
    put work/job.yaml <<'END'
workload: command
command: ["{program}", "{file}"]
files: [data, "{file}"]
vars: {program: ./sum, file: [two, three]}
metrics: {sum: "sum ([0-9]+)"}
device: cpu
nodes: 2
ranks: 2
END
    submits work/job.yaml slurm.options=--hold
    on head "rm -r work; scontrol release $id"
    succeeds fetch --wait "$folder"
    holds '[.runs[].answer.sum] == [12, 13] and .runs[0].settings.command[0] == "/home/tester/work/sum"'
}

@test "a shared folder needs neither ssh nor fetch, and no gres" {
    vc slurm no-gres >/dev/null
    submits jobs/eigen.yaml size=20 nodes=1 "output=$SHARED/values.npy" --out "$SHARED/first"
    within 60 queue_is_empty
    holds '.status == "ok"' "$SHARED/first/result.json"
    [[ -s $SHARED/values.npy ]]
    no_copy_is_left

    on head 'rm .ssh/id_ed25519'
    succeeds submit --wait jobs/pi.yaml terms=1e6 ranks_per_node=1 --out "$SHARED/second"
    holds '.status == "ok" and .runs[0].settings.nodes == 3'
    complains 'relies on the nodes sharing'
    capture "$CLUSTERRUN" submit --wait --json jobs/pi.yaml nodes=1
    exited 3
    holds '.status == "failed" and (.error | test("neither shares the result folder nor got a copy"))'
}

@test "users' text stays text in the batch script" {
    local name=$'-a "b" \'c\' $(touch /tmp/run) `touch /tmp/run` \\ #%j\n#SBATCH --nodes=9 \xc3\xa9'
    local out=$'-o \'x\' $(touch ran) %j\n#SBATCH --hold'
    succeeds submit --wait jobs/eigen.yaml size=20 nodes=1 "name=$name" "--out=$out" \
        "output=$out.npy" 'slurm.options=--comment=it'\''s "#1" $HOME'
    [[ $(value .name) == "$name" ]]
    vc exec head test -s "./$out.npy"
    [[ $(on head 'squeue -h -t all -o "%D %j|%k"') == "1 ${name/$'\n'/ }|it's \"#1\" \$HOME" ]]
    succeeds submit --wait jobs/pi.yaml terms=1e6 nodes=1 "--out=$SHARED/$out"
    holds '.status == "ok"' "$SHARED/$out/result.json"
    for host in head n1; do on "$host" 'test ! -e /tmp/run && test ! -e ran'; done
    refuses 'slurm.account holds a line break' submit jobs/pi.yaml slurm.account=$'a\ntouch ran'
}

@test "a request that can never be granted is reported, and nothing stays in the queue" {
    root_on head 'scontrol create PartitionName=short Nodes=ALL MaxTime=10 MaxNodes=2
        scontrol create PartitionName=wide Nodes=ALL MinNodes=2'
    refuses 'can give this job 3 nodes' submit jobs/pi.yaml nodes=4
    refuses 'oversubscribe' submit jobs/pi.yaml device=cpu ranks=13
    refuses "no partition 'none'" submit jobs/pi.yaml slurm.partition=none
    for partition in main short wide; do complains $partition; done # in Slurm's order, which varies
    refuses 'allows at most 10m' submit jobs/pi.yaml slurm.partition=short slurm.time=1h
    refuses 'can give this job 2 nodes' submit jobs/pi.yaml slurm.partition=short nodes=3
    refuses 'Slurm refuses the job' submit jobs/pi.yaml slurm.partition=wide nodes=1
    refuses 'Slurm refuses the job' submit jobs/pi.yaml slurm.gres=gpu:2
    refuses 'Slurm refuses the job' submit jobs/pi.yaml slurm.options=--mem=1T
    refuses 'set slurm.partition' submit jobs/pi.yaml slurm.options=-pshort
    refuses "Slurm has no node 'n4'" submit jobs/pi.yaml --hosts 'n[1-4]'
    root_on head 'scontrol update NodeName=n2 State=DRAIN Reason=fan'
    refuses 'n2 is left out, since Slurm has it as drained: fan' submit jobs/pi.yaml nodes=3
    on head 'test ! -e results'
    queue_is_empty
}

@test "a job waits out what may pass, and is not cancelled even if it can never start" {
    root_on head 'scontrol create PartitionName=short Nodes=ALL MaxTime=10'
    root_on head 'scontrol update PartitionName=short State=DOWN'
    submits jobs/pi.yaml terms=1e6 nodes=1 slurm.partition=short slurm.time=5m
    complains 'starts no jobs at present'
    root_on head 'scontrol update PartitionName=short State=UP MaxTime=1'
    start fetch --wait --json "$folder"
    within 90 complains "past the partition's limit. It stays in the queue; 'scancel $id'"
    root_on head "scontrol update PartitionName=short MaxTime=10; scontrol update JobId=$id Priority=9"
    finish
    exited 0
    holds '.status == "ok"'

    # What Slurm 23.11 says of a sound job, in the place of another reason.
    printf '#!/bin/sh\n/usr/bin/squeue "$@" | sed s/JobHeldUser/InvalidAccount/\n' | put bin/squeue
    on head 'chmod +x bin/squeue'
    start submit --wait --json jobs/pi.yaml terms=1e6 nodes=1 slurm.options=--hold
    within 60 complains 'is queued (InvalidAccount)'
    on head 'rm bin/squeue; scontrol release "$(squeue -h -t pending -o %i)"'
    finish
    exited 0

    first=$(on head 'sbatch --parsable --hold -o /dev/null --wrap false')
    submits jobs/pi.yaml terms=1e6 nodes=1 "slurm.options=--dependency=afterok:$first"
    on head "scontrol release $first"
    refuses 'can never start the job' fetch --wait "$folder"
    on head "scontrol update JobId=$id Dependency="
    within 60 queue_is_empty
    succeeds fetch "$folder"
    holds '.status == "ok"'
    no_copy_is_left
}

@test "a job is known by id, user and submit time, whatever its comment" {
    submits jobs/pi.yaml terms=1e6 nodes=1 slurm.options=--hold
    on head "scontrol update JobId=$id Comment='mine|too'"
    succeeds fetch "$folder"
    holds '.status == "queued"'
    on head "scontrol release $id"
    succeeds fetch --wait "$folder"
    holds '.status == "ok"'

    # Slurm loses the job, and gives its id to a later one with the same user and comment.
    submits jobs/pi.yaml terms=1e6 nodes=1 slurm.options=--hold
    comment=$(on head "squeue -h -j $id -o %k")
    sleep 1
    vc slurm >/dev/null
    on head "for _ in \$(seq $id); do sbatch -Q --hold --comment=$comment -o /dev/null --wrap true; done"
    capture "$CLUSTERRUN" fetch "$folder"
    exited 143
    complains 'Slurm has forgotten it'
    [[ $(on head "squeue -h -j $id -o '%T %k'") == "PENDING $comment" ]]
}

@test "the head may be a node, and a node that cannot be given the job is left out" {
    root_on n2 'rm /home/tester/.ssh/authorized_keys'
    on head 'tar -c bin jobs' | on n1 'tar -x'
    for hosts in n1,n2,n3 n2,n3; do
        capture "$ROOT/scripts/virtual-cluster" exec n1 clusterrun submit --wait --json jobs/pi.yaml \
            terms=1e6 ranks_per_node=1 --hosts "$hosts"
        exited 0
        complains 'n2 is left out'
        [[ $(value '[.runs[0].ranks[].host] | join(",")') == "${hosts/n2,/}" ]]
    done
}

@test "copies go to each node's own user, who must be the one that Slurm runs the job as" {
    add_user n1 pi 2077
    root_on n1 'rm /home/tester/.ssh/authorized_keys'
    add_user n2 other 2078
    succeeds submit --wait jobs/pi.yaml terms=1e6 ranks_per_node=1 --hosts pi@n1,other@n2,n3
    holds '[.runs[0].ranks[].host] == ["n1", "n3"]'
    complains 'n2 is left out, since it cannot be given the job: other@n2 has the user id 2078'
}
