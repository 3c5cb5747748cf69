#!/usr/bin/env bats
# shellcheck disable=SC2016
load helpers

TINY=(jobs/pi.yaml device=cpu terms=1e6 ranks_per_node=1)

@test "after init, a job uses the whole cluster, with no shared files and Jetsons' duplicate addresses" {
    vc dup on
    for node in n1 n2 n3; do on $node 'rm .ssh/id_ed25519'; done # keys go from the head only
    succeeds init 'n[1-3]'
    succeeds plan jobs/pi.yaml
    planned=$(value '[.runs[0].ranks[] | [.host, .cpus]]')
    holds '.runs[0].launch | index("10.77.0.0/24") != null'
    succeeds jobs/pi.yaml
    holds '.runs[0].verified and [.nodes[].host] == ["n1", "n2", "n3"] and .runs[0].settings.nodes == 3'
    [[ $(value '[.runs[0].ranks[] | [.host, .cpus]]') == "$planned" ]]
    within 30 no_process_is_left
    on n2 'test "$(stat -c %a .cache/clusterrun)" = 700 && test -z "$(find /tmp /dev/shm -maxdepth 1 -mindepth 1 -user tester)"'
}

@test "ranks are on the planned nodes, unevenly too, and under a mapping of the user's" {
    for options in '' '--map-by, node'; do
        printf 'nodes: [n3, n1, n2]\nmpirun_options: [%s]\n' "$options" | put cluster.yaml
        succeeds jobs/pi.yaml device=cpu terms=1e6 nodes=3 ranks=5 oversubscribe=true --cluster cluster.yaml
        holds '.runs[0] | .verified and [.ranks[].host] == ["n3", "n3", "n1", "n1", "n2"]'
    done
}

@test "the head may be a node, and nodes may differ" {
    root_on n2 'taskset -cp "$(taskset -cp $$ | grep -o "[0-9]*$")" "$(cat /run/sshd.pid)"' >/dev/null
    printf 'n2\nhead\ntester@10.77.0.13 slots=1\n' | put hosts
    succeeds jobs/pi.yaml device=cpu terms=1e6 nodes=doubling --cluster hosts
    holds '.nodes[0].cores == 1 and [.runs[].settings.nodes] == [1, 2, 3] and ([.runs[].verified] | all)'
    holds '.runs[2].settings.ranks == .nodes[1].cores + 2'
    on head 'test ! -e .cache'
}

@test "files are copied only when their content changed, and outputs come back, whatever their names" {
    name=$'-a "b" \'c\' $(touch x)\n.npy'
    job=(jobs/eigen.yaml device=cpu size=20 batch=1 --hosts 'n[1-2]')
    copies() { on n2 'find .cache -type f -printf "%i %T@\n" | sort'; }
    on n2 'echo "printf welcome; echo {\\\"event\\\": 1}" >.bashrc'
    succeeds "${job[@]}" "vectors=$name" "name=$name"
    echo 'workload: matmul' | put square.yaml
    square=(square.yaml device=cpu nodes=2 ranks=2 "a=$name" "b=$name" output=c.npy --hosts 'n[1-2]')
    succeeds "${square[@]}"
    checksum=$(value '.runs[0].answer.checksum') before=$(copies)
    succeeds "${square[@]}"
    [[ $(copies) == "$before" && $(wc -l <<<"$before") == 2 ]]
    within 30 no_process_is_left
    on n2 'find .cache -type f -exec truncate -s 0 {} +' # as a power cut can leave them
    succeeds "${square[@]}"
    on head 'mv c.npy remote.npy'
    succeeds "${square[@]:0:2}" "${square[@]:4:3}" --hosts head ranks=2 oversubscribe=true
    on head 'cmp c.npy remote.npy'

    succeeds "${job[@]}" "vectors=$name" seed=2
    succeeds "${square[@]}"
    holds ".runs[0].answer.checksum != $checksum"
    for host in head n1 n2; do on $host 'test -z "$(find . /tmp -name x)"'; done
}

@test "ssh options and the user are passed on" {
    printf 'nodes: [board]\nuser: tester\nssh_options: [-o, HostName n3]\n' | put cluster.yaml
    succeeds "${TINY[@]}" --cluster cluster.yaml
    on n3 'test -d .cache/clusterrun'
    printf 'nodes: [n1]\nuser: nobody\n' | put cluster.yaml
    capture "$CLUSTERRUN" "${TINY[@]}" --cluster cluster.yaml
    exited 3
    complains 'ssh-copy-id nobody@n1'
    refuses 'n1: it is named twice' "${TINY[@]}" --hosts n1,tester@n1
}

@test "this machine is reached by ssh when it is named as another user's" {
    add_user head pi 2078
    succeeds "${TINY[@]}" --hosts tester@head
    root_on head 'test ! -e /home/tester/.cache'
    succeeds "${TINY[@]}" --hosts pi@localhost
    succeeds "${TINY[@]}" --hosts pi@head,n1
    root_on head 'test -d /home/pi/.cache/clusterrun/head'
}

@test "a network that only seems to join the nodes is passed over" {
    for i in 1 2; do
        root_on "n$i" "ip link add name lone type veth peer name stub
            ip addr add 10.66.0.$i/24 dev lone; ip link set lone up; ip link set stub up"
    done
    # Logging in through a third network leaves nothing to prefer the real one for.
    root_on head 'ip addr add 10.55.0.10/16 dev eth0'
    root_on n1 'ip addr add 10.55.1.1/16 dev eth0; ip addr del 10.77.0.11/24 dev eth0'
    root_on n2 'ip addr add 10.55.2.2/16 dev eth0'
    # Open MPI 5's daemon connects from its interface's first address, whatever subnet it was given.
    root_on n1 'ip route add 10.77.0.0/24 dev eth0'
    succeeds "${TINY[@]}" --hosts 10.55.1.1,n2
    printf 'nodes: [10.55.1.1, n2]\nnetwork: 10.66.0.0/24\n' | put cluster.yaml
    capture "$CLUSTERRUN" "${TINY[@]}" --cluster cluster.yaml
    exited 3
    complains '10.55.1.1 cannot connect to n2 at 10.66.0.2'
}

@test "a busy node gets a warning" {
    on n2 'setsid -f sha256sum /dev/zero >/dev/null 2>&1'
    within 30 on n2 'awk "{ exit \$14 < 20 }" /proc/$(pgrep -x sha256sum)/stat'
    succeeds "${TINY[@]}" --hosts n1,n2
    complains 'warning: n2: it is already busy with other work (sha256sum)'
    holds '.warnings | length == 1'
}
