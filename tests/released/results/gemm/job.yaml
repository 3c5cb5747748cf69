workload: matmul
size: 70
batch: 1
repeat: 5
device: cpu
ranks: 2
balance: measured
name: gemm
