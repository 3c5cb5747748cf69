# Strong scaling of 5x5 products, 1.2 GB of them. They are bound by memory, which a node's cores share.
# Across the GPUs of a cluster: clusterrun jobs/matmul-scaling.yaml device=gpu
workload: matmul
size: 5
batch: 2e6
device: cpu
ranks: doubling
warmup: 1
repeat: 100 # each is brief, and a power sensor needs half a second of them
