workload: nbody
bodies: 8
steps: 2
scaling: weak
device: cpu
ranks: [1, 2]
warmup: 1
repeat: 1
name: nbody-weak
