# MPI's latency and bandwidth between every two nodes or, on one machine, between two cores.
# clusterrun jobs/network.yaml pattern=allreduce,alltoall times exchanges among all nodes.
workload: network
repeat: 3
