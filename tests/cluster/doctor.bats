#!/usr/bin/env bats
# Each fault is really set up. What root mounts on a host is private to it.
# shellcheck disable=SC2016
load helpers

TINY=(jobs/pi.yaml device=cpu terms=1e6 ranks_per_node=1)

# examine EXIT_CODE ARGUMENT...
examine() {
    capture "$CLUSTERRUN" doctor --json "${@:2}"
    exited "$1"
}

# finds HOST CHECK LEVEL 'REGULAR EXPRESSION', with a remedy, and marked in the table.
finds() {
    holds "[.findings[] | select((.host // \"$1\") == \"$1\" and .check == \"$2\" and .level == \"$3\"
        and (.text | test(\"$4\")) and .remedy != null)] | length > 0"
    holds ".nodes[] | select(.host == \"$1\") | .checks.$2 | . == \"$3\" or . == \"fault\""
}

# run_stops EXIT_CODE 'TEXT' ARGUMENT...: a run finds the same by itself, and starts nothing.
run_stops() {
    capture "$CLUSTERRUN" "${TINY[@]}" "${@:3}"
    exited "$1"
    complains "$2"
    on head 'test ! -e results'
}

# cover HOST FILE 'SHELL COMMAND': replaces the file there by what the command prints.
cover() {
    root_on "$1" "($3) >/run/cover; chmod 755 /run/cover; mount --bind /run/cover '$(realpath "$2")'"
}

limit_link() {
    vc root "$1" tc qdisc add dev eth0 root tbf rate "$2" burst 32kb latency 50ms
}

library() {
    on head 'ldd bin/clusterrun' | awk -v name="$1" 'index($1, name) == 1 { print $3 }'
}

@test "a sound cluster passes every check, and what is worked around is only a note" {
    # Unlimited, each link's speed would be that of this machine's load at the time.
    for host in n1 n2 n3; do limit_link $host 100mbit || true; done
    vc dup on
    on n1 'echo "echo Welcome" >.bashrc'
    cover n2 /etc/hosts 'echo 127.0.1.1 n2 localhost'
    on n3 'mkdir few; for c in sh uname mkdir head wc chmod mv touch; do ln -s $(command -v $c) few; done
        echo "PATH=$HOME/few" >.bashrc'
    examine 0 --hosts 'n[1-3]'
    finds n1 login note 'login script prints text .Welcome'
    finds n2 network note 'resolves to loopback'
    finds n3 mpi note 'not on the PATH'
    finds n3 network note '192.168.55.1, on l4tbr0, is a duplicate'
    holds '[.nodes[].checks | .pi, .matmul, .nbody, .eigen, .link, .together] | unique == ["ok"]'
    holds '.links | length == 3 and all(.latency > 0 and .bytes_per_second > 0)'
    complains 'node  login  program'
    complains 'No faults.'
}

@test "nodes that are off, drop packets, want a password or have an unknown key" {
    start_again_with 4
    vc cut n1
    root_on head 'ip neigh replace 10.77.0.11 lladdr 02:00:00:00:00:01 dev eth0'
    on n2 'rm .ssh/authorized_keys'
    printf 'Host n3\nGlobalKnownHostsFile /dev/null\n' | put .ssh/config
    examine 1 --hosts 'n[1-4],10.77.0.99,nameless'
    finds n1 login fault 'does not answer'
    finds n2 login fault 'wants a password'
    finds n3 login fault 'host key is unknown'
    finds 10.77.0.99 login fault 'off or unreachable'
    finds nameless login fault 'name is unknown'
    holds '.nodes[3].checks.pi == "ok"'
    run_stops 3 "n3: its host key is unknown" --hosts n4,n3
    on head 'test ! -s .ssh/known_hosts'
}

@test "a name for loopback, no common network, and a network that matches nothing" {
    printf 'nodes: [n1, n2]\nnetwork: 192.168.9.0/24\n' | put cluster.yaml
    examine 1 --cluster cluster.yaml
    finds n1 network fault 'has no address in 192.168.9.0/24'
    run_stops 2 'network is 192.168.9.0/24' --cluster cluster.yaml

    vc dup on
    root_on head 'ip addr add 10.78.0.10/24 dev eth0'
    root_on n3 'ip addr flush dev eth0; ip addr add 10.78.0.13/24 dev eth0'
    cover head /etc/hosts 'printf "10.77.0.11 n1\n127.0.1.1 n2\n10.78.0.13 n3\n"'
    examine 1 --hosts 'n[1-3]'
    finds n2 network fault 'resolves to loopback'
    finds n3 network fault 'no common network.*both have the address'
    run_stops 3 'no common network' --hosts n1,n3
    run_stops 2 'n2: its name resolves to loopback' --hosts n1,n2
}

@test "Open MPI missing or of another version, a missing library, another architecture, a full disk" {
    start_again_with 8
    root_on n2 "mount --bind /dev/null '$(realpath "${TEST_MPIRUN:-/usr/bin/mpirun}")'"
    cover n3 "$(library libmpi.)" "sed 's/Open MPI v%d.%d.%d/Open MPI v%d.%d.77/' '$(library libmpi.)'"
    cover n4 "$(library libjansson.)" true
    on n5 'echo "[ \"\$DONE\" ] || DONE=1 exec linux32 sh -c \"\$BASH_EXECUTION_STRING\"" >.bashrc'
    root_on n6 'mkdir /home/tester/.cache
        for f in /home/tester/.cache /var/tmp /dev/shm; do mount -t tmpfs -o size=64k tmpfs $f; done
        mount -o remount,noexec /tmp'
    cover n7 "$(library libmpi.)" true
    examine 1 --hosts 'n[1-8]'
    finds n2 mpi fault 'mpirun is missing'
    finds n3 mpi fault 'Open MPI.*77'
    finds n4 program fault 'a library is missing.*libjansson'
    finds n5 program fault 'its architecture is'
    finds n6 disk fault 'disk is full'
    finds n7 program fault 'Open MPI is missing'
    holds '[.nodes[0, 7].checks.together] == ["ok", "ok"]'
    run_stops 2 'n3: ' --hosts n1,n3
    run_stops 2 'n5: its architecture is' --hosts n1,n5
    run_stops 3 'n6: its disk is full' --hosts n1,n6
}

@test "offline cores, a low power mode and an unusable GPU" {
    "$ROOT/tests/make-board" nano "$VC_DIR/shared/nano"
    on n2 "echo 'export CLUSTERRUN_SYSROOT=$VC_DIR/shared/nano CUDA_VISIBLE_DEVICES=' >.bashrc"
    examine 1 --hosts n1,n2
    finds n2 cores fault 'CPUs 2-3 are offline'
    finds n2 power fault 'power mode is 5W'
    finds n2 gpu fault 'no usable GPU'
    complains 'sudo nvpmodel -m 0'
    succeeds "${TINY[@]}" --hosts n1,n2
    complains 'warning: n2: its power mode is 5W'
}

@test "a slow link" {
    limit_link n2 50mbit || skip 'this kernel cannot limit a link'
    examine 1 --hosts 'n[1-3]'
    finds n2 link fault 'the link to n3 is far slower'
    holds '.links[1].bytes_per_second * 8 | . > 2e7 and . < 6e7'
}

@test "a link that stalls is blamed, and the next one is still measured" {
    # The round trips of a measurement, which are of one byte each.
    vc root n2 nft -f - <<'END'
table netdev stall {
    chain incoming {
        type filter hook ingress device eth0 priority 0
        ip saddr 10.77.0.11 ip length 53 tcp dport 1024 drop
    }
}
END
    examine 1 --hosts 'n[1-3]'
    finds n1 link fault 'the link to n2 cannot be measured'
    holds '[.links[].bytes_per_second > 0] == [false, true, true]'
}

@test "a drained Slurm node, and srun without PMIx" {
    vc slurm >/dev/null
    printf 'nodes: [n1, tester@n2]\nslurm: {}\n' | put cluster.yaml
    vc root head scontrol update nodename=n2 state=drain reason=fan
    root_on head 'for plugin in /usr/lib/*/slurm*/mpi_pmix*.so; do mount --bind /dev/null "$plugin"; done'
    examine 1 --cluster cluster.yaml
    finds n2 slurm fault 'drain'
    holds '[.findings[] | select(.check == "slurm" and (.text | test("PMIx"; "i")))] | length == 1'
}
