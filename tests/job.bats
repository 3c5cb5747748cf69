#!/usr/bin/env bats
# Job files, overrides and options.
load helpers

MACHINE=(--topology 'pack:2 core:4 pu:1')

# reads 'PRINTF TEXT' [KEY=VALUE...]
reads() {
    printf '%b' "$1" >job.yaml
    succeeds plan job.yaml "${MACHINE[@]}" "${@:2}"
}

# rejects 'PRINTF TEXT' 'PLACE' 'CAUSE'
rejects() {
    printf '%b' "$1" >job.yaml
    refuses "job.yaml:$2: " job.yaml
    complains "$3"
    [[ ! -e results ]]
}

@test "only the workload is required" {
    reads 'workload: pi\n'
    holds '.name == "job" and (.runs[0].settings | .terms == 1e9 and .device == "cpu" and .ranks == 8
        and .threads == 1 and .nodes == 1 and .repeat == 1 and .timeout == null and .streams == null)'
}

@test "files as people save them give the same settings" {
    reads 'workload: pi\nterms: 1048576\ndevice: cpu\noversubscribe: true\n'
    clean=$(value '.runs[].settings')
    while IFS= read -r text; do
        reads "$text"
        [[ $(value '.runs[].settings') == "$clean" ]] || die "differs: $text"
    done <<'END'
workload: pi\r\nterms: 1048576\r\ndevice: cpu\r\noversubscribe: true\r\n
\xef\xbb\xbfworkload: pi\nterms: 2^20\ndevice: cpu\noversubscribe: yes
---\n# a comment\nworkload: "Pi" # another\n\nterms: '1_048_576'\nDevice: CPU\noversubscribe: True\n...\n
%YAML 1.1\n---\nworkload:\tpi  \nterms: 1.048576e6\ndevice: cpu\noversubscribe: on\n---\n
{"workload": "pi", "terms": 1048576.0, "device": "cpu", "oversubscribe": true}
  workload: pi\n  terms:\n    - &n 1048576\n    - *n\n  <<: {device: cpu, oversubscribe: true, terms: 5}\n
END
    printf 'workload: pi\nterms: 2^20\ndevice: cpu\noversubscribe: true\n' | iconv -t UTF-16 >job.yaml
    succeeds plan job.yaml "${MACHINE[@]}"
    [[ $(value '.runs[].settings') == "$clean" ]]
}

@test "a key set to null is not set, but one left blank may have been forgotten" {
    reads 'workload: pi\n'
    clean=$(value '.runs[].settings')
    for null in '~' null NULL; do
        reads "workload: pi\n$(printf "%s: $null\\\\n" name terms timeout folder cluster slurm cases seed vars)"
        [[ $(value '.runs[].settings') == "$clean" ]] || die "differs: $null"
    done
    reads 'workload: pi\nname: "null"\nranks: 2\nranks_per_node: ~\ncases: [{}, {ranks: ~}]\n'
    holds '.name == "null" and [.runs[].settings.ranks] == [2, 8]'
    reads 'workload: command\ncommand: [echo, null, "{a}"]\nvars: {a: ~}\n'
    holds '.runs[0].settings | .command[1] == "null" and .vars.a == "~"'
    rejects 'workload: ~\n' 1:1 'no workload is set'
    rejects 'workload: nbody\noutput: [~, a]\n' 2:10 'cannot hold a null'
    rejects 'workload: nbody\noutput:\n' 2:8 'has no value'

    printf 'nodes: [a]\nuser: ~\nnetwork:\nssh_options: null\nmpirun_options: ~\n' >cluster.yaml
    succeeds init b --cluster cluster.yaml
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}" --cluster cluster.yaml
    holds '.nodes[0].host == "b" and (.runs[0].launch | index("~") == null)'
}

@test "an override of a var that the job neither declares nor uses is refused" {
    reads 'workload: command\ncommand: [echo, "{{b}}"]\nvars: {trial: 1}\ncases: [{}, {env: {A: "{a}"}}]\n' \
        vars.a=1 vars.trial=2
    holds '.runs[1].settings.vars == {trial: "2", a: "1"}'
    for name in b A; do
        refuses "vars.$name=2: the job has no var '$name'" plan job.yaml vars.a=1 "vars.$name=2"
    done
    succeeds plan job.yaml "${MACHINE[@]}" vars.a=1 vars.b=2 'env.B={b}'
}

@test "a wrong key is named with its place, and the nearest one" {
    rejects 'workload: pi\ntrems: 5\n' 2:1 "did you mean 'terms'?"
    rejects 'worklaod: pi\n' 1:1 "did you mean 'workload'?"
    rejects 'workload: pi\nranks-per-gpu: 2\n' 2:1 "did you mean 'ranks_per_gpu'?"
    rejects 'workload: pi\nslurm: {partiton: a}\n' 2:9 "did you mean 'partition'?"
    rejects 'workload: pi\nflavour: 2\n' 2:1 "unknown key 'flavour'"
    rejects 'workload: pi\nprecision: single\n' 2:1 'not a key of this workload'
    rejects 'workload: pi\nterms: 1\nterms: 2\n' 3:1 'repeated'
    rejects 'workload: pi\nterms: 1\nTerms: 2\n' 3:1 'repeated'
    rejects 'workload: pi\nranks: 1\nranks_per_node: 1\n' 3:1 'ranks_per_node and ranks (job.yaml:2:1)'
    rejects 'terms: 5\n' 1:1 'no workload is set'
    rejects '' 1:1 'no workload is set'
}

@test "a wrong value is named with its place, and what is allowed" {
    for terms in 0 -1 1.5 1000000000000001 1e999 2^64 1000000000000000.01 nan 0x10 many '{a: 1}'; do
        rejects "workload: pi\nterms: $terms\n" 2:8 'a whole number from 1 to 1e15'
    done
    rejects 'workload: pi\nterms: 1,000,000\n' 2:8 'write large numbers as 1000000'
    rejects 'workload: pi\nterms: [1, [2]]\n' 2:12 'not a list'
    rejects 'workload: pi\nterms: []\n' 2:8 'is empty'
    rejects 'workload: pi\nterms:\n' 2:7 'has no value'
    rejects 'workload: pie\n' 1:11 "not 'pie'"
    rejects 'workload: \xe2\x80\x9cpi\xe2\x80\x9d\n' 1:11 'curly quote'
    rejects 'workload: pi\ntimeout: 1:30\n' 2:10 '90s, 10m or 1h30m'
    rejects 'workload: pi\nslurm: {time: 30}\n' 2:15 '90s, 10m or 1h30m'
    rejects 'workload: pi\ncases: [{cluster: x}]\n' 2:10 'for the whole job'
}

@test "broken YAML is explained" {
    rejects 'workload: pi\n\tterms: 5\n' 2:1 'a tab is used as indentation'
    rejects 'workload: pi\nranks:\n\t- 1\n' 3:1 'a tab is used as indentation'
    rejects 'workload:pi\n' 1:1 'a colon and a space'
    rejects 'workload: pi\nterms:5\nranks: 1\n' 2:1 'a colon and a space'
    rejects 'workload:\xc2\xa0pi\nranks: 1\n' 1:10 'a no-break space'
    rejects '\x60\x60\x60yaml\nworkload: pi\n' 1:1 'is Markdown'
    rejects 'workload: pi\nranks: [1, 2\n' 3:1 'began on line 2'
    rejects 'workload: pi\n---\nworkload: pi\n' 3:1 'a second document'
    rejects 'workload: pi\nterms: *n\n' 2:8 'has no &n'
    rejects 'workload: pi\nname: caf\xe9\n' 2:10 'UTF-8'
    refuses 'cannot read absent.yaml' absent.yaml
    refuses 'Is a directory' .
}

@test "input past a limit is refused" {
    refuses 'larger than the limit of 1 MiB' /dev/zero
    rejects "terms: $(head -c 100000 /dev/zero | tr '\0' '[')" 1:39 '32 levels'
    list="[$(seq -s , 101)]"
    rejects "workload: pi\nterms: $list\nrepeat: $list\n" 3:1 '10,000 runs'
    {
        echo 'a0: &a0 [x, x, x, x, x, x, x, x, x]'
        for i in {1..20}; do echo "a$i: &a$i [$(printf "*a$((i - 1)), %.0s" {1..9})]"; done
    } >job.yaml
    refuses 'with its aliases written out' job.yaml
    reads "workload: pi\nranks: 1\nterms: [$(seq -s , 100)]\nrepeat: [$(seq -s , 100)]\n"
    holds '.runs | length == 10000'
}

@test "lists give every combination, and cases are laid over the rest" {
    reads 'workload: pi\nterms: [10, 20]\nranks: [1, 2]\n'
    holds '[.runs[].settings | [.terms, .ranks]] == [[10, 1], [10, 2], [20, 1], [20, 2]]'
    reads 'workload: pi\nranks: 3\ncases:\n- &a {terms: [1, 2]}\n- {<<: *a, ranks_per_node: 4}\n'
    holds '[.runs[].settings | [.terms, .ranks]] == [[1, 3], [2, 3], [1, 4], [2, 4]]'
}

@test "keys that do not apply become null, and equal runs are done once" {
    reads 'workload: pi\ndevice: [cpu, gpu]\nranks_per_gpu: [1, 2]\n' --gpus 1
    holds '[.runs[].settings | [.device, .ranks_per_gpu, .ranks, .streams]]
        == [["cpu", null, 8, null], ["gpu", 1, 1, 2], ["gpu", 2, 2, 2]]'
}

@test "overrides replace, sweep, and win over cases and rival keys" {
    reads 'workload: pi\nranks_per_node: 2\ncases: [{terms: 5}]\n' terms=7,2^3 ranks=3 name=a,b \
        timeout=1h30m slurm.time=2h
    holds '.name == "a,b" and [.runs[].settings | [.terms, .ranks, .ranks_per_node, .timeout]]
        == [[7, 3, null, 5400], [8, 3, null, 5400]]'
    refuses "rnaks=2: unknown key 'rnaks'; did you mean 'ranks'?" job.yaml rnaks=2
    refuses 'ranks=0: ranks must be' job.yaml ranks=0
    refuses 'keep one' job.yaml ranks=1 ranks_per_gpu=1
    refuses 'is not KEY=VALUE' job.yaml other.yaml
}

@test "usage errors" {
    refuses 'no job file is given'
    refuses "did you mean 'plan'?" pln "$JOBS/pi.yaml"
    refuses 'did you mean --json?' "$JOBS/pi.yaml" --jsno
    refuses '--out needs a value' "$JOBS/pi.yaml" --out
    refuses "--gpus is not an option of 'run'" "$JOBS/pi.yaml" --gpus 1
    refuses 'no help on' help pie
    refuses 'unknown key' "$JOBS/pi.yaml" x=1 --json
    holds '.status == "failed" and (.error | test("unknown key"))'
}

@test "help lists the keys, and docs/keys.md is up to date" {
    capture "$CLUSTERRUN" --help
    exited 0
    prints ranks_per_gpu
    capture "$CLUSTERRUN" help pi
    prints 'a whole number from 1 to 1e15; default 1e9'
    capture "$CLUSTERRUN" --version
    prints 'clusterrun 0.'
    "$CLUSTERRUN" help --markdown | diff - "$ROOT/docs/keys.md"
}

@test "cluster files and hostfiles" {
    plan=(plan "$JOBS/pi.yaml" "${MACHINE[@]}" ranks_per_node=1)
    printf '\xef\xbb\xbfNodes: ["j-[08-10]", me@head]\r\nuser: u\r\nssh_options:\r\n' >cluster.yaml
    succeeds "${plan[@]}" --cluster cluster.yaml
    holds '[.nodes[].host] == ["j-08", "j-09", "j-10", "head"]'
    printf '# note: two\r\na slots=2\r\n\r\nb slots = 1 max_slots=4 # small\r\na slots=1\r\n' >hosts
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}" --cluster hosts
    holds '[.runs[0].ranks[].host] == ["a", "a", "a", "b"]'

    echo 'nodes: [j-[1-4]]' >cluster.yaml
    refuses 'a host range needs quotes' "${plan[@]}" --cluster cluster.yaml
    printf 'nodes: [a]\nnetwork: eth0\n' >cluster.yaml
    refuses 'cluster.yaml:2:10: network must be a subnet' "${plan[@]}" --cluster cluster.yaml
    echo 'nodes: [n[1-2]]' >cluster.yaml
    refuses 'a host range needs quotes' "${plan[@]}" --cluster cluster.yaml
    printf 'nodes: [a]\nmpirun_options: [--mca btl self]\n' >cluster.yaml
    refuses 'cluster.yaml:2:18: make each word an item' "${plan[@]}" --cluster cluster.yaml
    printf 'a # old line ends\rb\r' >hosts
    succeeds "${plan[@]}" --cluster hosts
    holds '[.nodes[].host] == ["a", "b"]'
    echo 'a max_slots=1' >hosts
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}" --cluster hosts
    holds '.runs[0].settings.ranks == 1'
    printf 'n[1-999]\n%.0s' {1..3000} >hosts
    refuses 'with repeats' "${plan[@]}" --cluster hosts
    printf -- '- "n[1-999]"\n%.0s' {1..3000} | sed '1i nodes:' >cluster.yaml
    refuses 'with repeats' "${plan[@]}" --cluster cluster.yaml
    echo 'a b' >hosts
    refuses 'hosts:1:1: expected one host a line' "${plan[@]}" --cluster hosts
    # shellcheck disable=SC2016
    for host in -oProxyCommand=x 'a b' '$(id)' 'a;b' u@-x $'a\nb' 'a,'; do
        refuses 'cannot be a host name' "${plan[@]}" --hosts="$host"
    done
    refuses 'not a host range' "${plan[@]}" --hosts 'n[4-1]'
    refuses 'limit of 4096 hosts' "${plan[@]}" --hosts 'n[1-999999]x[1-999999]'
}

@test "counts after a colon, and the other words and comments of Open MPI's hostfiles" {
    # has 'HOST:RANKS ...' OPTION...
    has() {
        succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}" "${@:2}"
        holds "[.nodes[].host as \$h | \"\\(\$h):\\([.runs[0].ranks[] | select(.host == \$h)] | length)\"] | join(\" \") == \"$1\""
    }
    file_has() { printf '%b' "$2" >hosts && has "$1" --cluster hosts; }
    file_refused() { printf '%b' "$2" >hosts && refuses "$1" plan "$JOBS/pi.yaml" "${MACHINE[@]}" --cluster hosts; }

    has 'a:3 b:8 n1:2 n2:2 c:8' --hosts 'a:2,b,b,a:1,me@n[1-2]:2,c:*'
    file_has 'a:3 b:8 c:2' 'a:2\r\nb\r\nb\r\na:1 # note: more\r\nc slots=2\r\nc'
    file_has 'a:3 b:8' 'nodes:\n- a:2\n- b\n- a:1\n'
    file_has 'a:8' '{"nodes":["a"]}'
    file_has 'a:8' 'nodes: [a] # /*\nssh_options: [-i, /*/key, -F, //config]'
    file_has 'a:2 c:3 d:1' '// note: x\na cpu=2 // y: z\n/* b\nnote: b */ c count = 3 # /*\nd /**/ slots=1'
    file_has 'a:1 b:2 c:3 d:4' 'a slots-max=1\nb max_cpu=2\nc:5 count_max=3\nd slots=4 sockets=1 user-name=u port=22'
    file_has 'n1:8 n3:8' '^n2\nhead slots=0\nn[1-3]'
    "$CLUSTERRUN" init a:2 'n[1-2]:1' --cluster made.yaml
    has 'a:2 n1:1 n2:1' --cluster made.yaml

    file_refused 'hosts:2:1: this comment is never closed' 'a\n/* b\nc'
    file_refused 'hosts:3:1: ' '/*\n*/\na:two'
    file_refused 'count of a is given twice' 'a:2 slots=3'
    file_refused 'a has two ports' 'a port=1\na port=2'
    file_refused 'cannot be a user name' 'a username=-oProxyCommand'
    file_refused "not 'cpu_set'" 'a cpu_set=0-1'
    file_refused 'no nodes are named' 'a\n^a'
    for host in a: a:0 a:-1 a:1:2 a:1.5; do
        refuses 'only a count of slots' plan "$JOBS/pi.yaml" "${MACHINE[@]}" --hosts $host
    done
    for host in ::1 fd77:: fd77::12 me@fd77::12 '[fd77::12]:2' fe80::1%eth0 1:2:3:4:5:6:7:8:2; do
        refuses 'is an IPv6 address' plan "$JOBS/pi.yaml" "${MACHINE[@]}" --hosts "$host"
        file_refused 'is an IPv6 address' "$host slots=2"
    done
}

@test "the cluster is taken from the option, the job, the variable, then the user's file" {
    mkdir -p "$HOME/.config/clusterrun" folder
    for source in option job variable; do echo "$source" >"folder/$source"; done
    echo 'nodes: user' >"$HOME/.config/clusterrun/cluster.yaml"
    printf 'workload: pi\ncluster: job\n' >folder/job.yaml
    export CLUSTERRUN_CLUSTER=folder/variable
    succeeds plan folder/job.yaml "${MACHINE[@]}" --cluster folder/option
    holds '.nodes[0].host == "option"'
    succeeds plan folder/job.yaml "${MACHINE[@]}"
    holds '.nodes[0].host == "job"'
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}"
    holds '.nodes[0].host == "variable"'
    unset CLUSTERRUN_CLUSTER
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}"
    holds '.nodes[0].host == "user"'
}

@test "init writes the user's cluster file, and loses nothing of an earlier one" {
    unset CLUSTERRUN_CLUSTER
    file=$HOME/.config/clusterrun/cluster.yaml
    refuses 'name the nodes' init
    refuses 'cannot be a host name' init a 'b c'
    [[ ! -e $file ]]
    cp "$JOBS/pi.yaml" .
    refuses 'correct or remove that file' init a --cluster pi.yaml
    cmp pi.yaml "$JOBS/pi.yaml"
    succeeds init a --cluster 'my boards'
    complains "doctor --cluster 'my boards'"
    succeeds init 'j-[1-2]' head
    printf '# mine\nuser: me\n' >>"$file"
    cp "$file" earlier
    succeeds init 'j-[1-3]'
    cmp earlier "$file.1"
    grep -qx 'user: me' "$file"
    succeeds plan "$JOBS/pi.yaml" "${MACHINE[@]}"
    holds '[.nodes[].host] == ["j-1", "j-2", "j-3"]'
}
