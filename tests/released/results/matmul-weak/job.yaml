workload: matmul
size: 5
batch: 100
scaling: weak
device: cpu
ranks: [1, 2]
warmup: 1
repeat: 3
name: matmul-weak
