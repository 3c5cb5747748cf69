# Input: the settings of every run of the shipped jobs. $counts: the lines of instruction_counts.
# A kernel takes the longer of its instructions and its bytes, and nothing stalls. A large product
# counts n^3 multiply-adds and eigen 7n^3/3, at the full FP64 rate, unless emulation is faster.

include "nbody-step";

# A core's cycles: for a term, a pair, and a 5x5 product. llvm-mca 22 predicts them for gcc 12's
# NEON loops. It has no Cortex-A78, so a Neoverse N1 stands in.
def cortex_a57: {"pi-merged": (605 / 400), "pi-plain": (66 / 2),
    "nbody-single": (51 / 8), "nbody-double": (68 / 4), "matmul-double": 81};
def cortex_a78: {"pi-merged": (241 / 400), "pi-plain": (8.3 / 2),
    "nbody-single": (30 / 8), "nbody-double": (35 / 4), "matmul-double": 96};

# Published rates, in the fastest modes of a Nano, an Orin Nano 8 GB Super and an AGX Orin 64 GB.
# Orin's FP64 rate is taken to be that of other Ampere graphics chips, which is not confirmed.
def boards: [
    {name: "Nano", arch: "53", sms: 1, fp64: 4, gpu_hz: 0.9216e9, bytes: 25.6e9, cpu: cortex_a57, cpu_hz: 1.43e9},
    {name: "Orin Nano", arch: "87", sms: 8, fp64: 2, int8: 2048, gpu_hz: 1.02e9, bytes: 102e9, cpu: cortex_a78, cpu_hz: 1.7e9},
    {name: "AGX Orin", arch: "87", sms: 16, fp64: 2, int8: 2048, gpu_hz: 1.3e9, bytes: 204.8e9, cpu: cortex_a78, cpu_hz: 2.2e9}];

# `int8` is a multiprocessor's multiply-adds a cycle. Xavier's FP64 rate is not confirmed either.
def agx_xavier: {name: "AGX Xavier", arch: "72", sms: 8, fp64: 2, int8: 1024, gpu_hz: 1.377e9, bytes: 136.5e9};

# Assumed: the least time of a step. On any board, the steps of up to 128 bodies share their launches.
def least_gpu_step: if .bodies <= 128 then 10e-6 else 40e-6 end;

def counts: [$counts | split("\n")[] | split(" ") |
    {arch: .[0], kernel: .[1], all: (.[2] | tonumber), fp64: (.[3] | tonumber)}];

def fp64_seconds($board): 1 / ($board.sms * $board.fp64 * $board.gpu_hz);

def gpu_seconds($board; $kernel):
    counts[] | select(.arch == $board.arch and .kernel == $kernel) |
    [.all / (128 * $board.sms * $board.gpu_hz), .fp64 * fp64_seconds($board)] | max;

def cpu_seconds($board; $kernel): $board.cpu[$kernel] / $board.cpu_hz;

# Of a square product of this size, in 8 panels by 3. These integer instructions run at half rate.
def emulated_seconds($board):
    ($board.sms * $board.gpu_hz) as $cycles |
    def step($kernel; $bytes): counts[] | select(.arch == $board.arch and .kernel == "emulation-\($kernel)") |
        [.all / (64 * $cycles), .fp64 * fp64_seconds($board), $bytes / $board.bytes] | max;
    . * . * (2 * (step("largest"; 8) + step("norm"; 8)) + (1 + 3) * step("convert"; 8 + 16)
             + ([16 * . / ($board.int8 * $cycles), 16 * (8 + 3 + 4) / $board.bytes] | max)
             + step("join"; 16 * 4 + 8));

def native_seconds($board): pow(.; 3) * fp64_seconds($board);

def seconds($board):
    (.device == "gpu") as $on_gpu | "\(.workload)-\(.precision // .method)" as $kernel |
    if .workload == "pi" then
        .terms * (if $on_gpu then gpu_seconds($board; $kernel) / {merged: 50, plain: 1}[.method]
                  else cpu_seconds($board; $kernel) end)
    elif .workload == "nbody" then
        (.bodies * .bodies / 2) as $pairs |
        .steps * (if $on_gpu then [$pairs * gpu_seconds($board; $kernel), least_gpu_step] | max
                  else $pairs * cpu_seconds($board; $kernel) end)
    elif .workload == "eigen" then .batch * 7 / 3 * pow(.size; 3) * fp64_seconds($board)
    elif .size > 32 then
        .batch * (.size | [native_seconds($board), (select($board.int8) | emulated_seconds($board))] | min)
    else
        .batch * ([24 * .size * .size / $board.bytes,
                   if $on_gpu then pow(.size; 3) * gpu_seconds($board; $kernel)
                   else cpu_seconds($board; $kernel) end] | max)
    end;

def step_seconds($board; $nodes):
    (.bodies * .bodies / 2 * gpu_seconds($board; "nbody-\(.precision)")) as $alone |
    if $nodes == 1 then $alone else nbody_step($alone; $nodes) + least_gpu_step end;

def two_digits: pow(10; (log10 | floor) - 1) as $unit |
    if $unit < 1 then (. / $unit | round) / (1 / $unit | round) else (. / $unit | round) * $unit end;
def duration: if . < 0.995 then "\(. * 1000 | two_digits) ms" else "\(two_digits) s" end;

def row: "| \(map(tostring) | join(" | ")) |";
def heading: row, (map("---") | "|\(join("|"))|");

(["Job", "On", boards[].name] | heading),
(unique_by([.job, .device, .precision])[] | . as $run |
    ["`\(.job)`", ([{gpu: "GPU", cpu: "one core"}[.device], .precision // empty] | join(", ")),
     (boards[] as $board | $run | seconds($board) | duration)] | row),
"",
([agx_xavier, (boards[] | select(.int8))] as $emulating |
    (["Emulated against native FP64", $emulating[].name] | heading),
    (1000, 4096, 8192 | ["size \(.)",
        ($emulating[] as $board | "\(native_seconds($board) / emulated_seconds($board) | two_digits)x")] | row)),
"",
(["Bodies", "Board", "A step on 1 node", (4, 16, 64 | "Speed-up on \(.)")] | heading),
({bodies: 16384, precision: "double"}, {bodies: 262144, precision: "single"},
 {bodies: 1048576, precision: "single"} |
    boards[] as $board | step_seconds($board; 1) as $alone |
    ["\(.bodies), \(.precision)", $board.name, ($alone | duration),
     ((4, 16, 64) as $nodes | "\($alone / step_seconds($board; $nodes) | two_digits)x")] | row)
