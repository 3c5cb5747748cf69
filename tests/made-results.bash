# shellcheck shell=bash
# Results whose figures are known, for the tests of study, report and compare.

FIXTURE=$ROOT/tests/fixtures/format-1.json

# made FILE 'JQ LIST OF RUNS' ['JQ FILTER FOR THE RESULT']: on a node of 8 cores.
# run(SETTINGS; SAMPLES) is a run whose ranks compute all the time; `steady` makes five samples.
made() {
    # shellcheck disable=SC2016
    jq '.runs[0] as $model
        | def steady: [., . * 1.01, . * 0.99, . * 1.005, . * 0.995];
        def run($settings; $samples): ($samples | sort) as $sorted
            | $sorted[($sorted | length / 2 | floor)] as $median
            | $model | .settings += $settings | .settings as $s | .warnings = []
            | .seconds = {median: $median, min: $sorted[0], max: $sorted[-1], samples: $samples}
            | .work = $s.terms | .rate.value = .work / $median
            | .cores_shared = ($s.ranks * $s.threads > 8)
            | .ranks = [range($s.ranks) as $rank | .ranks[0] + {rank: $rank, share: (1 / $s.ranks),
                device: $s.device, gpu: (if $s.device == "gpu" then 0 else null end),
                seconds: {compute: $median, transfer: 0, mpi: 0}}];
        .nodes[0].cores = 8 | .runs = '"$2 | ${3:-.}" "$FIXTURE" >"$1"
}

# near 'JQ LIST' 'EXPECTED LIST': of the JSON on standard output, to three decimals.
near() {
    holds "($1 | map(if . == null then . else . * 1000 + 0.5 | floor / 1000 end)) == $2"
}

needs_gnuplot() {
    command -v gnuplot >/dev/null || skip 'gnuplot is not installed'
}

# A jq filter that adds what a newer release might store: fields everywhere, and a word for `bind`.
# shellcheck disable=SC2034
NEWER='.later = {a: [1]} | .nodes[].later = 1 | .runs[] |= (.later = [2] | .seconds.later = "x"
    | .settings += {later: 3, bind: "sockets"} | .ranks[].later = true)'
