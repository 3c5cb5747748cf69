workload: pi
terms: 1e5
scaling: weak
device: cpu
ranks: [1, 2]
warmup: 1
repeat: 3
name: pi-weak
