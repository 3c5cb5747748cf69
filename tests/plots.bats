#!/usr/bin/env bats
# shellcheck disable=SC2016
# Axes that follow the sweep, and what goes into a paper.
load helpers
load made-results

drawn() {
    made r.json "$@"
    rm -rf out
    succeeds report r.json --out out
}

# tick_labels PLOT: of its x axis.
tick_labels() {
    grep '^set xtics' "out/plots/$1.gp" | grep -oP "'\K[^', ]+(?=')" | sort -g | xargs
}

@test "the axis is named for what was swept, and has ticks at the measured points" {
    drawn '[1, 2, 3 | run({nodes: ., ranks: (4 * .)}; 6 / . | steady) | .swept = ["nodes"]]'
    grep -qx 'set xlabel "nodes"' out/plots/speedup.gp
    [[ $(tick_labels speedup) == '1 2 3' && $(tick_labels rate) == '1 2 3' ]]
    drawn '[1, 2, 3 | run({nodes: ., ranks: (4 * .)}; 6 / . | steady) | .swept = ["ranks"]]'
    grep -qx 'set xlabel "ranks"' out/plots/speedup.gp
    [[ $(tick_labels speedup) == '4 8 12' ]]
    succeeds plan "$JOBS/pi-scaling.yaml" device=cpu
    holds 'all(.runs[]; .swept == ["ranks"])'
}

@test "time and rate are drawn against a swept key, with a line for each value of the others" {
    drawn '[(1e6, 1e7, 1e8, 1e9) as $terms | 1, 2 | run({terms: $terms, ranks: .}; $terms / 1e9 / . | steady)]'
    [[ $(grep '^#' out/plots/time-by-terms.dat | xargs) == '# terms seconds low high # ranks=1 # ranks=2' ]]
    [[ $(tick_labels time-by-terms) == '1e6 1e7 1e8 1e9' ]]
    [[ $(grep -c '^set logscale' out/plots/time-by-terms.gp) == 2 ]]
    grep -q '^1000000000 2000000000 ' out/plots/rate.dat
    holds '.findings[0] | startswith("Fastest: run 2 (ranks=2) of those with terms=1e6, at 2.00x")'
    drawn '[range(1; 21) | run({terms: .}; . | steady)]'
    [[ $(grep -c '^set logscale' out/plots/time.gp) == 0 && ! -e out/plots/times.gp ]]
}

@test "however many points an axis has, its labels never touch" {
    needs_gnuplot
    for values in 'range(1; 51)' 'range(0; 31) | pow(2; .)' 'range(1000001; 1000040)' '1, 2, 3, 1000, 1001'; do
        drawn "[$values | run({terms: .}; 1 | steady)]"
        # Each label's middle, and its length at 7.5 pixels a digit.
        grep -A 1 'text-anchor="middle"' out/plots/time.svg | tr -d '\n' |
            grep -oP 'translate\(\K[0-9.]+,[0-9.]+\)[^<]*<text>(<tspan[^>]*>)?[0-9.e]+<' |
            sed -E 's/,.*>([0-9.e]+)</ \1/' | sort -n | awk '
                NR > 1 && $1 - 3.75 * length($2) < end { exit 1 }
                { end = $1 + 3.75 * length($2) }
                END { if (NR < 2 || end > 480) exit 1 }' || die "they do for $values"
    done
}

@test "a table that begins at 0 still gets a logarithmic axis" {
    needs_gnuplot
    drawn '[run({ranks: 1}; 1 | steady) | .series = {wait: [0, 1, 16, 256, 4096, 65536 | [., 1 + .]]}]'
    grep -qx 'set logscale x' out/plots/wait.gp
    grep -q 'point at 0 is off' out/report.html
    [[ -s out/plots/wait.pdf ]]
    capture "$CLUSTERRUN" report r.json --format latex
    prints '4096 & 4097 '
}

@test "a lead within the noise is not called a win" {
    made r.json '[run({ranks: 1}; [1, 2.34, 9]), run({ranks: 2}; [0.5, 1, 4])]'
    succeeds report r.json
    holds '.findings[0] | test("^Fastest: no clear winner. Run 2 .* has 2.34x the speed of run 1 .*, which is within the noise.$")'
}

@test "report --out also writes each plot as a PDF" {
    needs_gnuplot
    drawn '[1, 2, 4 | run({ranks: .}; 4 / . | steady)]'
    for plot in out/plots/*.gp; do
        [[ $(head -c 5 "${plot%.gp}.pdf") == %PDF- && -s ${plot%.gp}.svg ]]
    done
}

@test "the LaTeX table has powers of ten, and users' text as text" {
    export TEXT='a_b & 100% {c} \input ~^#$ --x μΔ'
    made r.json '[1, 2 | run({ranks: ., terms: 2.5e9, name: (env.TEXT + tostring)}; 4 / . | steady)]' '.name = "x\n\\end"'
    capture "$CLUSTERRUN" report r.json --format latex
    exited 0
    prints '% x \textbackslash{}end'
    prints 'a\_b \& 100\% \{c\} \textbackslash{}input \textasciitilde{}\textasciicircum{}\#\$ -{}-x $\mu$$\Delta$2 & 2 & '
    prints '$1.25\times10^{9}$ terms/s'
    [[ $(grep ' \\\\$' .out | sed 's/\\&//g' | awk -F '&' '{ print NF }' | sort -u | wc -l) == 1 ]]
    [[ $(sed -n '2s/{[lr]*}$//p;$p' .out) == $'\\begin{tabular}\n\\end{tabular}' ]]
}
