# STREAM's copy and triad on every node: on the GPUs if each has one, else on all cores.
# clusterrun jobs/memory.yaml device=cpu ranks=doubling shows how many cores it takes to fill the bus.
workload: memory
repeat: 3
