# Strong scaling: the same sum on 1, 2, 4, ... all cores. The result folder gets report.html.
# Across the GPUs of a cluster: clusterrun jobs/pi-scaling.yaml device=gpu
workload: pi
terms: 4e9
device: cpu
ranks: doubling
warmup: 1
repeat: 10
