#!/usr/bin/env bats
# Logins as people have them, each really set up. The tests share one cluster, so each one undoes
# what it changes. `plan` logs in and checks the nodes as a run does, and is quicker.
# shellcheck disable=SC2016
load helpers

TINY=(jobs/pi.yaml device=cpu terms=1e6 ranks_per_node=1)

# Bats 0.4 has no set-up for a whole file. So the first test starts the cluster, together with a
# process that takes it down once the parent of all tests has gone.
setup() {
    local kept=${BATS_TMPDIR:-/tmp}/clusterrun-logins.$PPID
    if [[ ! -e $kept ]]; then
        cluster_setup 3
        ln -s "$WORK" "$kept"
        setsid -f sh -c 'tail --pid="$0" -s 0.2 -f /dev/null; "$1" down; rm -rf "$2" "$3"' \
            "$PPID" "$ROOT/scripts/virtual-cluster" "$WORK" "$kept" </dev/null &>/dev/null 3>&- 4>&-
    fi
    WORK=$(readlink "$kept")
    export VC_DIR=$WORK/cluster CLUSTERRUN=$WORK/clusterrun
    UNDO=()
}

teardown() {
    local i
    for ((i = ${#UNDO[@]} - 2; i >= 0; i -= 2)); do root_on "${UNDO[i]}" "${UNDO[i + 1]}"; done
    [[ -z ${VC_DIR:-} ]] || on head 'rm -rf .ssh/config .ssh/known_hosts results'
}

# change HOST 'COMMAND' 'COMMAND THAT UNDOES IT': both as root, in tester's home.
change() {
    root_on "$1" "cd /home/tester; $2"
    UNDO+=("$1" "cd /home/tester; $3")
}

# cover HOST FILE 'SHELL COMMAND': replaces the file there by what the command prints.
cover() {
    change "$1" "f=\$(mktemp -p /run); ($3) >\$f; chmod 644 \$f; mount --bind \$f $2" "umount -l $2"
}

# name 'ADDRESS NAME...'...: further lines of the head's /etc/hosts.
name() {
    cover head /etc/hosts "cat /etc/hosts; printf '%s\n' $(printf "'%s' " "$@")"
}

# disk HOST FOLDER MOUNT_OPTIONS
disk() {
    change "$1" "install -d -o tester $2; mount -t tmpfs -o uid=tester,$3 tmpfs $2" "umount -l $2"
}

# interface HOST NAME ADDRESS
interface() {
    change "$1" "ip link add name $2 up type bridge; ip addr add $3 dev $2" "ip link del $2"
}

# sshd HOST PORT OPTION...: a second one.
sshd() {
    change "$1" "/usr/sbin/sshd -f $VC_DIR/state/sshd_config -p $2 -oPidFile=/run/sshd-$2.pid ${*:3}
        until test -s /run/sshd-$2.pid; do sleep 0.05; done" "kill \$(cat /run/sshd-$2.pid)"
}

# stops EXIT_CODE HOSTS
stops() {
    capture "$CLUSTERRUN" plan "${TINY[@]}" --hosts "$2"
    exited "$1"
}

# says HOST 'CAUSE' 'REMEDY'
says() {
    grep -F -- "$1: $2" "$WORK/.err" | grep -qF -- "$3" || die "$1 lacks '$2' with '$3'"
}

@test "the head is known by any of its addresses and names, and is one node under several" {
    change head 'mv .ssh/authorized_keys .ssh/away' 'mv .ssh/away .ssh/authorized_keys'
    interface head wifi 10.88.0.1/24
    name '10.77.0.10 head.local master' '127.0.1.1 head.lab.test boss' '127.0.0.1 localhost.localdomain'
    printf 'Host alias\nHostName 10.77.0.10\n' | put .ssh/config
    names=10.77.0.10,10.88.0.1,head.local,MASTER,head.lab.test,boss,localhost.localdomain,127.0.1.1
    succeeds "${TINY[@]}" --hosts "$names,n1,alias,tester@head,localhost"
    holds '[.nodes[].host] == ["10.77.0.10", "n1"] and .runs[0].verified'
    succeeds plan "${TINY[@]}" --hosts master:1,10.77.0.10:2
    holds '[.nodes[] | [.host, .slots]] == [["master", 3]]'
}

@test "what only looks like the head is reached by ssh" {
    change head 'mv .ssh/authorized_keys .ssh/away' 'mv .ssh/away .ssh/authorized_keys'
    interface head docker0 172.17.0.1/16
    name '10.77.0.11 head.elsewhere.test' '10.77.0.10 moved' '10.77.0.12 two' '172.17.0.1 two'
    on head 'ssh -f -N -L 2222:10.77.0.13:22 n3 >/dev/null 2>&1'
    UNDO+=(head 'kill $(pgrep -f "^ssh -f -N")')
    printf 'Host moved\nHostName n2\nHost tunnel\nHostName localhost\nPort 2222\n' | put .ssh/config
    succeeds plan "${TINY[@]}" --hosts head,head.elsewhere.test,moved,tunnel
    holds '.nodes | length == 4'
    capture "$CLUSTERRUN" plan "${TINY[@]}" --hosts head,two --json
    [[ $status != 0 ]] || holds '.nodes | length == 2' # ssh may take our docker0, and then fails
}

@test "a name server that never answers holds up nothing" {
    cover head /etc/nsswitch.conf "sed 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf"
    cover head /etc/resolv.conf 'printf "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n"'
    change head 'nft "table ip deaf { chain in { type filter hook input priority 0; udp dport 53 drop; }; }"' \
        'nft delete table ip deaf'
    # Only clusterrun's own look-up meets that server, and would take 150 s.
    put bin/ssh <<'END'
#!/bin/sh
test "$1" = -G || set -- -oHostName=n1 "$@"
exec /usr/bin/ssh "$@"
END
    change head 'chmod +x bin/ssh' 'rm bin/ssh'
    succeeds plan "${TINY[@]}" --hosts head,board.test
    holds '.nodes | length == 2'
}

@test "ssh settings for interactive use" {
    put .ssh/config <<'END'
IgnoreUnknown UseKeychain,SessionType,StdinNull,ForkAfterAuthentication
UseKeychain yes
Host n1
    RemoteCommand tmux new -A
    RequestTTY force
    PermitLocalCommand yes
    LocalCommand cat
Host n2
    SessionType none
    StdinNull yes
    ForkAfterAuthentication yes
Host *
    ControlMaster auto
    ControlPath ~/.ssh/master-%h
    ControlPersist 10m
    LocalForward 8888 localhost:8888
    ExitOnForwardFailure yes
    VisualHostKey yes
END
    printf 'nodes: [n1, n2, n3]\nssh_options: [-tt, -n]\n' | put cluster.yaml
    succeeds "${TINY[@]}" --cluster cluster.yaml
    holds '.runs[0].verified and (.nodes | length == 3)'
    within 30 no_process_is_left
}

@test "a hostfile's port and user" {
    sshd n1 2201
    printf 'Host n1\nPort 9\nUser pi\n' | put .ssh/config
    echo 'n1:1 port=2201 username=tester // the board behind the router' | put hosts
    succeeds plan "${TINY[@]}" --cluster hosts
}

@test "a home that is noexec, too small or read-only, and a full /tmp" {
    disk n1 .cache noexec
    disk n2 .cache size=64k
    change n2 'mount -o remount,size=4k /tmp; head -c 4096 /dev/zero >/tmp/filler' \
        'rm /tmp/filler; mount -o remount,size=1g /tmp'
    disk n3 .cache ro
    change n3 'install -d -m 777 /var/tmp/clusterrun-cache-2077' 'rmdir /var/tmp/clusterrun-cache-2077'
    succeeds "${TINY[@]}" --hosts 'n[1-3]'
    holds '.runs[0].verified'
    for host in n1 n2; do
        on $host 'test -x /var/tmp/clusterrun-cache-2077/*/*/clusterrun; test -z "$(find .cache -type f)"'
    done
    on n3 'test -x /tmp/clusterrun-cache-2077/n3/*/clusterrun' # the first was another user's

    remount='for folder in /var/tmp /tmp /dev/shm; do mount -o remount,'
    change n1 "${remount}noexec \$folder; done" "${remount}exec \$folder; done"
    stops 3 n1
    says n1 'its disk is full, read-only or noexec' '/var/tmp/clusterrun-cache-2077/n1 is noexec'
}

@test "a submitted job's copy is found in a spare folder, even once the home is mended" {
    vc slurm >/dev/null
    root_on n1 'mount -o remount,noexec /home'
    capture "$CLUSTERRUN" submit "${TINY[@]}" --hosts n1 --out submitted
    root_on n1 'mount -o remount,exec /home'
    exited 0
    within 60 on head 'test -z "$(squeue -h)"'
    on n1 'test -s /var/tmp/clusterrun-cache-2077/n1/.jobs/*/result.json'
    succeeds fetch submitted
    holds '.runs[0].verified'
}

@test "nodes with IPv6 only" {
    for host in head:10 n2:12 n3:13; do
        change "${host%:*}" "ip addr add fd77::${host#*:}/64 dev eth0 nodad" 'ip -6 addr flush dev eth0'
    done
    change n2 'ip addr del 10.77.0.12/24 dev eth0' 'ip addr add 10.77.0.12/24 dev eth0'
    name 'fd77::12 six' 'fd77::13 both' 'fd78::1 far'
    stops 2 n1,six
    says six 'it has no IPv4 address' 'IPv6-only'
    for host in n1 n2; do interface $host docker0 172.17.0.1/16; done
    stops 2 n1,six
    says six 'it has no IPv4 address' 'IPv6-only'
    stops 2 n1,far
    says far 'its name has only an IPv6 address' 'needs IPv4'
    succeeds plan "${TINY[@]}" --hosts n1,both
}

@test "the remedy does not depend on what ssh, a banner or a login script prints" {
    root_on n1 'echo "Could not resolve it? Connection refused? No space left? It timed out." >/run/banner'
    sshd n1 2202 -oBanner=/run/banner -oAuthorizedKeysFile=none
    change n2 'echo "echo \"Permission denied (publickey), libmpi\" >&2; exit 1" >.bashrc' 'rm .bashrc'
    on head 'ssh-keygen -q -t ed25519 -N "" -f other <&-; echo "[n3]:2203 $(cat other.pub)" >old_keys'
    sshd n3 2203
    put .ssh/config <<'END'
Host keyless
    HostName n1
    Port 2202
Host closed
    HostName n1
    Port 2299
Host flashed
    HostName n3
    Port 2203
    GlobalKnownHostsFile ~/old_keys
Host stranger
    HostName n3
    GlobalKnownHostsFile /dev/null
END
    for level in QUIET INFO; do
        printf 'nodes: [keyless, closed, flashed, stranger, n2]\nssh_options: [-oLogLevel=%s]\n' $level | put cluster.yaml
        capture "$CLUSTERRUN" plan "${TINY[@]}" --cluster cluster.yaml
        exited 3
        says keyless 'it does not take your key' 'ssh-copy-id -p 2202 keyless'
        says closed 'no sshd answers' '10.77.0.11 and port 2299'
        says flashed 'its host key has changed' 'ssh-keygen -f /home/tester/old_keys -R "[n3]:2203"'
        says stranger 'its host key is unknown' "run 'ssh stranger' once"
        says n2 'the login works, but runs no command' '.bashrc'
    done
}

@test "a key that is missing, locked or open to others, and options that ssh refuses" {
    change head 'cp -p .ssh/id_ed25519 .ssh/kept' 'mv .ssh/kept .ssh/id_ed25519'
    on head 'chmod 644 .ssh/id_ed25519'
    stops 3 n1
    says n1 'ssh ignores your key' 'chmod 600 /home/tester/.ssh/id_ed25519'
    on head 'chmod 600 .ssh/id_ed25519; ssh-keygen -q -p -a 1 -P "" -N secret -f .ssh/id_ed25519 >/dev/null'
    stops 3 n1
    says n1 'your key needs a passphrase' 'ssh-add'
    on head 'rm .ssh/id_ed25519'
    stops 3 n1
    says n1 'ssh wants a password, since you have no key' 'ssh-keygen'
    echo 'Prot 22' | put .ssh/config
    stops 3 n1
    says n1 'ssh refuses its options' '.ssh/config'
}
