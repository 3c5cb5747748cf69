workload: eigen
size: 9
batch: 2
device: cpu
ranks: 1
threads: 2
name: eigen
