#!/usr/bin/env bats
# Faults that only Open MPI would meet, each really set up. The tests share one cluster.
# shellcheck disable=SC2016
load helpers

PAIR=(jobs/pi.yaml device=cpu terms=1e6 repeat=1 ranks_per_node=1 --hosts 'n[1-2]')
CROWD=(jobs/pi.yaml device=cpu terms=1e6 repeat=1 ranks=4 oversubscribe=true --hosts solo@n1)
LARGE_MESSAGES=(jobs/nbody.yaml device=cpu bodies=2048 steps=1 repeat=1 ranks_per_node=1 --hosts 'n[1-2]')
SETTINGS=.openmpi/mca-params.conf

# Bats 0.4 has no setup_file, so the first test leaves the cluster for the others.
setup() {
    local kept=$BATS_TMPDIR/clusterrun-probe-$PPID
    if [[ -s $kept ]]; then
        WORK=$(<"$kept")
        export VC_DIR=$WORK/cluster CLUSTERRUN=$WORK/clusterrun
    else
        cluster_setup 2
        echo "$WORK" >"$kept"
        # It goes when Bats does, however that ends.
        setsid -f sh -c 'tail --pid="$1" -s 0.2 -f /dev/null; "$2" down; rm -rf "$3" "$4"' sh \
            "$PPID" "$ROOT/scripts/virtual-cluster" "$WORK" "$kept" </dev/null &>/dev/null 3>&- 4>&-
    fi
}

teardown() {
    local i
    [[ -n ${VC_DIR:-} ]] || { cluster_teardown; return; }
    on head 'rm -rf results'
    for i in 1 2; do
        root_on "n$i" "nft flush ruleset
            ip link del docker0 2>/dev/null || true
            ip addr flush dev eth0; ip addr add 10.77.0.1$i/24 dev eth0; ip link set eth0 mtu 1500
            mount -o remount,size=256m /dev/shm
            umount /etc/openmpi 2>/dev/null || true
            rm -rf /home/tester/.bashrc /home/tester/.openmpi"
    done
}

# firewall HOST 'RULE': for what arrives there.
firewall() {
    vc root "$1" nft -f - <<END
table netdev wall {
    chain incoming {
        type filter hook ingress device eth0 priority 0
        $2
    }
}
END
}

# admit_only HOST PORTS: besides ssh.
admit_only() {
    firewall "$1" "tcp dport != { 22, $2 } tcp flags & (syn | ack) == syn drop"
}

# user_sets HOST 'LINE'...
user_sets() {
    printf '%s\n' "${@:2}" | on "$1" "mkdir -p .openmpi; cat >$SETTINGS"
}

# system_sets HOST 'LINE': in a private copy of the system's file.
system_sets() {
    [[ $(realpath "${TEST_MPIRUN:-/usr/bin/mpirun}") == /usr/bin/* ]] || return 0
    root_on "$1" "mkdir -p /run/openmpi; cp -L /etc/openmpi/* /run/openmpi
        echo '$2' >>/run/openmpi/openmpi-mca-params.conf; mount --bind /run/openmpi /etc/openmpi"
}

add_docker0() {
    root_on "$1" 'ip link add name docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0'
}

runs() {
    succeeds "$@"
    holds '.runs[0].verified'
}

# program_runs '[WORD, ...]' [LINE]: on both nodes.
program_runs() {
    printf '%s\n' 'workload: command' "command: $1" 'timeout: 60' "${2:-}" | put job.yaml
    succeeds job.yaml device=cpu repeat=1 ranks_per_node=1 --hosts 'n[1-2]'
}

# limit 'ULIMIT COMMANDS': for solo@n1. Linux counts a user's processes across all virtual clusters.
limit() {
    root_on n1 'test -d /home/solo' || add_user n1 solo $((30000 + PPID % 30000))
    root_on n1 "echo '$1' >/home/solo/.bashrc"
}

# is_refused 'CAUSE' 'REMEDY' ARGUMENT...: within 10 s.
is_refused() {
    PATIENCE=10 capture "$CLUSTERRUN" "${@:3}"
    ((status == 2)) || exited 3
    complains "$1"
    complains "$2"
}

# examine EXIT_CODE HOSTS
examine() {
    capture "$CLUSTERRUN" doctor --json --hosts "$2"
    exited "$1"
    holds '[.findings[] | .text, .remedy // "" | test("clusterrun doctor")] | any | not'
}

# finds LEVEL 'CAUSE' 'REMEDY'
finds() {
    holds "any(.findings[]; .level == \"$1\" and (.text | contains(\"$2\")) and (.remedy | contains(\"$3\")))"
}

@test "a sound cluster gets no workaround" {
    succeeds plan "${PAIR[@]}"
    holds '.runs[0].launch | map(test("port|exclude")) | any | not'
    program_runs '[sh, -c, "! env | grep -e LD_PRELOAD -e OMPI_MCA_shmem="]'
}

@test "two addresses on one port, for a workload and for the user's own MPI program" {
    root_on n1 'ip addr add 10.77.0.111/24 dev eth0'
    root_on n2 'ip addr add 192.168.7.2/24 dev eth0 label eth0:1'
    runs "${PAIR[@]}"
    for i in 1 2; do
        root_on "n$i" "ip addr flush dev eth0
            ip addr add 169.254.$i.7/16 dev eth0 scope link; ip addr add 10.77.0.1$i/24 dev eth0"
    done
    runs "${PAIR[@]}"
    "$(dirname "${TEST_MPIRUN:-/usr/bin/mpirun}")/mpicc" -x c -o "$VC_DIR/shared/barrier" - <<'END'
#include <mpi.h>
int main(void) { return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }
END
    program_runs "[$VC_DIR/shared/barrier]" 'env: {OMPI_MCA_btl_tcp_if_exclude: lo, LD_PRELOAD: libm.so.6}'
}

@test "a firewall that admits only some ports" {
    admit_only n1 32768-65535
    admit_only n2 50000-50100
    runs "${PAIR[@]}"
}

@test "a firewall that admits only an unusual range is refused, until the range is named" {
    admit_only n1 7700-7799
    admit_only n2 7700-7799
    is_refused 'firewall' 'sudo ufw allow from 10.77.0.0/24' "${PAIR[@]}"
    user_sets n2 'btl_tcp_port_min_v4 = 7700'
    runs "${PAIR[@]}"
}

@test "links that lose large packets are used with small ones, and refused if they lose those too" {
    for host in n1 n2; do root_on $host 'ip link set eth0 mtu 9000 gso_max_segs 1'; done
    runs "${LARGE_MESSAGES[@]}"
    firewall n2 'ip saddr 10.77.0.11 ip length > 200 drop'
    is_refused 'its data is lost' 'ip link show eth0' "${PAIR[@]}"
}

@test "a tiny /dev/shm, and ulimits that can be raised or worked around" {
    root_on n2 'mount -o remount,size=2m /dev/shm'
    limit true
    runs "${CROWD[@]:0:6}" nodes=2 --hosts solo@n1,n2 # which also copies the program, before ulimit -f
    limit 'ulimit -Sn 30; ulimit -Su 16; ulimit -Sv 250000; ulimit -f 2000'
    runs "${CROWD[@]}"
}

@test "hard ulimits that leave room for one rank but not for several" {
    limit 'ulimit -n 36'
    is_refused 'limit on open files (ulimit -n) is 36' 'solo - nofile' "${CROWD[@]}"
    limit 'ulimit -u 18'
    is_refused '(ulimit -u) is 18' 'solo - nproc' "${CROWD[@]}"
}

@test "the owner's lists of interfaces, in any node's files or environment" {
    add_docker0 n1
    add_docker0 n2
    user_sets n1 'btl_tcp_if_include = eth0,docker0' 'oob_tcp_if_include = wlan7'
    user_sets n2 'btl_tcp_if_exclude = lo' 'oob_tcp_if_exclude = docker0'
    runs "${PAIR[@]}"
    for host in n1 n2; do on $host "rm $SETTINGS"; done
    system_sets n1 'btl_tcp_if_exclude = lo,eth0'
    on n2 'echo "export OMPI_MCA_btl_tcp_if_exclude=lo" >.bashrc'
    runs "${PAIR[@]}"
    user_sets n2 'btl_tcp_if_include = eth0' 'btl_tcp_if_exclude = lo'
    is_refused "n2: Open MPI refuses to have both" "sed -i" "${PAIR[@]}"
    on n2 "$(grep -o 'sed -i [^"]*' "$WORK/.err")"
    runs "${PAIR[@]}"
}

@test "a list of interfaces that works is followed" {
    for i in 1 2; do
        root_on "n$i" "ip addr add 10.88.0.$i/24 dev eth0"
        user_sets "n$i" 'btl_tcp_if_include = 10.88.0.0/24'
    done
    succeeds plan "${PAIR[@]}"
    holds '.runs[0].launch | index("btl_tcp_if_include") == null and index("10.88.0.0/24") != null'
    runs "${PAIR[@]}"
}

@test "the owner's launcher, hostfile and transports" {
    on n1 'echo elsewhere >hosts'
    user_sets n1 'btl = self,vader' 'plm_rsh_args = -p 2222' 'orte_rsh_agent = rsh' \
        'orte_default_hostfile = /home/tester/hosts' 'rmaps_base_no_oversubscribe = 1'
    user_sets n2 'btl = ^tcp' 'pml = cm'
    printf 'nodes: [n1, n2]\nmpirun_options: [--mca, plm_rsh_agent, ssh]\n' | put cluster.yaml
    capture "$ROOT/scripts/virtual-cluster" exec head env OMPI_MCA_plm=isolated \
        clusterrun "${PAIR[@]:0:5}" --cluster cluster.yaml
    exited 0
    user_sets n1 'pml = absent'
    is_refused 'pml = absent in /home/tester/.openmpi' 'try without your own settings' "${PAIR[@]}"
}

@test "doctor notes what is worked around" {
    for host in n1 n2; do root_on $host 'ip link set eth0 mtu 9000 gso_max_segs 1'; done
    root_on n1 'ip addr add 10.77.0.111/24 dev eth0; mount -o remount,size=2m /dev/shm'
    admit_only n2 32768-65535
    user_sets n2 'btl_tcp_if_exclude = lo'
    capture "$CLUSTERRUN" doctor --json --hosts 'n[1-2]'
    holds 'all(.findings[]; .level == "note" or (.text | test("far slower")))' # by our own load
    holds '[.nodes[].checks | .pi, .together] | unique == ["ok"]'
    holds '.links | length == 2 and all(.bytes_per_second > 0)'
    finds note 'two addresses' 'ip address del 10.77.0.111/24 dev eth0'
    finds note 'firewall' 'ufw allow'
    finds note 'MTU of 1500' 'ip link set eth0 mtu 1500'
    finds note '/dev/shm' 'remount'
    finds note 'btl_tcp_if_exclude = lo' 'plan'
}

@test "doctor finds what a run refuses, and never sends the user to doctor" {
    limit 'ulimit -n 36'
    examine 1 solo@n1
    finds fault 'ulimit -n' 'solo - nofile 65536'
    admit_only n1 23
    user_sets n2 'pml = absent'
    examine 1 'n[1-2]'
    finds fault 'n2 cannot connect to n1' 'ufw allow from 10.77.0.0/24'
    finds fault 'a tiny pi job' 'pml = absent'
}
