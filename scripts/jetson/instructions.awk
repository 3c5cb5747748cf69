# Reads `nvdisasm -c`, and prints for each kernel the instructions for one unit of work, which is
# one instruction that matches `mark`, or `marks_each` of them. The columns: all of them and those of
# the FP64 unit, in the innermost loop that spends least; the most FP64 in any such loop; the kernel's
# name. A loop with a call in it is a slow path, unless `divides` is set: a division has a call for
# extreme values.

function end_kernel() {
    if (least)
        printf "%.2f %.2f %.2f %s\n", least, least_fp64, most_fp64, name
    least = most_fp64 = all = fp64 = marks = calls = 0
    last_loop_end = -1
}

function end_loop(label, units, each, each_fp64) {
    units = (marks - marks_at[label]) / (marks_each ? marks_each : 1)
    if (units && all_at[label] >= last_loop_end && (divides || calls == calls_at[label])) {
        each = (all - all_at[label]) / units
        each_fp64 = (fp64 - fp64_at[label]) / units
        if (!least || each < least) {
            least = each
            least_fp64 = each_fp64
        }
        if (each_fp64 > most_fp64)
            most_fp64 = each_fp64
    }
    last_loop_end = all
}

/^\.text\./ {
    end_kernel()
    name = substr($1, 7, length($1) - 7)
}

/^\.L_/ {
    label = substr($1, 1, length($1) - 1)
    all_at[label] = all
    fp64_at[label] = fp64
    marks_at[label] = marks
    calls_at[label] = calls
}

/^ +\/\*[0-9a-f]+\*\// {
    sub(/^ +\/\*[0-9a-f]+\*\/[ {]*(@!?U?P[0-9T] +)?/, "")
    all++
    fp64 += $1 ~ /^D(ADD|MUL|FMA|SETP?|MNMX)/ || $1 ~ /^[FI]2[FI]\..*64/
    marks += $1 ~ mark
    calls += $1 ~ /^CAL/ && $2 !~ /\.L_/
    if ($1 ~ /^BRA/ && match($0, /\.L_[a-z_0-9]+/) && substr($0, RSTART, RLENGTH) in all_at)
        end_loop(substr($0, RSTART, RLENGTH))
}

END {
    end_kernel()
}
