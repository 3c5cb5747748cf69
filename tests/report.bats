#!/usr/bin/env bats
# shellcheck disable=SC2016
load helpers
load made-results

SCALING='[1, 2, 4 | run({ranks: .}; 4 / . | steady)]'

reports() {
    capture "$CLUSTERRUN" report "$@"
    exited 0
}

# column TITLE: from CSV without quoted commas on standard output, as one line.
column() {
    awk -F, -v title="$1" 'NR == 1 { while (i <= NF && $++i != title); next } { printf "%s;", $i }' .out
}

lacks() {
    ! grep -qF -- "$1" "${2:-.out}" || die "${2:-the output} has: $1"
}

@test "a format-1 result opens in every format" {
    for format in table csv markdown html; do
        reports "$FIXTURE" --format $format
        prints pi-scaling
        prints 'would need 64 cores'
        prints 3.141592653089793
    done
    succeeds report "$FIXTURE"
    near '[.runs[].speedup]' '[1, 0.917, null]'
}

@test "a single run gets its page and CSV without gnuplot being started" {
    mkdir bin
    printf '#!/bin/sh\ntouch %q\n' "$WORK/started" >bin/gnuplot
    chmod +x bin/gnuplot
    PATH=$WORK/bin:$PATH capture "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu ranks=1 terms=1000 --out out
    exited 0
    [[ ! -e started && ! -e out/plots ]]
    grep -q '<h2>Placement' out/report.html
    reports out
    cmp .out out/report.txt
    reports out/result.json --format csv
    cmp .out out/results.csv
}

@test "CSV has every digit, and empty cells for what was not measured" {
    made r.json "$SCALING" '.runs[1].energy = {joules: 12.5, watts: 6.25, work_per_joule: 16e7, source: "VDD_IN"}'
    reports r.json --format CSV
    [[ $(column ranks) == '1;2;4;' && $(column speedup) == '1;2;4;' ]]
    [[ $(column joules) == ';12.5;;' && $(column energy_source) == ';VDD_IN;;' ]]
    [[ $(column answer_pi) == 3.141592653089793\;* ]]
    [[ $(awk -F, '{ print NF }' .out | sort -u | wc -l) == 1 ]]
}

@test "the page holds its plots, which are also left with their data and scripts" {
    needs_gnuplot
    made r.json "$SCALING" '.runs[].energy = {joules: 12.5, watts: 6.25, work_per_joule: 16e7, source: "VDD_IN"}'
    reports r.json --out out --format markdown
    prints '![Speed-up](plots/speedup.svg)'
    prints '| 12.5 | 6.25 | 1.6e8 |'
    prints 'energy source: VDD_IN'
    [[ $(grep -c '<svg' out/report.html) == 6 ]]
    [[ $(grep -cE '<script|<link|src=|href=.[^#]' out/report.html) == 0 ]]
    grep -q '>ideal<' out/plots/speedup.svg
    grep -qx '4 4 3.9604 4.0404 4 0' out/plots/speedup.dat
    cd out/plots
    for plot in time speedup efficiency split energy; do
        mv $plot.svg before
        gnuplot -d $plot.gp
        cmp <(grep -E '<(path|text)' before) <(grep -E '<(path|text)' $plot.svg)
    done
}

@test "without gnuplot the tables remain, and the page's remedy brings the plots" {
    mkdir out
    made out/result.json "$SCALING"
    capture env PATH=/nonexistent "$CLUSTERRUN" report out --out out
    exited 0
    grep -q '<td>4.00x' out/report.html
    grep -q 'apt install gnuplot-nox.*clusterrun report RESULT --out RESULT' out/report.html
    [[ -s out/plots/speedup.dat && ! -e out/plots/speedup.svg ]]
    needs_gnuplot
    reports out --out out
    grep -q '<svg' out/report.html
}

@test "several results are laid over one another, under names that tell them apart" {
    mkdir monday tuesday
    made monday/result.json "$SCALING"
    made tuesday/result.json '[1, 2 | run({ranks: .}; 3 | steady)]'
    reports monday/ tuesday/result.json --format csv --out both
    [[ $(column result) == 'monday;monday;monday;tuesday;tuesday;' && $(column speedup) == '1;2;4;1;1;' ]]
    refuses 'not a new or empty folder' report monday tuesday --out monday
    succeeds report monday monday
    holds 'length == 2'
    needs_gnuplot
    grep -q '>monday<' both/plots/speedup.svg
    grep -q '>tuesday<' both/plots/speedup.svg
}

@test "a workload's pictures are drawn from what it declares" {
    needs_gnuplot
    succeeds "$JOBS/nbody-figure8.yaml" device=cpu repeat=2 --out out
    holds '.runs[0] | (.positions | length) == 3 and (.energies | length) == 21
        and (.energies[-1][1] | fabs) == .answer.energy_drift and (.energies[-1][0] - 6.32591398 | fabs < 1e-9)'
    grep -q 'Bodies in motion' out/report.html
    [[ $(grep -c '<svg' out/report.html) == 2 && $(grep -vc '^#' out/plots/energies.dat) == 21 ]]
    succeeds "$JOBS/nbody.yaml" device=cpu bodies=1 steps=1 --out one
    [[ $(grep -c '<svg' one/report.html) == 2 ]]
}

@test "users' text stays text in HTML, CSV, Markdown, gnuplot and the terminal" {
    export TEXT=$'=A1|*b*<i>&"\'`touch ran`@x\\\e[2J\n#_^{%s}'
    made a.json "$SCALING" '.name = env.TEXT | .nodes[0].cpu = env.TEXT | .warnings = [env.TEXT]'
    made b.json "$SCALING"
    out=$'o "\'`touch ran`\nut'
    reports a.json b.json --out "$out"
    lacks $'\e'
    lacks '<i>' "$out/report.html"
    grep -qF '=A1|*b*&lt;i&gt;&amp;' "$out/report.html"
    reports a.json --format csv
    prints $'"\'=A1|*b*<i>&""\'`touch'
    reports a.json --format markdown
    prints '| CPU | =A1\|\*b\*&lt;i\>\&"'\''\`touch ran\`@x\\?\[2J \#\_^{%s} |'
    [[ -z $(find . -name ran) ]]
    needs_gnuplot
    [[ $(grep -c '<svg' "$out/report.html") == 5 ]]
    grep -qF '#_^{' "$out/plots/speedup.svg"
}

@test "what was not measured is left out or shown as a dash, never as 0 or nan" {
    made r.json '[run({ranks: 2}; 1 | steady)]' 'del(.started) | .runs[0] |= (del(.phases) | .rate.value = null
        | .bandwidth = {value: null, unit: "GB/s"} | .energy = {joules: 5} | .ranks[1] |= {host})'
    made sweep.json "$SCALING" 'del(.nodes) | .runs[] |= (.cores_shared = true | .ranks[] |= {host})'
    for format in table csv markdown html; do
        reports r.json sweep.json --format $format
        sed -i '/<svg/,/<\/svg>/d' .out
        ! grep -E '\<nan\>|\(null\)|\(\)|(^|[ >])(0|-1) (W|GB/s|terms/s|cores)' .out ||
            die "an unmeasured value is shown in $format"
    done
    reports r.json
    lacks total
    lacks bandwidth
    grep -qE '^  energy +5 J$' .out
    grep -qE '^  1 +n1 +- +cpu[^ ]*( [^ ]+)? +- +- +- +-$' .out
    made r.json '[run({}; 1 | steady)]' '.runs[0].phases = {total: 2}'
    reports r.json
    grep -qE '^  total +2 s$' .out
}

@test "bandwidth, a workload's own fields, and a program's files and log follow the rate" {
    made r.json '[run({}; 1 | steady) + {bandwidth: {value: 2.5, unit: "GB/s"}, method: "syevd",
        files: "runs/001", log: "logs/a", launch: null}]'
    reports r.json
    [[ $(sed -n '/^  rate/,/^  total/p' .out | awk '{ printf "%s ", $1 }') == 'rate bandwidth method files log total ' ]]
    grep -qE 'bandwidth +2.5 GB/s' .out
}

@test "every format, a plot and compare say that a run's precision is mixed" {
    succeeds linpack size=64,96 precision=mixed device=cpu ranks=1 --out out
    jq '.runs[].notes = []' out/result.json >sweep.json
    jq '.runs |= .[:1]' sweep.json >one.json
    for format in table csv markdown html latex; do
        reports one.json --format $format
        prints mixed
        reports sweep.json --format $format
        (($(grep -cw mixed .out) >= 2)) || die "$format does not mark both runs"
    done
    grep -qF 'title "precision=mixed"' out/plots/rate.gp
    capture "$CLUSTERRUN" compare one.json one.json
    prints precision=mixed
}

@test "every format says how a GPU formed its double-precision products" {
    made sweep.json "$SCALING" '.runs[0] += {fp64_method: "native", emulated_share: 0}
        | .runs[1] += {fp64_method: "emulated and native", emulated_share: 0.5}'
    jq '.runs |= .[1:2]' sweep.json >one.json
    for format in table markdown html latex csv; do
        for result in one sweep; do
            reports $result.json --format $format
            prints 'emulated and native'
        done
    done
    [[ $(column fp64_method) == 'native;emulated and native;;' && $(column emulated_share) == '0;0.5;;' ]]
}

@test "a newer release's fields and words are kept, and disturb no report" {
    made r.json "$SCALING"
    reports r.json
    mv .out expected
    made r.json "$SCALING" "$NEWER"
    reports r.json
    cmp .out expected
    reports r.json --format csv
    [[ $(column bind) == 'sockets;sockets;sockets;' && $(column later) == '3;3;3;' ]]
    reports r.json --format markdown
    prints bind=sockets
    succeeds report r.json
    holds ". == ($NEWER)"
    made r.json "$SCALING" '.runs[1].status = "paused"'
    reports r.json --format csv
    [[ $(column status) == 'ok;paused;ok;' ]]
}

@test "a damaged, newer or missing result gets a clear message from report and compare" {
    both_refuse() {
        refuses "$1" report r.json
        refuses "$1" compare "$FIXTURE" r.json
    }
    edited() { jq "$1" "$FIXTURE" >r.json; }
    both_refuse 'cannot read r.json'
    head -c 900 "$FIXTURE" >r.json
    both_refuse 'the result is damaged'
    : >r.json
    both_refuse 'the result is damaged'
    edited '[.]'
    both_refuse 'not a clusterrun result'
    edited '.format = 2'
    both_refuse 'newer clusterrun; upgrade'
    edited 'del(.runs[1].seconds.samples)'
    both_refuse 'r.json is damaged: run 2: seconds.samples is missing'
    edited '.runs[0].seconds.median = "fast"'
    both_refuse 'run 1: seconds.median is not a number'
    "$CLUSTERRUN" absent.yaml --json >r.json 2>/dev/null || true
    both_refuse 'never began'
    refuses 'table, csv, markdown, html or latex' report "$FIXTURE" --format pdf
    refuses 'no result is given' report
}
