#!/usr/bin/env bats
# shellcheck disable=SC2016
# A program's metrics and series as measurements: kept, shown, drawn and compared.
load helpers
load made-results

# job 'YAML LINE'...: each start of its program prints "value" and the next of the var `values`.
job() {
    cat >next <<'END'
#!/bin/sh
echo >>"$HOME/starts"
shift $((($(wc -l <"$HOME/starts") - 1) % $#))
echo "value $1"
END
    chmod +x next
    printf '%s\n' 'workload: command' "command: [sh, -c, '$WORK/next {values}']" 'device: cpu' \
        'ranks: 1' 'echo: none' "$@" >job.yaml
}

# measured FOLDER 'VALUES' 'FIELDS': a result of three repeats, whose times are made equal.
measured() {
    job 'vars: {values: x}' 'repeat: 3' "metrics: {m: {pattern: 'value (.*)'$3}}"
    succeeds job.yaml "values=$2" --out "$1"
    jq '.runs[0] |= (.settings.vars = null | .seconds = {median: 1, min: 1, max: 1, samples: [1, 1, 1]})' \
        "$1/result.json" >"$1.json"
}

# judged OLD NEW CODE VERDICT
judged() {
    capture "$CLUSTERRUN" compare "$1.json" "$2.json" --json
    exited "$3" && holds ".runs[0].metrics[0].verdict == \"$4\""
}

@test "a metric is kept for every repeat but no warm-up, and answer stays the last" {
    job 'vars: {values: 9 1591 -491 2462}' 'repeat: 3' 'warmup: 1' \
        "metrics: {latency: {pattern: 'value (.*)', unit: us, better: lower}, plain: 'value (.*)'}"
    succeeds job.yaml --out out
    holds '.runs[0].metrics == {plain: {median: 1591, min: -491, max: 2462, samples: [1591, -491, 2462]},
        latency: {median: 1591, min: -491, max: 2462, samples: [1591, -491, 2462], unit: "us", better: "lower"}}'
    holds '.runs[0] | .answer.latency == 2462 and .rate == null'
    grep -q 'latency (us)  *1591 (-491 to 2462)$' out/report.txt
    grep -q ',metric_latency,lowest_latency,highest_latency,spread_latency,unit_latency,' out/results.csv
    grep -q ',1591,-491,2462,1.856[0-9]*,us,' out/results.csv
    succeeds --resume out
    succeeds plan out/job.yaml
    holds '.runs[0].settings.metrics.latency.unit == "us"'
}

@test "in a sweep each has a column and a plot, against the var that was swept" {
    printf '%s\n' 'workload: command' 'command: [echo, "{kind}: {size}0 ms, 7 J"]' 'device: cpu' 'ranks: 1' \
        'vars: {size: {from: 1, to: 64, times: 4}, kind: [a, b], fixed: 5}' \
        "metrics: {'a/b c': {pattern: '(\\d+) ms', unit: ms}, energy: '(\\d+) J'}" >job.yaml
    succeeds job.yaml --out out
    grep -qE '^ *run +kind +size +status .* a/b c \(ms\) +energy$' out/report.txt
    grep -qE '^ *8 +b +64 +ok .* 640 +7$' out/report.txt
    grep -qF '<p>Command of run 1: echo '"'a: 10 ms, 7 J'" out/report.html
    [[ $(grep '<p>Started' out/report.html) == *' fixed=5'* && $(grep -cF '\d' out/report.html) == 0 ]]
    [[ $(grep -v '^$' out/plots/a_b_c.dat | cut -d ' ' -f 1,2 | xargs) == '# size # kind=a 1 10 4 40 16 160 64 640 # kind=b 1 10 4 40 16 160 64 640' ]]
    grep -q 'set logscale x' out/plots/a_b_c.gp
    [[ -s out/plots/time.dat && -s out/plots/energy-by-size.dat ]]
}

@test "a metric named rate with a unit gives the run a rate, and work for each joule" {
    export CLUSTERRUN_SYSROOT=$WORK/root
    "$ROOT/tests/make-board" orin-nano root
    printf '%s\n' 'workload: command' 'command: [sh, -c, "sleep 2.2; echo 500"]' 'device: cpu' 'ranks: 1' \
        "metrics: {rate: {pattern: '.+', unit: steps/s}}" >job.yaml
    succeeds job.yaml --out out
    holds '.runs[0] | .rate == {value: 500, unit: "steps/s"} and (.energy.work_per_joule * .energy.watts - 500 | fabs < 1e-9)'
    grep -q 'steps/J' out/report.txt
    # The same run shows the sensors over time.
    holds '.runs[0] | .energy.watts as $watts | .sensors[0].history
        | (.watts | length >= 4 and all(. - $watts | fabs < 0.01)) and .step >= 0.5'
    holds '.runs[0] | (.study.hottest_celsius - (.sensors[0].history.celsius | max) | fabs < 0.06) and .study.hottest_celsius > 20'
    grep -q "hottest  *[0-9]* °C, the .PU of " out/report.txt
    grep -q ',hottest_celsius,' out/results.csv
    [[ -s out/plots/power.dat && -s out/plots/temperature.dat ]]
}

@test "only a metric that says which way is better bears on compare's exit code" {
    measured old '100 101 99' ''
    measured plain '200 201 199' ''
    judged old plain 0 higher
    measured lower '200 201 199' ', better: lower'
    judged old lower 1 worse
    holds '.runs[0].metrics[0] | .ratio == 2 and .low > 1.9 and .high < 2.1'
    judged lower old 0 better
    measured near '103 103.1 102.9' ', better: lower'
    measured steady '100 100.1 99.9' ''
    judged steady near 0 'within the threshold'
    measured noisy '50 150 400' ', better: lower'
    judged old noisy 0 'within noise'
    holds '.warnings | any(test("metrics are worse"))'
    measured always '500 900 9000' ', better: lower'
    judged noisy always 2 'too few repeats'
    measured negative '-5 -5.1 -4.9' ', better: higher'
    measured zero '0 0 0' ''
    judged zero negative 1 worse
    judged negative zero 0 better
}

@test "a series has every match as a point, and of repeats the median" {
    job 'vars: {values: 30 10 20}' 'repeat: 3' "series: {curve: {pattern: '(\\S+) bytes (?:in|:) (\\S+)', unit: us, against: bytes}}"
    sed -i 's|^echo "value.*|printf "size time\\n1 bytes in $1\\r\\n2e3 bytes : 1.5D0 and 4096 bytes in -$1"|' next
    succeeds job.yaml --out out
    holds '.runs[0].series == {curve: [[1, 20], [2000, 1.5], [4096, -20]]}'
    grep -qF 'set xlabel "bytes"' out/plots/curve.gp
    grep -qF 'set ylabel "curve (us)"' out/plots/curve.gp
}

@test "every point of a series is in series.csv, and its plot and table say which way is better" {
    job 'vars: {values: [0.1, -2]}' "series: {a: {pattern: '(7) (\\S+)', unit: 'u,s', against: bytes, better: lower}," \
        "  b: {pattern: '(8) (\\S+)', better: higher}}"
    sed -i 's|^echo "value.*|printf "7 $1\\n8 3\\n8 1e-20\\n"|' next
    succeeds job.yaml name=j --out out
    diff out/series.csv - <<'END'
result,run,series,x,y,against,unit
j,1,a,7,0.1,bytes,"u,s"
j,1,b,8,3,,
j,1,b,8,1e-20,,
j,2,a,7,-2,bytes,"u,s"
j,2,b,8,3,,
j,2,b,8,1e-20,,
END
    grep -qF 'set ylabel "b, higher is better"' out/plots/b.gp
    jq '.runs |= .[:1]' out/result.json >first.json
    capture "$CLUSTERRUN" report first.json --format latex --out again
    prints 'bytes & a (u,s), lower is better'
    head -n 4 out/series.csv | cmp - again/series.csv
    succeeds report "$FIXTURE" --out without
    [[ ! -e without/series.csv ]]
}

@test "a series that is empty, not numbers or too long fails the run, and says which" {
    echo '{workload: command, command: [seq, -f, "%g 1", "{count}"], vars: {count: 10000}, device: cpu, ranks: 1, echo: none}' >job.yaml
    succeeds job.yaml 'series.s=(\d+) (\d)'
    holds '.runs[0].series.s | length == 10000 and .[-1] == [10000, 1]'
    while IFS='|' read -r pattern words; do
        capture "$CLUSTERRUN" job.yaml count=10001 "series.s=$pattern"
        exited 3
        complains "series s: $words"
    done <<'END'
(\d+) (\d)|it passes the limit of 10,000 points
(x) (y)|no line of the output matches
(\d+)( )|' ' is not a finite number
END
}

@test "a bad metric or series is refused before anything starts" {
    job 'vars: {values: 1}'
    refuses 'needs two (groups)' job.yaml 'series.s=(\d+)'
    refuses 'better must be' job.yaml 'metrics.m={pattern: x, better: more}'
    refuses "did you mean 'unit'" job.yaml 'metrics.m={pattern: x, units: s}'
    refuses 'its unit is s' job.yaml 'metrics.seconds={pattern: x, unit: ms}'
    job 'vars: {values: 1}' 'metrics: {m: {unit: us}}'
    refuses 'm needs a pattern' job.yaml
    job 'vars: {values: 1}' "metrics: {m: {pattern: '(', unit: us}}"
    refuses 'bad regular expression' job.yaml
}

# versions: two programs that print times of about 1 s and 2 s.
versions() {
    job 'vars: {size: 5}' 'repeat: 3' "metrics: {seconds: 'value (.*)'}"
    printf '#!/bin/sh\n%s/next %s\n' "$WORK" '2 2.02 1.98' >old
    printf '#!/bin/sh\n%s/next %s\n' "$WORK" '1 1.01 0.99' >new
    chmod +x old new
}

@test "two versions of a program in one sweep are compared, with the interval" {
    versions
    succeeds job.yaml 'command=[[./old, "{size}"], [./new, "{size}"]]' size=5,6
    near '[.runs[].study | .ratio, .ratio_to]' '[1, 1, 1, 2, 2, 1, 2, 2]'
    holds '.runs[2].study | .ratio_low > 1.9 and .ratio_low < 2 and .ratio_high < 2.1'
    holds '.findings[1] | test("^Fastest: run 4 \\(command=new .*\\) of those with size=6, at 2.00x the speed of run 2 \\(95% interval 1.9[0-9] to 2.0[0-9]\\).$")'
    succeeds job.yaml 'command=[./{version}]' vars.version=old,new
    near '[.runs[].study.ratio]' '[1, 2]'
    cp old v1.x && cp new v2.x
    succeeds job.yaml 'command=[[./v1.x, "{size}"], [./v2.x, "{size}"]]' size=1,2
    holds '[.runs[].study.ratio_to] == [1, 2, 1, 2]'
    succeeds job.yaml 'command=[./v{level}.x]' vars.level=1,2
    near '[.runs[].study.ratio]' '[1, 2]'
    succeeds job.yaml 'command=[[./old, 5], [./old, 6]]'
    holds '[.runs[].study.ratio] == [null, null]'
}

@test "and so are those of two results" {
    versions
    succeeds job.yaml command=./old --out before
    succeeds job.yaml command=./new --out after
    succeeds compare before after
    holds '.runs[0] | .verdict == "faster" and .ratio == 0.5'
    holds '.differences | any(test("command"))'
    holds '.warnings | any(test("two versions"))'
    for size in 6 large.dat; do
        succeeds job.yaml command=./new size=$size --out $size
        capture "$CLUSTERRUN" compare before $size
        exited 2
    done
}
