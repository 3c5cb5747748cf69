# Takes two results of one job, x86-64's and then aarch64's, and fails unless they agree.

def need(condition; message): if condition then . else error(message) end;

# Relative to the value; for errors and residuals, which are themselves rounding, absolute.
def difference($a; $b): ($a - $b | fabs) / ([($a | fabs), 1] | max);

def tolerance: if .settings.precision == "single" then 1e-4 else 1e-12 end;

# Measured speeds cannot agree, nor linpack's residual, which is scaled rounding. Their work must.
def figures: if .metrics or .settings.workload == "linpack" then {work} else .answer end;

def compare($x86; $arm):
    need($x86.verified and $arm.verified; "not verified: \($arm.settings)")
    | need($arm.ranks | length == $ranks; "not on \($ranks) ranks: \($arm.settings)")
    | ($arm | figures) as $other
    | $x86 | figures | to_entries[] | select(.value | type == "number") | .key as $key
    | difference(.value; $other[$key]) / ($x86 | tolerance)
    | need(. <= 1; "\($key) is \($other[$key]), not \($x86 | figures[$key]): \($arm.settings)");

. as [$x86, $arm]
| need($arm.nodes[0].isa == "neon"; "the NEON path did not run")
| [[$x86.runs, $arm.runs] | transpose[] | compare(.[0]; .[1])]
| need(length > 0; "there is no answer to compare")
| "# \(length) values of \($arm.runs | length) runs; the worst takes \(max * 1000 | ceil / 10)% of the tolerance"
