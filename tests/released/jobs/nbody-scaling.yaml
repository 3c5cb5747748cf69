# Strong scaling of one star cluster. The ranks exchange data at every step, so the network counts.
# Across the GPUs of a cluster: clusterrun jobs/nbody-scaling.yaml device=gpu
workload: nbody
bodies: 8192
steps: 10
device: cpu
ranks: doubling
warmup: 1
repeat: 5
