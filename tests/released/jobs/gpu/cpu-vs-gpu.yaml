# All cores against all GPUs, in both precisions. A Jetson's GPU does double at 1/32 speed or less.
workload: nbody
bodies: 16384
steps: 10
device: [cpu, gpu]
precision: [double, single]
warmup: 1
repeat: 5
