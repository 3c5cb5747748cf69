workload: pi
terms: 1e7
device: cpu
ranks: [1, 2]
warmup: 1
repeat: 5
name: pi-scaling
