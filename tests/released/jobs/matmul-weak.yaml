# Weak scaling: every rank has as many 5x5 products, which take 180 MB.
workload: matmul
size: 5
batch: 3e5 # for each rank
scaling: weak
device: cpu
ranks: doubling
warmup: 1
repeat: 150 # each is brief, and a power sensor needs half a second of them
