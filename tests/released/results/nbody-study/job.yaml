workload: nbody
bodies: 12
steps: 2
device: cpu
ranks: [1, 2]
warmup: 1
repeat: 3
precision: [double, single]
name: nbody-scaling
