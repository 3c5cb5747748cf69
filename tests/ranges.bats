#!/usr/bin/env bats
# Ranges and lists of lists, in files and on the command line.
load helpers

# sweeps 'RANGE' 'VALUES': of a var, which keeps them as text.
sweeps() {
    printf '%s\n' 'workload: command' 'command: [echo, "{x}"]' "vars: {x: $1}" 'device: cpu' >job.yaml
    succeeds plan job.yaml
    [[ $(value '[.runs[].settings.vars.x] | join(" ")') == "$2" ]] || die "$1 is not $2"
}

@test "a range gives the values that would have been typed, its end included" {
    sweeps '{from: 1, to: 4}' '1 2 3 4'
    sweeps '{from: 3, to: 3}' 3
    sweeps '{from: 0, to: 10, step: 4}' '0 4 8'
    sweeps '{from: -0.3, to: 0.3, step: 0.1}' '-0.3 -0.2 -0.1 0 0.1 0.2 0.3'
    sweeps '{from: 3, to: 1, step: -1}' '3 2 1'
    sweeps '{from: 2^10, to: 2^13, times: 2}' '1024 2048 4096 8192'
    sweeps '{From: 1e3, To: 1e6, Times: 10}' '1000 10000 100000 1000000'
    sweeps '{from: 1, to: 1e-3, times: 0.1}' '1 0.1 0.01 0.001'
}

@test "it works for a key, a variable and a case, and on the command line" {
    succeeds plan "$JOBS/pi.yaml" device=cpu ranks=1 'terms={from: 1e14, to: 1e15, step: 3e14}'
    holds '[.runs[].settings.terms] == [1e14, 4e14, 7e14, 1e15]'
    cat >job.yaml <<'END'
workload: command
command: [echo, "{size}"]
device: cpu
ranks: 1
vars: {size: 1}
cases:
  - env:
      N:
        from: 1
        to: 2
END
    succeeds job.yaml 'size={from: 5, to: 6}' --out out
    holds '[.runs[].settings | .vars.size + .env.N] | sort == ["51", "52", "61", "62"]'
    succeeds plan out/job.yaml
    holds '.runs | length == 4'
    succeeds plan job.yaml 'size={a,b}'
    holds '[.runs[].settings.vars.size] | unique == ["b}", "{a"]'
    for text in '{"from": 5}' '{step: 5}'; do
        succeeds plan job.yaml "size=$text"
        [[ $(value '.runs[0].settings.vars.size') == "$text" ]]
    done
    refuses 'size=[1' plan job.yaml 'size=[1, {from: 4, to: 6}]'
}

@test "a bad range is refused with its place and the remedy" {
    while IFS='|' read -r range words; do
        printf 'workload: pi\nterms: %s\n' "$range" >job.yaml
        refuses "$words" job.yaml
        complains job.yaml:2:
        refuses "$words" "$JOBS/pi.yaml" "terms=$range"
    done <<'END'
{from: 1}|needs both from and to
{from: 5, to: 1}|negative step
{from: 1, to: 5, step: 0}|cannot be 0
{from: 1, to: 5, times: 1}|not 1
{from: 0, to: 5, times: 2}|neither can be 0
{from: 1, to: 5, step: 1, times: 2}|keep one
{from: 1, to: 5, by: 2}|but no 'by'
{from: 1, to: many}|must be a plain number
{from: 1, to: 1e15}|limit of 10,000 runs
{from: 10000000000000001, to: 10000000000000003}|write them as a list
{from: 1, to: 3, step: 0.5}|whole number
END
    # Older libyaml refuses this itself.
    printf 'workload: pi\nterms: {from:1, to:5}\n' >job.yaml
    refuses job.yaml:2: job.yaml
    grep -q "a colon and a space\|unexpected ':'" .err
}

@test "a list of lists sweeps the command from the command line" {
    echo '{workload: command, command: [echo], device: cpu, ranks: 1}' >job.yaml
    succeeds plan job.yaml 'command=[[echo, "a,b"], [printf, c]]'
    holds '[.runs[].settings.command] == [["echo", "a,b"], ["printf", "c"]]'
    refuses 'command=[[echo' job.yaml 'command=[[echo, a], [b]'
}
